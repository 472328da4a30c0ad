package code

import (
	"bytes"
	"context"
	"path"
	"strings"
	"sync/atomic"

	"github.com/tenon-go/tenon/tool/code/internal/source"
	"github.com/tenon-go/tenon/tool/outline"
	"github.com/tenon-go/tenon/tool/workspace"
)

const (
	// wholeReference is one file's certain use of a symbol. Integers add up the same in any order.
	wholeReference    = 7200
	doubtfulReference = wholeReference / 20
	// maxNamesakes is how many definitions may share a name before its mentions count for none.
	maxNamesakes = 64
)

// A referent is a definition that mentions are counted for.
type referent struct {
	*MapSymbol
	path, dir, stem, family string
	weight                  atomic.Int64
}

// countReferences sets the References of each symbol of files to its uses in entries.
func countReferences(ctx context.Context, files []MapFile, entries []workspace.Entry) error {
	byName := map[string][]*referent{}
	for _, file := range files {
		stem := strings.TrimSuffix(path.Base(file.Path), path.Ext(file.Path))
		dir, family := path.Dir(file.Path), source.Family(file.Path)
		for i, symbol := range file.Symbols {
			name := strings.TrimRight(symbol.Name[strings.LastIndexAny(symbol.Name, ".:")+1:], "?!=")
			byName[name] = append(byName[name], &referent{MapSymbol: &file.Symbols[i], path: file.Path, dir: dir, stem: stem, family: family})
		}
	}
	_, err := source.Read(ctx, entries, func(i int, text []byte) { newMentions(entries[i].Path, text).credit(byName) })
	for _, namesakes := range byName {
		for _, r := range namesakes {
			r.References = float64(r.weight.Load()) / wholeReference
		}
	}
	return err
}

// mentions are the names that one file uses.
type mentions struct {
	path, dir, family string
	// words says of each whether it stood alone, after a dot, or both.
	words map[string]*mention
	// qualified has each "a.b" of a Go file.
	qualified map[string]bool
	// prose has the words of the first lines, strings included, which is where imports are.
	prose map[string]bool
}

type mention struct{ bare, member bool }

func newMentions(name string, text []byte) mentions {
	m := mentions{name, path.Dir(name), source.Family(name), map[string]*mention{}, map[string]bool{}, map[string]bool{}}
	code := outline.Blank(name, text)
	previous := 0
	source.Words(code, func(word []byte, at int) {
		seen := m.words[string(word)]
		if seen == nil {
			seen = &mention{}
			m.words[string(word)] = seen
		}
		before := code[:at]
		member := bytes.HasSuffix(before, []byte(".")) || bytes.HasSuffix(before, []byte("->")) || bytes.HasSuffix(before, []byte("::"))
		seen.bare, seen.member = seen.bare || !member, seen.member || member
		if pair := code[previous : at+len(word)]; member && m.family == "Go" && !m.qualified[string(pair)] {
			m.qualified[string(pair)] = true
		}
		previous = at
	})
	if m.family != "Go" {
		source.Words(text[:min(len(text), 4096)], func(word []byte, _ int) { m.prose[string(word)] = true })
	}
	return m
}

// credit shares each mention among the definitions that it most likely means.
func (m mentions) credit(byName map[string][]*referent) {
	var best []*referent
	divisor := 1
	if source.IsTest(m.path) {
		divisor = 4
	}
	for name, seen := range m.words {
		namesakes := byName[name]
		if len(namesakes) > maxNamesakes {
			continue
		}
		top := 1
		best = best[:0]
		for _, r := range namesakes {
			if weight := m.weigh(name, *seen, r); weight > top {
				top, best = weight, append(best[:0], r)
			} else if weight == top {
				best = append(best, r)
			}
		}
		for _, r := range best {
			if r.path != m.path {
				r.weight.Add(int64(min(top, wholeReference) / len(best) / divisor))
			}
		}
	}
}

func (m mentions) weigh(name string, seen mention, r *referent) int {
	member := r.Kind == outline.Method || r.Kind == outline.Property
	sure := false
	switch {
	case r.family != m.family || r.Name == r.Parent:
		return 0
	case r.path == m.path && !member:
		return wholeReference + 1 // The file means its own.
	case !r.Exported && (r.dir != m.dir || m.family == "JavaScript" || m.family == "C"), member && !seen.member:
		return 0
	case member:
		if m.words[r.Parent] != nil {
			return wholeReference / 3
		}
	case m.family == "Go":
		if r.dir == m.dir && seen.bare || m.qualified[path.Base(r.dir)+"."+name] {
			return wholeReference
		}
		if r.dir != "." || !seen.member { // The root package's name is not that of its directory.
			return 0
		}
		return wholeReference / 2
	default:
		sure = m.prose[r.stem] || strings.ToLower(name) != name || strings.Contains(name, "_")
	}
	if sure {
		return wholeReference
	}
	return doubtfulReference
}
