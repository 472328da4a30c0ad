package code

import (
	"cmp"
	"context"
	"fmt"
	"io/fs"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/tenon-go/tenon/tool"
	"github.com/tenon-go/tenon/tool/workspace"
)

// Stack is what a repository is built with.
type Stack struct {
	// Languages come largest first.
	Languages []Language `json:"languages"`
	// Frameworks are the well-known ones that a manifest depends on, by name.
	Frameworks []string `json:"frameworks"`
	// Manifests are the paths of files such as go.mod, those nearest the root first.
	Manifests []string `json:"manifests"`
	// Problems name the manifests that could not be read, and why.
	Problems []string `json:"problems,omitempty"`
}

// Language is one programming language, told by file extension.
type Language struct {
	Name  string `json:"name"`
	Files int    `json:"files"`
	// Share is its part of all source bytes, from 0 to 1.
	Share float64 `json:"share"`
}

// StackTool returns detect_language_and_framework, which is [DetectStack].
func StackTool(ws *workspace.Workspace) tool.Tool {
	spec := tool.Spec{Name: "detect_language_and_framework", Description: "Reports the languages, frameworks and manifests.", ReadOnly: true}
	return tool.New(spec, func(ctx context.Context, _ struct{}) (string, error) {
		stack, err := DetectStack(ctx, ws)
		if err != nil {
			return "", err
		}
		text, limit := stack.String(), tool.ResultLimit(ctx)
		if len(text) > limit {
			text = window(text, 0, limit/2)
		}
		return text, nil
	})
}

// DetectStack finds the languages from file names and the frameworks from manifests. It passes over
// the directories vendor, node_modules, third_party and testdata.
func DetectStack(ctx context.Context, ws *workspace.Workspace) (Stack, error) {
	var stack Stack
	languages := map[string]Language{}
	total := 0.0
	_, err := ws.Walk(ctx, workspace.WalkOptions{}, func(entry workspace.Entry) error {
		name := strings.ToLower(path.Base(entry.Path))
		if entry.IsDir() && slices.Contains([]string{"vendor", "node_modules", "third_party", "testdata"}, name) {
			return fs.SkipDir
		}
		if entry.Kind != workspace.File {
			return nil
		}
		if language := languageOf(name); language != "" {
			known := languages[language]
			languages[language] = Language{language, known.Files + 1, known.Share + float64(entry.Size)}
			total += float64(entry.Size)
		}
		if m, ok := manifestOf(name); ok {
			stack.Manifests = append(stack.Manifests, entry.Path)
			frameworks, err := m.frameworksIn(entry)
			if err != nil {
				stack.Problems = append(stack.Problems, err.Error())
			}
			stack.Frameworks = append(stack.Frameworks, frameworks...)
		}
		return nil
	})
	if err != nil {
		return Stack{}, err
	}
	stack.Languages = slices.SortedFunc(maps.Values(languages), func(a, b Language) int {
		return cmp.Or(cmp.Compare(b.Share, a.Share), cmp.Compare(a.Name, b.Name))
	})
	for i := range stack.Languages {
		stack.Languages[i].Share /= max(total, 1)
	}
	stack.Frameworks = slices.Compact(slices.Sorted(slices.Values(stack.Frameworks)))
	slices.SortStableFunc(stack.Manifests, func(a, b string) int { return strings.Count(a, "/") - strings.Count(b, "/") })
	return stack, nil
}

// String returns a few lines for a model. Each list stops at ten items and counts the rest.
func (s Stack) String() string {
	var languages, manifests []string
	for _, l := range s.Languages {
		languages = append(languages, fmt.Sprintf("%s %.0f%% (%s)", l.Name, 100*l.Share, plural(l.Files, "file")))
	}
	for _, name := range s.Manifests {
		manifests = append(manifests, printable(name))
	}
	text := "Languages: " + someOf(languages) + "\nFrameworks: " + someOf(s.Frameworks) + "\nManifests: " + someOf(manifests)
	if len(s.Problems) > 0 {
		text += "\nNot read: " + someOf(s.Problems)
	}
	return text
}

func someOf(items []string) string {
	const most = 10
	if len(items) > most {
		return fmt.Sprintf("%s and %d more", strings.Join(items[:most], ", "), len(items)-most)
	}
	return cmp.Or(strings.Join(items, ", "), "none found")
}

// lookup finds a key in a table written as "Name: key key; Name: key".
func lookup(table, key string) string {
	for row := range strings.SplitSeq(table, ";") {
		name, keys, _ := strings.Cut(row, ":")
		for candidate := range strings.FieldsSeq(keys) {
			if candidate == key {
				return strings.TrimSpace(name)
			}
		}
	}
	return ""
}

func languageOf(name string) string {
	return lookup(`Go: .go; TypeScript: .ts .tsx .mts .cts; JavaScript: .js .jsx .mjs .cjs; Python: .py .pyi;
		Java: .java; Kotlin: .kt .kts; Rust: .rs; C: .c .h; C++: .cc .cpp .cxx .hh .hpp; C#: .cs; Ruby: .rb;
		Elixir: .ex .exs; Solidity: .sol; PHP: .php; Swift: .swift; Scala: .scala; Dart: .dart; Lua: .lua;
		Zig: .zig; Haskell: .hs; Erlang: .erl; Clojure: .clj; Vue: .vue; Svelte: .svelte; Shell: .sh .bash;
		PowerShell: .ps1; SQL: .sql; HTML: .html; CSS: .css .scss; Terraform: .tf`, path.Ext(name))
}
