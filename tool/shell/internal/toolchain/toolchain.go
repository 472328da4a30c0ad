// Package toolchain lets compilers and package managers work in a sandbox with no settings. A command gets
// a new home directory, from which the user's toolchains and packages can be read and their credentials
// cannot. What it builds goes to a cache of Tenon's.
package toolchain

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/tenon-go/tenon/tool/shell/internal/jail"
)

// A Request describes one command and its machine. All paths are absolute.
type Request struct {
	// Env is the user's environment, which Prepare changes into the command's.
	Env map[string]string
	// UserHome may be empty. Home and Temp are the command's own, and start empty.
	UserHome, Home, Temp string
	// Cache lasts from one command of this project to the next.
	Cache string
	// Trees hold the repository's files, the command's own first. No link in them is believed.
	Trees []string
	// Dir is where the command runs, and Args what it is, with the program's full path.
	Dir  string
	Args []string
	// Dependencies are the project's own folders of packages.
	Dependencies []string
	// Readable and Writable are what the user has allowed.
	Readable, Writable []string
	Network            bool
	// Made is when the first of Trees was made, if it is a copy.
	Made time.Time
}

// A Setup is what a command needs besides its environment.
type Setup struct {
	Readable, Hidden, Writable []string
	// Release is called when the command has ended.
	Release func()
}

type builder struct {
	Request
	Setup Setup
	// builds is the part of Cache that commands write. They may have left links in it.
	builds *os.Root
	home   *os.Root
	err    error
}

// Prepare fills in the home directory and the environment of a command.
func Prepare(request Request) (Setup, error) {
	b := &builder{Request: request, Setup: Setup{Release: func() {}}}
	builds := filepath.Join(b.Cache, "builds")
	err := os.MkdirAll(builds, 0o700)
	if err == nil {
		b.builds, err = os.OpenRoot(builds)
	}
	if err != nil {
		return Setup{}, err
	}
	defer b.builds.Close()
	if b.home, err = os.OpenRoot(b.Home); err != nil {
		return Setup{}, err
	}
	defer b.home.Close()
	b.Setup.Writable = []string{builds}

	b.system()
	b.programs()
	b.git()
	b.golang()
	b.python()
	b.node()
	b.rust()
	b.maven()
	b.gradle()
	b.others()
	for _, path := range slices.Concat(b.Readable, b.Writable) {
		b.showInHome(path)
	}
	b.environment()
	if b.err != nil {
		b.Setup.Release()
	}
	return b.Setup, b.err
}

func (b *builder) check(err error) { b.err = errors.Join(b.err, err) }

// user returns the path that a variable has or, without one, a path in the user's home.
func (b *builder) user(variable, inHome string) string {
	if path := b.Env[variable]; filepath.IsAbs(path) {
		return filepath.Clean(path)
	}
	if b.UserHome == "" {
		return ""
	}
	return filepath.Join(b.UserHome, inHome)
}

// built returns a directory that lasts from one command to the next.
func (b *builder) built(name string) string {
	if b.builds.MkdirAll(name, 0o700) != nil { // A command has put something else there.
		b.check(errors.Join(b.builds.RemoveAll(name), b.builds.MkdirAll(name, 0o700)))
	}
	return filepath.Join(b.builds.Name(), name)
}

// cache points a variable at a cache of Tenon's, unless the user lets commands write to their own.
func (b *builder) cache(variable, users, name string) {
	if b.Env[variable] = users; !beneath(users, b.Writable) {
		b.Env[variable] = b.built(name)
	}
}

func beneath(path string, dirs []string) bool {
	return filepath.IsAbs(path) && slices.ContainsFunc(dirs, func(dir string) bool { return jail.Within(path, dir) })
}

func exists(path ...string) bool {
	_, err := os.Stat(filepath.Join(path...))
	return err == nil && filepath.IsAbs(path[0])
}

// read lets the command read a path, unless that would show it the home directory or the repository.
func (b *builder) read(path ...string) bool {
	name := filepath.Join(path...)
	resolved, err := filepath.EvalSymlinks(name)
	if err != nil || !filepath.IsAbs(path[0]) || resolved == "/" || beneath(name, b.Trees) || beneath(resolved, b.Trees) || beneath(b.UserHome, []string{name, resolved}) {
		return false
	}
	b.Setup.Readable = append(b.Setup.Readable, name)
	return true
}

// share is read for paths in the user's home, which then stand at the same place in the command's.
func (b *builder) share(inHome string) {
	for name := range strings.FieldsSeq(inHome) {
		if b.read(b.UserHome, name) {
			b.showInHome(filepath.Join(b.UserHome, name))
		}
	}
}

func (b *builder) showInHome(path string) {
	if name, err := filepath.Rel(b.UserHome, path); err == nil && name != "." && filepath.IsLocal(name) {
		link(b.home, name, path)
	}
}

// link leaves alone what is there already, such as a link to the folder above.
func link(in *os.Root, name, target string) {
	if in.MkdirAll(filepath.Dir(name), 0o700) == nil {
		_ = in.Symlink(target, name)
	}
}

// uses reports whether the command names a build tool, or its project has one of the tool's files.
func (b *builder) uses(tool string, manifests ...string) bool {
	if strings.Contains(strings.Join(b.Args, " "), tool) {
		return true
	}
	return slices.ContainsFunc(manifests, func(name string) bool {
		below, _ := fs.Glob(os.DirFS(b.Trees[0]), "*/"+name)
		return len(below) > 0 || exists(b.Trees[0], name) || exists(b.Dir, name)
	})
}
