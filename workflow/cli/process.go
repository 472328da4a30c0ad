package cli

import (
	"cmp"
	"io"
	"os"
	"path/filepath"
	"runtime/debug"
	"strings"

	"golang.org/x/term"

	"github.com/tenon-go/tenon/tool/shell"
)

// Process is all that a program takes from its surroundings. The zero value has no arguments, an empty
// environment and no input, and discards the output.
type Process struct {
	// Command is the words that start the program, for the commands that it prints. It defaults to its name.
	Command []string
	// Args are the arguments after those.
	Args      []string
	LookupEnv func(name string) (value string, ok bool)
	// Dir is where relative paths start. It defaults to the current directory.
	Dir string
	// ConfigDir is the user's, as os.UserConfigDir gives it. If empty, none is read.
	ConfigDir string
	// CacheDir is the user's, as os.UserCacheDir gives it. If empty, no search index is kept.
	CacheDir string
	// Executor runs the programs that the user trusts, such as git. [Env.Executor] is made from it.
	Executor shell.Executor

	Stdin          io.Reader
	Stdout, Stderr io.Writer
	// Columns, if set, says that Stderr is a terminal, and gives its width.
	Columns func() int
	// StdoutColumns, if set, says that Stdout is a terminal that shows colours, and gives its width.
	StdoutColumns func() int
	// Interactive says that a person reads Stderr and types on Stdin.
	Interactive bool
	// TrapInterrupt, if set, serves [Env.TrapInterrupt].
	TrapInterrupt func(handler func()) (release func())

	// keyboard is set if lines are edited here, and not by the terminal.
	keyboard *keyboard
}

// Main runs p as this process, and exits. An interrupt or SIGTERM cancels the run; a second ends the
// process at once.
func Main(p *Program) {
	ctx, trap := watchSignals()
	proc := thisProcess()
	proc.TrapInterrupt = trap
	os.Exit(p.Run(ctx, proc))
}

func thisProcess() Process {
	proc := Process{
		Command: []string{os.Args[0]}, Args: os.Args[1:], LookupEnv: os.LookupEnv, Executor: shell.HostFromEnv(),
		Stdin: os.Stdin, Stdout: os.Stdout, Stderr: os.Stderr,
	}
	proc.ConfigDir, _ = os.UserConfigDir() // A user with no home has no configuration there.
	proc.CacheDir, _ = os.UserCacheDir()
	if build, ok := debug.ReadBuildInfo(); ok {
		proc.Command = startedBy(os.Args[0], build)
	}
	if fd := int(os.Stderr.Fd()); term.IsTerminal(fd) {
		proc.Interactive = term.IsTerminal(int(os.Stdin.Fd()))
		if os.Getenv("TERM") != "dumb" {
			proc.Columns = columnsOf(fd)
		}
		if proc.Interactive && proc.Columns != nil {
			proc.keyboard = openKeyboard(proc.Columns)
		}
	}
	// Windows Terminal sets no TERM, and the older Windows console would print the colour sequences.
	colours := os.Getenv("TERM") != "dumb" && os.Getenv("TERM")+os.Getenv("WT_SESSION") != ""
	if fd := int(os.Stdout.Fd()); colours && term.IsTerminal(fd) {
		proc.StdoutColumns = columnsOf(fd)
	}
	return proc
}

func columnsOf(terminal int) func() int {
	return func() int {
		width, _, _ := term.GetSize(terminal)
		return cmp.Or(width, defaultColumns)
	}
}

// startedBy sees through "go run", whose binary is temporary.
func startedBy(binary string, build *debug.BuildInfo) []string {
	dir := filepath.Dir(binary)
	temporary := filepath.Base(dir) == "exe" && strings.Contains(dir, "go-build")
	cached := strings.HasSuffix(dir, "-d") && len(filepath.Base(dir)) == 64+len("-d")
	if !temporary && !cached || build.Path == "command-line-arguments" {
		return []string{binary}
	}
	target := build.Path
	if inside, ok := strings.CutPrefix(target, build.Main.Path+"/"); ok && exists(inside) && exists("go.mod") {
		target = "./" + inside
	} else if version := build.Main.Version; strings.HasPrefix(version, "v") && build.Main.Sum != "" {
		target += "@" + version
	}
	return []string{"go", "run", target}
}

func exists(path string) bool {
	_, err := os.Lstat(path)
	return err == nil
}

func (p Process) withDefaults(name string) Process {
	if len(p.Command) == 0 {
		p.Command = []string{name}
	}
	if p.LookupEnv == nil {
		p.LookupEnv = func(string) (string, bool) { return "", false }
	}
	if p.Executor == nil {
		p.Executor = &shell.Host{}
	}
	if p.Stdin == nil {
		p.Stdin = strings.NewReader("")
	}
	if p.Stdout == nil {
		p.Stdout = io.Discard
	}
	if p.Stderr == nil {
		p.Stderr = io.Discard
	}
	return p
}
