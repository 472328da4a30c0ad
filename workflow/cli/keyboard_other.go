//go:build !unix

package cli

// openKeyboard leaves the editing of lines to the console.
func openKeyboard(func() int) *keyboard { return nil }
