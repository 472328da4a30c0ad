package template

import (
	"fmt"
	"slices"
	"strings"

	"github.com/tenon-go/tenon/internal/phrase"
	"github.com/tenon-go/tenon/runs"
)

var (
	// ErrUndefined matches every [*UndefinedError], also after a run has resumed.
	ErrUndefined = runs.NewError("template_undefined", "undefined name in a template")
	// ErrLimit reports a template that is too large, or that asks for too much output or work.
	ErrLimit = runs.NewError("template_limit", "template limit reached")
)

const rawHint = "if the braces are meant as text, put them between {% raw %} and {% endraw %}"

// Error is a fault at one line of a template: bad syntax, a missing include, a wrong operand or a limit.
type Error struct {
	Template string // the name given to Parse, or the path of an included file
	Line     int    // where the tag starts, from 1
	Err      error
}

func (e *Error) Error() string { return fmt.Sprintf("%s:%d: %v", e.Template, e.Line, e.Err) }

// Unwrap returns the cause.
func (e *Error) Unwrap() error { return e.Err }

// UndefinedError reports a name, attribute or item that does not exist.
type UndefinedError struct {
	Template string // the name given to Parse, or the path of an included file
	Line     int    // where the tag starts, from 1
	Name     string // as the template spells it, such as "plan_output.taks"
	Nearest  string // the most similar name that exists, such as "plan_output.tasks"; empty if none is similar

	choices   []string
	maybeCode bool
}

func (e *UndefinedError) Error() string {
	const shown = 12
	message := fmt.Sprintf("%s:%d: %q is undefined", e.Template, e.Line, e.Name)
	switch {
	case e.Nearest != "":
		message += fmt.Sprintf(" (did you mean %q?)", e.Nearest)
	case len(e.choices) > shown:
		message += fmt.Sprintf(" (defined: %s and %d more)", strings.Join(e.choices[:shown], ", "), len(e.choices)-shown)
	case len(e.choices) > 0:
		message += fmt.Sprintf(" (defined: %s)", strings.Join(e.choices, ", "))
	}
	if e.maybeCode {
		message += "; " + rawHint
	}
	return message
}

// Unwrap returns [ErrUndefined].
func (e *UndefinedError) Unwrap() error { return ErrUndefined }

// position is the tag that is being parsed, checked or rendered.
type position struct {
	template  string
	line      int
	maybeCode bool // the tag stands where source code has double braces too
}

// failure carries an error up the parser's and the evaluator's recursion, as far as guard.
type failure struct{ err error }

func (p position) failf(format string, args ...any) {
	panic(failure{&Error{Template: p.template, Line: p.line, Err: fmt.Errorf(format, args...)}})
}

// guard returns fn's failure as an error, and any other panic too.
func (p *position) guard(fn func()) (err error) {
	defer func() {
		switch cause := recover().(type) {
		case nil:
		case failure:
			err = cause.err
		default:
			err = &Error{Template: p.template, Line: p.line, Err: fmt.Errorf("panic: %v", cause)}
		}
	}()
	fn()
	return nil
}

// undefinedError reports that owner, which is empty for the top level, has the choices but not key.
func (p position) undefinedError(owner string, key any, choices []string) *UndefinedError {
	slices.Sort(choices)
	err := &UndefinedError{
		Template: p.template, Line: p.line, Name: member(owner, key),
		choices: slices.Compact(choices), maybeCode: p.maybeCode,
	}
	if name, ok := key.(string); ok {
		if similar := nearest(name, err.choices); similar != "" {
			err.Nearest = member(owner, similar)
		}
	}
	return err
}

func member(owner string, key any) string {
	name, ok := key.(string)
	switch {
	case !ok:
		return fmt.Sprintf("%s[%v]", owner, key)
	case owner == "":
		return name
	}
	return owner + "." + name
}

// failUnknown reports a filter, test, method or tag that the language lacks.
func (p position) failUnknown(what, name string, choices []string) {
	slices.Sort(choices)
	if similar := nearest(name, choices); similar != "" {
		p.failf("unknown %s %q (did you mean %q?)", what, name, similar)
	}
	p.failf("unknown %s %q", what, name)
}

// nearest returns the first of the choices that is fewest edits from name, unless half of it differs.
func nearest(name string, choices []string) string {
	const longest = 100
	best, fewest := "", max((len(name)+1)/2, 2)
	for _, choice := range choices {
		if len(name) > longest || len(choice) > longest {
			continue
		}
		edits := phrase.Distance(strings.ToLower(name), strings.ToLower(choice))
		if strings.HasPrefix(choice, name+"_") { // "plan" for "plan_output"
			edits = 1
		}
		if edits < fewest && edits < len(name) {
			best, fewest = choice, edits
		}
	}
	return best
}
