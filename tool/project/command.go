package project

import (
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/expand"
	"mvdan.cc/sh/v3/syntax"
)

type runner string

const (
	goTest runner = "go test"
	pytest runner = "pytest"
	jest   runner = "jest"
	vitest runner = "vitest"
	cargo  runner = "cargo test"
	maven  runner = "mvn"
	gradle runner = "gradle"
)

// A call is one simple command of a command line.
type call struct {
	// words has computed in place of a word that the shell must work out.
	words, env []string
	// runner is empty for any other program. args are the words after its name.
	runner runner
	args   []string
	// dir is where the script's cd commands have led.
	dir string
	// end is the offset of the call's end in the script.
	end int
	// diverted says that something else may read the call's output.
	diverted bool
}

const computed = "\x00"

// A commandLine is a list of arguments, or the script of sh -c.
type commandLine struct {
	args   []string
	script bool
	calls  []call
	// plain says that the line is one call with nothing computed.
	plain bool
}

func programOf(word string) string {
	name := path.Base(filepath.ToSlash(word))
	if slices.Contains([]string{".exe", ".cmd", ".bat", ".js", ".mjs"}, path.Ext(name)) {
		return strings.TrimSuffix(name, path.Ext(name))
	}
	return name
}

var shellFlags = regexp.MustCompile(`^-[elux]*c$`)

func scriptOf(args []string) (string, bool) {
	if len(args) == 3 && slices.Contains([]string{"sh", "bash", "dash", "zsh"}, programOf(args[0])) && shellFlags.MatchString(args[1]) {
		return args[2], true
	}
	return "", false
}

func parseCommand(args []string) commandLine {
	if script, ok := scriptOf(args); ok {
		calls, plain := parseScript(script)
		return commandLine{args, true, calls, plain}
	}
	c := call{words: args}
	c.runner, c.args = recognize(args)
	return commandLine{args, false, []call{c}, true}
}

// parseScript finds no calls in a script that does not parse, which is then run as it is.
func parseScript(script string) (calls []call, plain bool) {
	file, err := syntax.NewParser().Parse(strings.NewReader(script), "")
	if err != nil {
		return nil, false
	}
	dir, divertedUntil := "", uint(0)
	divert := func(node syntax.Node) { divertedUntil = max(divertedUntil, node.End().Offset()) }
	syntax.Walk(file, func(node syntax.Node) bool {
		switch node := node.(type) {
		case *syntax.CmdSubst, *syntax.ProcSubst, *syntax.FuncDecl, *syntax.ForClause, *syntax.WhileClause:
			divert(node)
		case *syntax.BinaryCmd:
			if node.Op == syntax.Pipe || node.Op == syntax.PipeAll {
				divert(node)
			}
		case *syntax.Stmt:
			if slices.ContainsFunc(node.Redirs, func(r *syntax.Redirect) bool { return r.Op != syntax.DplOut }) {
				divert(node)
			}
		case *syntax.CallExpr:
			c := call{dir: dir, end: int(node.End().Offset()), diverted: node.Pos().Offset() < divertedUntil}
			for _, assign := range node.Assigns {
				c.env = append(c.env, assign.Name.Value+"="+literal(assign.Value))
			}
			for _, word := range node.Args {
				c.words = append(c.words, literal(word))
			}
			if c.runner, c.args = recognize(c.words); len(c.words) == 2 && c.words[0] == "cd" {
				dir = path.Join(dir, c.words[1])
			}
			calls = append(calls, c)
		}
		return true
	})
	if len(file.Stmts) != 1 || len(calls) != 1 {
		return calls, false
	}
	only := file.Stmts[0]
	_, simple := only.Cmd.(*syntax.CallExpr)
	return calls, simple && !only.Negated && !only.Background && !calls[0].diverted && !slices.Contains(calls[0].words, computed)
}

func literal(word *syntax.Word) string {
	if word == nil {
		return ""
	}
	fixed := true
	syntax.Walk(word, func(node syntax.Node) bool {
		switch node.(type) {
		case nil, *syntax.Word, *syntax.Lit, *syntax.SglQuoted, *syntax.DblQuoted:
		default:
			fixed = false
		}
		return fixed
	})
	if !fixed {
		return computed
	}
	fields, err := expand.Fields(&expand.Config{}, word)
	if err != nil || len(fields) != 1 {
		return computed
	}
	return fields[0]
}

var (
	python = regexp.MustCompile(`^(python[\d.]*|py|pypy3?)$`)
	// launchers run the rest of their words as a command.
	launchers = []string{"uv run", "poetry run", "pdm run", "pipenv run", "pnpm exec", "npx", "pnpm", "yarn", "bunx", "node", "env", "cross-env", "exec"}
)

// recognize returns the runner that a call starts, and that runner's arguments.
func recognize(words []string) (runner, []string) {
	if len(words) == 0 {
		return "", nil
	}
	program, args := programOf(words[0]), words[1:]
	next := func(want ...string) bool { return len(args) >= len(want) && slices.Equal(args[:len(want)], want) }
	switch {
	case program == "go" && next("test"):
		return goTest, args[1:]
	case program == "cargo" && next("test"):
		return cargo, args[1:]
	case python.MatchString(program) && next("-m", "pytest"):
		return pytest, args[2:]
	case program == "pytest", program == "py.test":
		return pytest, args
	case program == "jest", program == "vitest":
		return runner(program), args
	case program == "mvn", program == "mvnw":
		return maven, args
	case program == "gradle", program == "gradlew":
		return gradle, args
	}
	for _, launcher := range launchers {
		if name := strings.Fields(launcher); name[0] == program && next(name[1:]...) {
			args = args[len(name)-1:]
			for len(args) > 0 && (strings.HasPrefix(args[0], "-") || strings.Contains(args[0], "=")) {
				args = args[1:]
			}
			return recognize(args)
		}
	}
	return "", nil
}

// has reports whether the runner was given one of the flags, with or without a value.
func (c call) has(flags ...string) bool {
	return slices.ContainsFunc(c.args, func(arg string) bool {
		name, _, _ := strings.Cut(arg, "=")
		return slices.Contains(flags, name)
	})
}

// takesFlags reports whether flags after the last word reach the runner itself.
func (c call) takesFlags() bool { return !c.diverted && !c.has("--", "-args", "--args") }

// adding returns the line's arguments, with more words at the end of each call.
func (l commandLine) adding(more func(call) []string) []string {
	if !l.script {
		return slices.Concat(l.args, more(l.calls[0]))
	}
	args := slices.Clone(l.args)
	for _, c := range slices.SortedFunc(slices.Values(l.calls), func(a, b call) int { return b.end - a.end }) {
		if words := more(c); len(words) > 0 {
			args[2] = args[2][:c.end] + " " + quoted(words) + args[2][c.end:]
		}
	}
	return args
}

var bareWord = regexp.MustCompile(`^[\w@%+=:,./-]+$`)

func quoted(words []string) string {
	out := make([]string, len(words))
	for i, word := range words {
		if out[i] = word; !bareWord.MatchString(word) {
			out[i] = "'" + strings.ReplaceAll(word, "'", `'\''`) + "'"
		}
	}
	return strings.Join(out, " ")
}
