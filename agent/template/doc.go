// Package template renders Jinja templates for prompts and configuration files.
//
// A template is parsed once, with all that it includes, and then serves any number of goroutines:
//
//	t, err := template.Parse("review.md", source, template.Options{FS: prompts})
//	text, err := t.Render(ctx, map[string]any{"plan_output": plan})
//
// # Values
//
// A template sees the JSON form of its values: a struct by its JSON names, an integer with all its digits,
// the keys of an object in sorted order. So a value that was saved and read back renders as it did when
// fresh. It can call no Go method and change no value, and a value is never rendered again.
//
// # Typos
//
// A name or attribute that does not exist is an [*UndefinedError], with the template, the line and the nearest
// name. [Template.Check] finds these from Go types alone, before anything has run or been paid for.
//
// # Braces
//
// Braces in a value need no escaping. In the template's own text, those that cannot be Jinja stay as they are,
// as in JSON, []T{{1, 2}}, ${#items[@]} and ${{ matrix.os }}. Others give an error that points to {% raw %}.
//
// # Limits
//
// Source, output, nesting and work are bounded; passing a bound is [ErrLimit]. Files come only from
// [Options.FS]. Nothing is random, printed or logged.
//
// The lexer, the expression grammar and some text filters and methods are those of gonja. Evaluation is done here,
// where it can be strict, exact and bounded. docs/templates.md describes the language and how it differs from Jinja.
package template
