// Package jail starts a program so that the operating system confines it to a [Plan].
package jail

import (
	"cmp"
	"maps"
	"os/exec"
	"path/filepath"
	"slices"
)

// Access is what a program may do with a path and all that is beneath it.
type Access int

// The levels of access. What no rule covers is Hidden.
const (
	Hidden Access = iota
	Read
	Write
)

// A Plan is all that a program may reach.
type Plan struct {
	// rules has real paths. The longest one that covers a path decides.
	rules map[string]Access
	// aliases has the other names by which rules were given, with the real path of each.
	aliases map[string]string
	// links are other names of At.
	links map[string]bool

	Network bool
	// Dir is the working directory.
	Dir string

	// The fields below need mounts.

	// Home is an empty directory that can be written, apart from the rules beneath it.
	Home string
	// Copy is also mounted at At, in place of what is there.
	Copy, At string
	// Layers maps a path beneath At to the directory that is shown there. Writes to it are thrown away.
	Layers map[string]string
	// Masks maps a file to the one that is shown in its place. Without mounts the file is hidden.
	Masks map[string]string
}

// Set gives a path an access, in place of any that it had. A path that does not exist gets none.
func (p *Plan) Set(path string, access Access) {
	resolved, err := filepath.EvalSymlinks(path)
	if err != nil {
		return
	}
	if p.rules == nil {
		p.rules, p.aliases = map[string]Access{}, map[string]string{}
	}
	if path = filepath.Clean(path); path != resolved && access != Hidden {
		p.aliases[path] = resolved
		if p.At != "" && Within(resolved, p.At) && !Within(path, p.At) {
			return // The copy stands there, so only the alias leads to it.
		}
	}
	p.rules[resolved] = access
}

// Link shows a symbolic link that leads to At.
func (p *Plan) Link(path string) {
	if p.links == nil {
		p.links = map[string]bool{}
	}
	p.links[path] = true
}

// Access returns what may be done with a real path.
func (p *Plan) Access(path string) Access {
	for {
		if access, ok := p.rules[path]; ok {
			return access
		}
		parent := filepath.Dir(path)
		if parent == path {
			return Hidden
		}
		path = parent
	}
}

type rule struct {
	path   string
	access Access
}

// changes returns the rules that differ from the one above them, parents first.
func (p *Plan) changes() (rules []rule) {
	for _, path := range shortestFirst(p.rules) {
		above := Hidden
		if parent := filepath.Dir(path); parent != path && path != p.At {
			above = p.Access(parent)
		}
		for layer := range p.Layers {
			if Within(path, layer) {
				above = max(above, Read)
			}
		}
		if p.rules[path] != above {
			rules = append(rules, rule{path, p.rules[path]})
		}
	}
	return rules
}

func shortestFirst[V any](paths map[string]V) []string {
	return slices.SortedFunc(maps.Keys(paths), func(a, b string) int { return cmp.Or(len(a)-len(b), cmp.Compare(a, b)) })
}

// Within reports whether path is dir or beneath it.
func Within(path, dir string) bool {
	rel, err := filepath.Rel(dir, path)
	return err == nil && filepath.IsLocal(rel)
}

// A Jail is one way to confine programs.
type Jail interface {
	// Run runs cmd to its end, and leaves none of its children behind. It may change cmd's Path, Args, Dir
	// and ExtraFiles. If the program could not be confined it does not run, and the error is a [*SetupError].
	Run(cmd *exec.Cmd, plan *Plan) error
	// Gaps names what this jail cannot confine on this machine.
	Gaps(network bool) []string
	// Confines reports whether the content of files, and the network, are out of a program's reach.
	Confines() (files, network bool)
}

// SetupError is the error of a program that did not run because it could not be confined.
type SetupError struct{ Err error }

func (e *SetupError) Error() string { return e.Err.Error() }
func (e *SetupError) Unwrap() error { return e.Err }

// prepend has another program start cmd's.
func prepend(cmd *exec.Cmd, args ...string) {
	cmd.Args = slices.Concat(args, []string{cmd.Path}, cmd.Args[1:])
	cmd.Path = args[0]
}
