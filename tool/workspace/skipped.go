package workspace

import (
	"errors"
	"fmt"
	"strings"
)

// Skipped counts what was left out. A directory counts once, whatever it holds.
type Skipped struct {
	Ignored           int `json:"ignored,omitempty"`
	Hidden            int `json:"hidden,omitempty"`
	Outside           int `json:"outside,omitempty"`
	MissingSubmodules int `json:"missing_submodules,omitempty"`
	// Unreadable counts pipes, devices, broken links and whatever failed to open.
	Unreadable int `json:"unreadable,omitempty"`
	// Binary and TooLarge are known only to those who read the files; see Count.
	Binary   int `json:"binary,omitempty"`
	TooLarge int `json:"too_large,omitempty"`
}

// Count adds a file that failed to be read with err. A nil err adds nothing.
func (s *Skipped) Count(err error) {
	switch {
	case err == nil:
	case errors.Is(err, ErrHidden):
		s.Hidden++
	case errors.Is(err, ErrOutside):
		s.Outside++
	case errors.Is(err, ErrBinary):
		s.Binary++
	case errors.Is(err, ErrTooLarge):
		s.TooLarge++
	default:
		s.Unreadable++
	}
}

// Add adds the counts of other.
func (s *Skipped) Add(other Skipped) {
	s.Ignored += other.Ignored
	s.Hidden += other.Hidden
	s.Outside += other.Outside
	s.MissingSubmodules += other.MissingSubmodules
	s.Unreadable += other.Unreadable
	s.Binary += other.Binary
	s.TooLarge += other.TooLarge
}

// String lists the counts, as in "2 git-ignored, 1 binary". It is empty if nothing was skipped.
func (s Skipped) String() string {
	var parts []string
	add := func(count int, what string) {
		if count > 0 {
			parts = append(parts, fmt.Sprintf("%d %s", count, what))
		}
	}
	add(s.Ignored, "git-ignored")
	add(s.Hidden, "secret")
	add(s.Outside, "linked outside")
	add(s.MissingSubmodules, "submodule not checked out")
	add(s.Unreadable, "unreadable")
	add(s.Binary, "binary")
	add(s.TooLarge, "too large")
	return strings.Join(parts, ", ")
}
