package outline

import (
	"path"
	"strings"
)

// A syntax is a set of lexical and layout features.
type syntax uint32

const (
	slashComments    syntax = 1 << iota // // and /* */
	nestedComments                      // /* /* */ */
	hashComments                        // # to the end of the line
	preprocessor                        // #define and #if
	tripleQuotes                        // """text"""
	rawTriples                          // in which a backslash is plain
	longQuotes                          // "text" may span lines
	charLiterals                        // ' opens one character, and may be something else
	rawBackticks                        // `text`, with no escapes
	templates                           // `text ${code}`
	dollarHoles                         // "text ${code}"
	hashHoles                           // "text #{code}"
	regexLiterals                       // /text/
	rustRaw                             // r#"text"#
	cppRaw                              // R"tag(text)tag"
	verbatim                            // @"text" and $"text {code}"
	rubyLiterals                        // %w(text), <<~TAG, =begin, ?c
	sigils                              // ~r/text/, ?c
	newlineEnds                         // a line's end may end a statement
	generics                            // <T>
	atAttributes                        // @Name(...)
	squareAttributes                    // [Name] and #[name]
)

// A language is one row of the scanner's table.
type language struct {
	name   string
	syntax syntax
	// indented is set if a definition ends where its indentation does.
	indented bool
	// keywords are the words that are followed by the name of a definition.
	keywords map[string]Kind
	// classify finds the definition in a statement of a language with braces.
	classify func(*statement) (found, bool)
	// A definition is exported if its header has a public word. With no public words, it is
	// exported unless it has a private one.
	public, private []string
}

func (l *language) has(s syntax) bool { return l.syntax&s != 0 }

// The table is never written to.
var (
	golang = language{name: "Go", syntax: slashComments | rawBackticks | newlineEnds, classify: classifyGo}
	python = language{
		name: "Python", syntax: hashComments | tripleQuotes, indented: true,
		keywords: map[string]Kind{"def": Function, "class": Class},
	}
	ruby = language{
		name: "Ruby", syntax: hashComments | longQuotes | hashHoles | regexLiterals | rubyLiterals, indented: true,
		keywords: map[string]Kind{"def": Function, "class": Class, "module": Module},
	}
	elixir = language{
		name: "Elixir", syntax: hashComments | tripleQuotes | longQuotes | hashHoles | sigils, indented: true,
		keywords: map[string]Kind{
			"def": Function, "defp": Function, "defdelegate": Function, "defguard": Macro, "defguardp": Macro,
			"defmacro": Macro, "defmacrop": Macro, "defmodule": Module, "defprotocol": Interface, "defimpl": Impl,
		},
	}
	javascript = language{
		name: "JavaScript", syntax: slashComments | templates | regexLiterals | newlineEnds | atAttributes, classify: classifyScript,
		keywords: map[string]Kind{"function": Function, "class": Class},
	}
	typescript = language{
		name: "TypeScript", syntax: javascript.syntax | generics, classify: classifyScript,
		keywords: map[string]Kind{
			"function": Function, "class": Class, "interface": Interface, "enum": Enum, "type": Type, "namespace": Module, "module": Module,
		},
	}
	java = language{
		name: "Java", syntax: slashComments | tripleQuotes | generics | atAttributes, classify: classifyTyped,
		keywords: map[string]Kind{"class": Class, "record": Class, "interface": Interface, "enum": Enum},
		public:   []string{"public", "protected"},
	}
	csharp = language{
		name: "C#", syntax: slashComments | preprocessor | tripleQuotes | rawTriples | verbatim | generics | squareAttributes, classify: classifyTyped,
		keywords: map[string]Kind{"class": Class, "record": Class, "struct": Struct, "interface": Interface, "enum": Enum, "namespace": Module},
		public:   []string{"public", "protected", "namespace"},
	}
	kotlin = language{
		name: "Kotlin", classify: classifyKeyword,
		syntax:   slashComments | nestedComments | tripleQuotes | rawTriples | dollarHoles | newlineEnds | generics | atAttributes,
		keywords: map[string]Kind{"fun": Function, "class": Class, "object": Class, "interface": Interface, "typealias": Type},
		private:  []string{"private", "internal"},
	}
	rust = language{
		name: "Rust", syntax: slashComments | nestedComments | longQuotes | charLiterals | rustRaw | generics | squareAttributes, classify: classifyKeyword,
		keywords: map[string]Kind{
			"fn": Function, "struct": Struct, "union": Struct, "enum": Enum, "trait": Interface, "impl": Impl, "mod": Module,
			"type": Type, "const": Constant, "static": Variable, "macro_rules": Macro,
		},
		public: []string{"pub", "impl"},
	}
	solidity = language{
		name: "Solidity", syntax: slashComments, classify: classifyKeyword,
		keywords: map[string]Kind{
			"function": Function, "modifier": Function, "constructor": Function, "receive": Function, "fallback": Function, "contract": Contract,
			"interface": Interface, "library": Module, "struct": Struct, "enum": Enum, "event": Event, "error": Type, "type": Type,
		},
		private: []string{"private", "internal"},
	}
	cpp = language{
		name: "C++", syntax: slashComments | preprocessor | charLiterals | cppRaw | generics, classify: classifyC,
		keywords: map[string]Kind{"class": Class, "struct": Struct, "union": Struct, "enum": Enum, "namespace": Module},
	}
	clang = language{name: "C", syntax: cpp.syntax, classify: classifyC, keywords: cpp.keywords}
)

func languageOf(name string) *language {
	switch strings.ToLower(path.Ext(name)) {
	case ".go":
		return &golang
	case ".py", ".pyi", ".pyw":
		return &python
	case ".js", ".jsx", ".mjs", ".cjs":
		return &javascript
	case ".ts", ".tsx", ".mts", ".cts":
		return &typescript
	case ".java":
		return &java
	case ".kt", ".kts":
		return &kotlin
	case ".rs":
		return &rust
	case ".c", ".h":
		return &clang
	case ".cc", ".cpp", ".cxx", ".c++", ".hh", ".hpp", ".hxx", ".ipp", ".cu", ".cuh":
		return &cpp
	case ".cs":
		return &csharp
	case ".rb", ".rake":
		return &ruby
	case ".ex", ".exs":
		return &elixir
	case ".sol":
		return &solidity
	}
	return nil
}
