//go:build !linux

package jail

import "errors"

// NewLandlock returns an error: only Linux has Landlock.
func NewLandlock() (Jail, error) { return nil, errors.New("it needs Linux") }
