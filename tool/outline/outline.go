// Package outline lists the definitions in a source file, with their lines.
//
//	o := outline.Of("server.py", src)
//	if def, ok := o.Enclosing(120); ok {
//		fmt.Println(def.Qualified(), def.Start, def.End) // Server.handle 112 140
//	}
//
// Go is read by go/parser. Python, JavaScript, TypeScript, Java, Kotlin, Rust, C, C++, C#, Ruby,
// Elixir and Solidity are read by a scanner that knows their comments, strings and keywords but not
// their grammar, and [Outline.Exact] says which it was. What is defined inside a named function is
// part of that function, and is not listed.
//
// Any bytes are accepted, in time linear in their number. CRLF and a byte order mark change nothing.
package outline

import (
	"cmp"
	"slices"

	"github.com/tenon-go/tenon/internal/textfile"
)

// Kind tells what a definition defines.
type Kind string

// The kinds of definition. A language's own word maps to the nearest: a trait or protocol is an
// Interface, a record or object a Class, a union a Struct, a namespace or library a Module.
const (
	Function  Kind = "function"
	Method    Kind = "method"
	Property  Kind = "property"
	Class     Kind = "class"
	Struct    Kind = "struct"
	Interface Kind = "interface"
	Enum      Kind = "enum"
	Type      Kind = "type"
	Contract  Kind = "contract"
	// Impl is a Rust impl block or an Elixir defimpl. In Rust it has the name of its type.
	Impl     Kind = "impl"
	Module   Kind = "module"
	Constant Kind = "constant"
	Variable Kind = "variable"
	Macro    Kind = "macro"
	Event    Kind = "event"
)

// Callable reports whether k is Function or Method.
func (k Kind) Callable() bool { return k == Function || k == Method }

// IsType reports whether k is Class, Struct, Interface, Enum, Type or Contract.
func (k Kind) IsType() bool {
	return k == Class || k == Struct || k == Interface || k == Enum || k == Type || k == Contract
}

// A Definition is one named thing in a file. Lines count from 1, and Doc <= Start <= Line <= End.
type Definition struct {
	Name string `json:"name"`
	Kind Kind   `json:"kind"`
	// Parent is the name of the definition that holds this one, or of the type that a Go or C++
	// method belongs to.
	Parent string `json:"parent,omitempty"`
	// Depth is the number of definitions that hold this one.
	Depth int `json:"depth,omitempty"`
	// Doc is the first line of the comment directly above, or Start if there is none.
	Doc int `json:"doc"`
	// Start is the first line, decorators and attributes included, and End the last.
	Start int `json:"start"`
	End   int `json:"end"`
	// Line is the line of the name.
	Line int `json:"line"`
	// Signature is the header on one line, without comments. Past 240 bytes it ends in "...".
	Signature string `json:"signature"`
	// Exported is set if the language, or its custom, lets other packages use the name. It says
	// nothing of the parent.
	Exported bool `json:"exported,omitempty"`
	// Bodyless marks a function that is only declared: a prototype, or an abstract method.
	Bodyless bool `json:"bodyless,omitempty"`
}

// Qualified returns "Parent.Name", or the name if there is no parent.
func (d Definition) Qualified() string {
	if d.Parent == "" {
		return d.Name
	}
	return d.Parent + "." + d.Name
}

// An Outline is what one file defines.
type Outline struct {
	// Language is empty if the file is in none that this package reads.
	Language string `json:"language"`
	// Exact is set if a parser accepted the file. Otherwise the definitions are an approximation.
	Exact bool `json:"exact"`
	// Definitions are in source order, each before those that it holds.
	Definitions []Definition `json:"definitions"`
}

// Enclosing returns the innermost definition whose lines, Start to End, include line.
func (o Outline) Enclosing(line int) (Definition, bool) {
	for _, def := range slices.Backward(o.Definitions) {
		if def.Start <= line && line <= def.End {
			return def, true
		}
	}
	return Definition{}, false
}

// Of returns the outline of src, whose language is told by the extension of path. It parses Go, and
// is [Scan] for other languages and for Go with a syntax error.
func Of(path string, src []byte) Outline {
	if Language(path) == "Go" {
		if defs, ok := parseGo(textfile.CleanBytes(src)); ok {
			return Outline{Language: "Go", Exact: true, Definitions: defs}
		}
	}
	return Scan(path, src)
}

// Scan is [Of] without go/parser: several times as fast on Go, and never exact.
func Scan(path string, src []byte) Outline {
	lang := languageOf(path)
	if lang == nil {
		return Outline{}
	}
	f := newFile(lang, textfile.CleanBytes(src))
	f.scan()
	return Outline{Language: lang.name, Definitions: f.defs}
}

// A Scanner is [Scan] for many files. It is faster, since it uses its memory again and makes no signatures.
// The zero value works. It is for one goroutine.
type Scanner struct{ last file }

// Definitions returns those of Scan, with no Signature. The slice is valid until the next call.
func (s *Scanner) Definitions(path string, src []byte) []Definition {
	lang := languageOf(path)
	if lang == nil {
		return nil
	}
	f := &s.last
	*f = file{lang: lang, src: textfile.CleanBytes(src), unsigned: true, code: f.code, comments: f.comments[:0], defs: f.defs[:0], tokens: f.tokens[:0]}
	f.blank()
	f.scan()
	return f.defs
}

func (f *file) scan() {
	if f.lang.indented {
		f.scanIndented()
	} else {
		f.scanBraces()
	}
	if len(f.macros) > 0 {
		for _, macro := range f.macros {
			f.add(macro)
		}
		slices.SortStableFunc(f.defs, func(a, b Definition) int { return cmp.Compare(a.Start, b.Start) })
	}
}

// Language returns the name of a path's language, such as "Go" or "C++", or "" if this package does
// not read it. A ".h" file counts as C, and is scanned as C++.
func Language(path string) string {
	if lang := languageOf(path); lang != nil {
		return lang.name
	}
	return ""
}

// Blank returns the code of src alone, so that a search of it matches no prose. Comments and
// preprocessor lines become spaces, and a string becomes spaces between a " and a '. Every byte
// keeps its line and column; CRLF becomes LF, and a byte order mark is dropped. The result is nil
// if the language is unknown.
func Blank(path string, src []byte) []byte {
	if lang := languageOf(path); lang != nil {
		return newFile(lang, textfile.CleanBytes(src)).code
	}
	return nil
}
