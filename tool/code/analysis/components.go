package analysis

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/tenon-go/tenon/tool/code/internal/source"
	"github.com/tenon-go/tenon/tool/outline"
	"github.com/tenon-go/tenon/tool/workspace"
)

// ComponentsOptions configures [FindComponents]. The zero value is the whole workspace.
type ComponentsOptions struct {
	// Path keeps the result to the packages in and below one directory, or to that of one file.
	Path string
}

// Components is how a repository is divided. Tests are left out.
type Components struct {
	// Packages are sorted by directory and language.
	Packages []Package         `json:"packages"`
	Skipped  workspace.Skipped `json:"skipped,omitzero"`
}

// A Package is the files of one language in one directory.
type Package struct {
	Dir      string `json:"dir"`
	Language string `json:"language"`
	// Name is Go's import path, or the package or namespace that the files declare.
	Name  string `json:"name,omitempty"`
	Basis Basis  `json:"basis"`
	// Problem is the first error that kept Go from being Typed.
	Problem string `json:"problem,omitempty"`
	Files   int    `json:"files"`
	// Types has every type, exported or not.
	Types []Type `json:"types,omitempty"`
	// API has the exported definitions, but for members of what is not exported.
	API []Symbol `json:"api,omitempty"`
	// Imports and ImportedBy are directories of the workspace; External are all other imports.
	Imports    []string `json:"imports,omitempty"`
	ImportedBy []string `json:"imported_by,omitempty"`
	External   []string `json:"external,omitempty"`
}

// A Symbol is a definition and its file.
type Symbol struct {
	Path string `json:"path"`
	outline.Definition
}

// A Type is a class, struct, interface or the like, with its relations.
type Type struct {
	Symbol
	// Extends has its bases, or in Go what it embeds. Where a language writes classes and interfaces
	// in one list, they are all here.
	Extends []string `json:"extends,omitempty"`
	// Implements has the interfaces that it declares. In Go it has error and the interfaces of the
	// workspace that the type, or a pointer to it, satisfies; generic ones are not tried.
	Implements []string `json:"implements,omitempty"`
}

// FindComponents lists a repository's packages: their types and public API, and who imports whom.
func FindComponents(ctx context.Context, ws *workspace.Workspace, opts ComponentsOptions) (Components, error) {
	scope, err := ws.Stat(opts.Path)
	if err != nil {
		return Components{}, err
	}
	files, skipped, err := readSources(ctx, ws, func(name string) bool { return !source.IsTest(name) })
	if err != nil {
		return Components{}, err
	}
	wanted := func(dir string) bool {
		return scope.IsDir() && within(dir, scope.Path) || !scope.IsDir() && dir == path.Dir(scope.Path)
	}
	program := newGoProgram(ctx, ws, files, "")
	packages := append(program.describePackages(wanted), describeOthers(ctx, ws, files)...)
	if err := ctx.Err(); err != nil {
		return Components{}, err
	}
	importers := map[string][]string{}
	for i := range packages {
		p := &packages[i]
		p.Imports = slices.DeleteFunc(sortedSet(p.Imports), func(dir string) bool { return dir == p.Dir })
		p.External = sortedSet(p.External)
		for _, dir := range p.Imports {
			importers[dir] = append(importers[dir], p.Dir)
		}
	}
	packages = slices.DeleteFunc(packages, func(p Package) bool { return !wanted(p.Dir) })
	for i := range packages {
		packages[i].ImportedBy = sortedSet(importers[packages[i].Dir])
	}
	slices.SortStableFunc(packages, func(a, b Package) int { return cmp.Or(cmp.Compare(a.Dir, b.Dir), cmp.Compare(a.Language, b.Language)) })
	return Components{packages, skipped}, nil
}

// addFile takes a file's types and API.
func (p *Package) addFile(name string, defs []outline.Definition) {
	p.Files++
	hidden := map[string]bool{}
	for _, def := range defs {
		if def.Kind == outline.Type && def.Depth > 0 && p.Language == "Rust" { // Most are associated types.
			continue
		}
		if def.Kind.IsType() {
			p.Types = append(p.Types, Type{Symbol: Symbol{name, def}})
		}
		if !def.Exported || hidden[def.Parent] {
			hidden[def.Name] = hidden[def.Name] || def.Kind.IsType()
		} else if def.Kind != outline.Impl {
			p.API = append(p.API, Symbol{name, def})
		}
	}
}

// describeOthers returns the packages that are not Go.
func describeOthers(ctx context.Context, ws *workspace.Workspace, files []sourceFile) []Package {
	files = slices.DeleteFunc(slices.Clone(files), func(f sourceFile) bool { return path.Ext(f.path) == ".go" || source.IsGenerated(f.text) })
	imports := newImportIndex(ws, files)
	packages, traits := map[string]*Package{}, map[string][]string{}
	var names []string
	for _, file := range files {
		names = append(names, file.path)
	}
	headers := headerLanguage(names)
	for _, file := range files {
		if ctx.Err() != nil {
			return nil
		}
		o, dir := outline.Of(file.path, file.text), path.Dir(file.path)
		o.Language = languageOf(file.path, headers)
		key := dir + "\x00" + o.Language
		if packages[key] == nil {
			packages[key] = &Package{Dir: dir, Language: o.Language, Basis: Approximate}
		}
		p := packages[key]
		p.Name = cmp.Or(p.Name, imports.declared[file.path])
		p.addFile(file.path, o.Definitions)
		imports.addTo(p, file)
		for _, def := range o.Definitions {
			if head, _, ok := strings.Cut(withoutBrackets(def.Signature), " for "); ok && def.Kind == outline.Impl {
				traits[key+def.Name] = append(traits[key+def.Name], head[strings.LastIndexByte(head, ' ')+1:])
			}
		}
	}
	var all []Package
	for _, key := range slices.Sorted(maps.Keys(packages)) {
		p := packages[key]
		for i := range p.Types {
			t := &p.Types[i]
			t.Extends, t.Implements = basesOf(p.Language, t.Definition)
			t.Implements = append(t.Implements, sortedSet(traits[key+t.Name])...)
		}
		all = append(all, *p)
	}
	return all
}

// withoutBrackets drops what stands in <>, [] and ().
func withoutBrackets(text string) string {
	depth := 0
	return strings.Map(func(r rune) rune {
		switch {
		case strings.ContainsRune("<[(", r):
			depth++
		case strings.ContainsRune(">])", r):
			depth = max(0, depth-1)
		case depth == 0:
			return r
		}
		return -1
	}, strings.NewReplacer("->", " ", "=>", " ").Replace(text))
}

// basesOf reads a type's bases from its signature.
func basesOf(language string, def outline.Definition) (extends, implements []string) {
	_, rest, _ := strings.Cut(def.Signature, " "+def.Name)
	if def.Kind == outline.Type {
		return nil, nil
	}
	switch language {
	case "Python":
		rest = strings.Replace(rest, "(", " extends ", 1)
	case "Ruby":
		rest = strings.Replace(rest, "<", " extends ", 1)
	}
	rest = strings.NewReplacer("::", "::", ":", " extends ", ",", " ", "+", " ").Replace(withoutBrackets(rest))
	var list *[]string
	for words := strings.Fields(rest); len(words) > 0; words = words[1:] {
		switch word := words[0]; {
		case among("where permits", word):
			return extends, implements
		case word == "extends" || word == "is":
			list = &extends
		case word == "implements":
			list = &implements
		case word == "by" && len(words) > 1:
			words = words[1:]
		case list != nil && !among("public protected private virtual object", word) && !strings.ContainsAny(word, "='") && !strings.HasSuffix(word, "..."):
			*list = append(*list, word)
		}
	}
	return extends, implements
}

// String returns the packages and who imports whom, and then the types and API of each.
func (c Components) String() string {
	var r report
	if len(c.Packages) == 0 {
		r.printf(0, "No packages.")
	}
	for _, p := range c.Packages {
		r.printf(0, "%s (%s, %s; files: %d, types: %d, exported: %d)", p.Dir, p.Language, p.Basis, p.Files, len(p.Types), len(p.API))
		if p.Problem != "" {
			r.printf(1, "because: %s", p.Problem)
		}
		r.list(1, "imports", p.Imports)
		r.list(1, "imported by", p.ImportedBy)
	}
	for _, p := range c.Packages {
		r.printf(0, "%s", strings.TrimSpace("In "+p.Dir+": "+p.Name))
		r.list(1, "external imports", p.External)
		var types []string
		for _, t := range p.Types {
			if len(t.Extends)+len(t.Implements) == 0 {
				types = append(types, t.Name)
			}
			r.list(1, fmt.Sprintf("%s %s extends", t.Kind, t.Name), t.Extends)
			r.list(1, fmt.Sprintf("%s %s implements", t.Kind, t.Name), t.Implements)
		}
		r.list(1, "other types", types)
		for _, s := range p.API {
			r.printf(1, "%s:%d %s%s", s.Path, s.Line, strings.Repeat("  ", s.Depth), s.Signature)
		}
	}
	return r.finish(nil, c.Skipped)
}
