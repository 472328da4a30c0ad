package analysis

import (
	"bytes"
	"cmp"
	"path"
	"regexp"
	"strings"

	"github.com/tenon-go/tenon/tool/code/internal/source"
	"github.com/tenon-go/tenon/tool/outline"
	"github.com/tenon-go/tenon/tool/workspace"
)

// importLine matches one line of an import in any language; its one group that is not empty is what
// is imported.
var importLine = regexp.MustCompile(`^\s*(?:` +
	`(?:import|export|\}).*\bfrom\s*["']([^"']+)|import\s*["']([^"']+)|` + // JavaScript, Solidity
	`from\s+([\w.]+)\s+import|import\s+(?:static\s+)?([\w.]+(?:\s*,\s*[\w.]+)*)\s*(?:[;*]|as\b|#|$)|` + // Python, Java, Kotlin
	`#\s*include\s*["<]([^">]+)|(?:global\s+)?using\s+(?:static\s+)?([A-Z][\w.]*)\s*;|` + // C, C#
	`(?:pub(?:\(\w+\))?\s+)?use\s+(\w+(?:::\w+|\.\w+)*)|(?:alias|import|require)\s+([A-Z][\w.]*\w)|` + // Rust, Elixir
	`require(?:_relative)?\s+["']([^"']+))|` + // Ruby
	`\b(?:require|import)\(\s*["']([^"']+)`)

var declaration = regexp.MustCompile(`(?m)^\s*(?:package|namespace|defmodule)\s+([\w.]+)`)

// An importIndex finds the directory that an import names.
type importIndex struct {
	// dirs has the directory of each file, by its path with and without the extension, and each
	// directory by its own.
	dirs map[string]string
	// names has directories by language and the name that imports know them by.
	names map[[2]string]string
	// declared has the package, namespace or module that each file declares.
	declared map[string]string
}

func newImportIndex(ws *workspace.Workspace, files []sourceFile) *importIndex {
	x := &importIndex{map[string]string{}, map[[2]string]string{}, map[string]string{}}
	var dirs []string
	for _, file := range files {
		dir := path.Dir(file.path)
		x.dirs[file.path] = dir
		x.dirs[strings.TrimSuffix(file.path, path.Ext(file.path))] = dir
		for ; x.dirs[dir+"/"] == ""; dir = path.Dir(dir) {
			x.dirs[dir+"/"], dirs = dir, append(dirs, dir)
		}
	}
	for _, dir := range dirs {
		x.addProject(ws, dir)
	}
	for _, file := range files {
		family, dir := source.Family(file.path), path.Dir(file.path)
		switch family {
		case "Java", "C#", "Elixir":
			if match := declaration.FindSubmatch(outline.Blank(file.path, file.text)); match != nil {
				x.declared[file.path] = string(match[1])
				x.addName(family, string(match[1]), dir)
			}
		case "Python", "C", "Ruby", "Solidity":
			name := file.path
			if family == "Python" || family == "Ruby" {
				name = strings.TrimSuffix(strings.TrimSuffix(name, path.Ext(name)), "/__init__")
			}
			for root, found := ".", true; found; {
				// Python finds a module from outside its package, and Ruby from lib.
				if family == "Python" && x.dirs[path.Join(root, "__init__")] == "" || family == "Ruby" && path.Base(root) == "lib" || family == "C" || family == "Solidity" {
					x.addName(family, name, dir)
				}
				var first string
				first, name, found = strings.Cut(name, "/")
				root = path.Join(root, first)
			}
		}
	}
	return x
}

// addProject notes the npm package or the crate whose root is dir.
func (x *importIndex) addProject(ws *workspace.Workspace, dir string) {
	for _, name := range []string{"package.json", "Cargo.toml"} {
		var m Manifest
		format, _ := formatOf(strings.ToLower(name))
		if text, err := ws.ReadText(path.Join(dir, name)); err != nil || m.parse(format, text.Content) != nil || m.Name == "" {
			continue
		}
		home := cmp.Or(x.dirs[path.Join(dir, "src")+"/"], dir)
		if name == "package.json" {
			x.addName("JavaScript", m.Name, home)
		} else {
			x.addName("Rust", strings.ReplaceAll(m.Name, "-", "_"), home)
		}
	}
}

func (x *importIndex) addName(family, name, dir string) {
	if key := [2]string{family, name}; x.names[key] == "" || len(dir) < len(x.names[key]) {
		x.names[key] = dir
	}
}

// addTo adds the imports of a file to its package.
func (x *importIndex) addTo(p *Package, file sourceFile) {
	family, code, start := source.Family(file.path), outline.Blank(file.path, file.text), 0
	for line := range bytes.Lines(file.text) {
		blanked := code[min(start, len(code)):min(start+len(line), len(code))]
		start += len(line)
		if family == "C" && bytes.HasPrefix(bytes.TrimSpace(line), []byte("#")) {
			blanked = line
		}
		if !containsAny(blanked, "import", "from", "include", "using ", "use ", "alias ", "require") {
			continue
		}
		match := importLine.FindSubmatch(bytes.TrimRight(line, "\n"))
		if match == nil {
			continue
		}
		for name := range strings.SplitSeq(string(bytes.Join(match[1:], nil)), ",") {
			if name = strings.TrimSpace(name); family == "Ruby" && bytes.Contains(line, []byte("require_relative")) {
				name = "./" + name
			}
			if dir, external := x.resolve(family, p.Dir, name); dir != "" {
				p.Imports = append(p.Imports, dir)
			} else if external != "" {
				p.External = append(p.External, external)
			}
		}
	}
}

func containsAny(text []byte, words ...string) bool {
	for _, word := range words {
		if bytes.Contains(text, []byte(word)) {
			return true
		}
	}
	return false
}

// at returns the directory of the source file or directory that a path names.
func (x *importIndex) at(name string) string {
	return cmp.Or(x.dirs[name], x.dirs[name+"/"], x.dirs[strings.TrimSuffix(name, path.Ext(name))])
}

// resolve returns the directory that an import leads to, or else the name of what is outside. A
// relative import of what is not source, such as a style sheet, has neither.
func (x *importIndex) resolve(family, from, name string) (dir, external string) {
	separator := "/"
	switch family {
	case "Python":
		module := strings.TrimLeft(name, ".")
		if dots := len(name) - len(module); dots > 0 {
			return x.at(path.Join(from, strings.Repeat("../", dots-1), strings.ReplaceAll(module, ".", "/"))), ""
		}
		external, _, _ = strings.Cut(name, ".")
		return x.names[[2]string{family, strings.ReplaceAll(name, ".", "/")}], external
	case "Rust":
		return x.resolveRust(from, name)
	case "Java", "C#", "Elixir":
		separator, name = ".", strings.TrimSuffix(name, ".")
	case "C":
		if dir := x.dirs[path.Join(from, name)]; dir != "" {
			return dir, ""
		}
	}
	if strings.HasPrefix(name, ".") {
		return x.at(path.Join(from, name)), ""
	}
	for prefix := name; ; {
		if dir := x.names[[2]string{family, prefix}]; dir != "" {
			return dir, ""
		}
		end := strings.LastIndex(prefix, separator)
		if end < 0 || family == "C#" {
			break
		}
		prefix = prefix[:end]
	}
	if end := strings.LastIndex(name, "."); family == "Java" && end > 0 {
		name = name[:end]
	}
	return "", name
}

func (x *importIndex) resolveRust(from, name string) (dir, external string) {
	steps := strings.Split(name, "::")
	switch dir = x.names[[2]string{"Rust", steps[0]}]; {
	case steps[0] == "crate":
		for dir = from; dir != "." && x.dirs[dir+"/lib.rs"] == "" && x.dirs[dir+"/main.rs"] == ""; {
			dir = path.Dir(dir)
		}
	case among("self super", steps[0]) || x.at(path.Join(from, steps[0])) != "":
		return from, ""
	case dir == "":
		return "", steps[0]
	}
	for _, step := range steps[1:] {
		dir = cmp.Or(x.dirs[path.Join(dir, step)+"/"], dir)
	}
	return dir, ""
}
