// Package cmdline runs the command lines that users write in flags and files.
package cmdline

import "runtime"

// Args returns the program and arguments that give line to the system's shell.
func Args(line string) []string {
	if runtime.GOOS == "windows" {
		return []string{"cmd", "/C", line}
	}
	return []string{"sh", "-c", line}
}
