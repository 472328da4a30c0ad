package analysis

import (
	"cmp"
	"context"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/tenon-go/tenon/tool/code/internal/source"
	"github.com/tenon-go/tenon/tool/outline"
	"github.com/tenon-go/tenon/tool/workspace"
)

// BehaviourOptions says what [DescribeBehaviour] describes.
type BehaviourOptions struct {
	// Path is a file of Go, Python, JavaScript, TypeScript or Java.
	Path string
	// Function keeps the result to one "name" or "Type.name". Empty means all in the file.
	Function string
}

// Behaviour is what the functions of one file do.
type Behaviour struct {
	Path     string `json:"path"`
	Language string `json:"language"`
	Basis    Basis  `json:"basis"`
	// Problem is the first error that kept Go from being Typed, in this package or one that may call it.
	Problem   string            `json:"problem,omitempty"`
	Functions []Function        `json:"functions"`
	Skipped   workspace.Skipped `json:"skipped,omitzero"`
}

// A Function is what one function does. A function literal inside it counts as part of it.
type Function struct {
	outline.Definition
	// Callers are the places that call it. Tests are left out, unless it is in one.
	Callers []Call `json:"callers,omitempty"`
	// Callees are what it calls, each once, at its first call. Go's built-in functions are left out.
	Callees []Call `json:"callees,omitempty"`
	// Branches counts each if, case, catch, loop and short-circuit operator: the cyclomatic
	// complexity less one.
	Branches  int `json:"branches"`
	LoopDepth int `json:"loop_depth"`
	// Recursive is set if it can reach itself through calls that were resolved.
	Recursive bool          `json:"recursive,omitempty"`
	Errors    ErrorHandling `json:"errors,omitzero"`
	// IO has its own calls that reach a file, the network, a database, a process or the console.
	IO []Observation `json:"io,omitempty"`
	// Slow has patterns that are often slow. They are leads to measure, not findings.
	Slow []Observation `json:"slow,omitempty"`
}

// A Call is one end of a call.
type Call struct {
	// Name is that of the function at the other end.
	Name string `json:"name"`
	// Path and Line are where a caller calls, or where a callee is defined. They are empty for a
	// callee that is outside the workspace, or was not resolved.
	Path string `json:"path,omitempty"`
	Line int    `json:"line,omitempty"`
	// InLoop is set if a call stands in a loop.
	InLoop bool `json:"in_loop,omitempty"`
	// Indirect marks, in Go, a call through an interface or a variable, or a caller that takes the
	// function as a value. Which function runs is then known only at run time.
	Indirect bool `json:"indirect,omitempty"`
}

// ErrorHandling has the lines on which a function deals with errors.
type ErrorHandling struct {
	// Handled are comparisons of an error with nil, recover, catch and except.
	Handled []int `json:"handled,omitempty"`
	// Raised are returns of an error, panic, throw and raise.
	Raised []int `json:"raised,omitempty"`
	// Ignored are calls whose error is dropped, and handlers that do nothing.
	Ignored []int `json:"ignored,omitempty"`
}

// An Observation is something notable on one line.
type Observation struct {
	Kind ObservationKind `json:"kind"`
	Line int             `json:"line"`
	// Detail is the function or the variable concerned.
	Detail string `json:"detail"`
}

// ObservationKind tells what was observed.
type ObservationKind string

// The kinds of I/O.
const (
	FileIO     ObservationKind = "file"
	NetworkIO  ObservationKind = "network"
	DatabaseIO ObservationKind = "database"
	ProcessIO  ObservationKind = "process"
	ConsoleIO  ObservationKind = "console"
	// StreamIO is through a reader or a writer, which may be of memory.
	StreamIO ObservationKind = "stream"
)

// The slow patterns.
const (
	// NestedScan is a pass over a collection that is the same in every turn of a loop around it.
	NestedScan    ObservationKind = "nested scan"
	StringInLoop  ObservationKind = "string building in a loop"
	CompileInLoop ObservationKind = "compiling in a loop"
	// QueryInLoop is a request to a database or over the network.
	QueryInLoop ObservationKind = "query in a loop"
	// IOInLoop opens a file or starts a process.
	IOInLoop   ObservationKind = "I/O in a loop"
	SortInLoop ObservationKind = "sorting in a loop"
)

// DescribeBehaviour tells what the functions of a file call and are called by, how they branch, loop
// and fail, what I/O they do, and which slow patterns they show.
func DescribeBehaviour(ctx context.Context, ws *workspace.Workspace, opts BehaviourOptions) (Behaviour, error) {
	text, err := source.TextAt(ws, opts.Path)
	if err != nil {
		return Behaviour{}, err
	}
	target, family := sourceFile{text.Path, []byte(text.Content)}, source.Family(text.Path)
	b := Behaviour{Path: target.path, Language: outline.Language(target.path), Basis: Approximate}
	if !among("Go Python JavaScript TypeScript Java", b.Language) {
		return Behaviour{}, fmt.Errorf("%s is not Go, Python, JavaScript, TypeScript or Java", source.Printable(b.Path))
	}
	wanted, err := chooseFunctions(target, opts.Function)
	if err != nil {
		return Behaviour{}, err
	}
	files, skipped, err := readSources(ctx, ws, func(name string) bool {
		return name != b.Path && source.Family(name) == family && (!source.IsTest(name) || source.IsTest(b.Path) && path.Dir(name) == path.Dir(b.Path))
	})
	if b.Skipped, files = skipped, append(files, target); err != nil {
		return Behaviour{}, err
	}
	var routines []*routine
	if family == "Go" {
		var problem error
		routines, problem = newGoProgram(ctx, ws, files, b.Path).routines(b.Path, wanted)
		if b.Basis = Typed; problem != nil {
			b.Basis, b.Problem = Parsed, problem.Error()
		}
	} else {
		routines = scanRoutines(ctx, files)
	}
	graph := newCallGraph(routines)
	for _, r := range routines {
		if r.path == b.Path && wanted[r.Qualified()] && ctx.Err() == nil {
			b.Functions = append(b.Functions, graph.describe(r))
		}
	}
	if err := ctx.Err(); err != nil {
		return Behaviour{}, err
	}
	return b, nil
}

// chooseFunctions returns the qualified names of the functions that were asked for.
func chooseFunctions(file sourceFile, name string) (map[string]bool, error) {
	name = strings.NewReplacer("(", "", ")", "", "*", "").Replace(strings.TrimSpace(name)) // (*T).name, name()
	wanted := map[string]bool{}
	var all []string
	for _, def := range outline.Of(file.path, file.text).Definitions {
		if def.Kind.Callable() {
			if all = append(all, def.Qualified()); name == "" || name == def.Name || name == def.Qualified() {
				wanted[def.Qualified()] = true
			}
		}
	}
	if len(wanted) == 0 && name != "" {
		if len(all) > 20 {
			all = append(all[:20], fmt.Sprintf("and %d more", len(all)-20))
		}
		return nil, fmt.Errorf("%s defines no function %q; it has %s", source.Printable(file.path), name, cmp.Or(source.Printable(strings.Join(all, ", ")), "none"))
	}
	return wanted, nil
}

// String returns, for instance, "Store.Get store.go:12 (in a loop)".
func (c Call) String() string {
	text := c.Name
	if c.Path != "" {
		text += fmt.Sprintf(" %s:%d", c.Path, c.Line)
	}
	if c.Indirect {
		text += " (indirect)"
	}
	if c.InLoop {
		text += " (in a loop)"
	}
	return text
}

// String returns, for instance, "line 12 file: os.Open".
func (o Observation) String() string { return fmt.Sprintf("line %d %s: %s", o.Line, o.Kind, o.Detail) }

// String returns a few lines for each function, those with slow patterns first.
func (b Behaviour) String() string {
	var r report
	r.printf(0, "%s (%s, %s; functions: %d)", b.Path, b.Language, b.Basis, len(b.Functions))
	if b.Problem != "" {
		r.printf(1, "because: %s", b.Problem)
	}
	functions := slices.Clone(b.Functions)
	slices.SortStableFunc(functions, func(a, b Function) int { return min(len(b.Slow), 1) - min(len(a.Slow), 1) })
	for _, f := range functions {
		shape := fmt.Sprintf("branches %d, loop depth %d", f.Branches, f.LoopDepth)
		if f.Recursive {
			shape += ", recursive"
		}
		r.printf(0, "%s lines %d-%d: %s", f.Qualified(), f.Start, f.End, shape)
		r.list(1, "may be slow", texts(f.Slow))
		r.list(1, "I/O", texts(f.IO))
		for i, lines := range [][]int{f.Errors.Handled, f.Errors.Raised, f.Errors.Ignored} {
			r.list(1, "errors "+[]string{"handled", "raised", "ignored"}[i]+" on lines", strings.Fields(strings.Trim(fmt.Sprint(lines), "[]")))
		}
		r.list(1, "calls", texts(f.Callees))
		r.list(1, "called by", texts(f.Callers))
	}
	return r.finish(nil, b.Skipped)
}
