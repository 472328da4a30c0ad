package code

import (
	"context"
	"slices"
	"strings"

	"github.com/tenon-go/tenon/tool/code/internal/source"
	"github.com/tenon-go/tenon/tool/outline"
	"github.com/tenon-go/tenon/tool/workspace"
)

// mapBatchBytes is how much source is outlined before the limit on symbols is looked at again.
const mapBatchBytes = 2 << 20

// define returns the files that the map may show, in the order of entries, and counts them in m.
func (m *RepoMap) define(ctx context.Context, entries []workspace.Entry, maxSymbols int) ([]MapFile, error) {
	var waiting []int
	for i, entry := range entries {
		if !source.IsTest(entry.Path) {
			waiting = append(waiting, i)
		}
	}
	slices.SortStableFunc(waiting, func(a, b int) int {
		return strings.Count(entries[a].Path, "/") - strings.Count(entries[b].Path, "/")
	})
	files := make([]MapFile, len(entries))
	for len(waiting) > 0 && m.TotalSymbols < maxSymbols {
		var batch []workspace.Entry
		for size := int64(0); len(batch) < len(waiting) && size < mapBatchBytes; {
			entry := entries[waiting[len(batch)]]
			batch, size = append(batch, entry), size+entry.Size
		}
		outlined := make([]MapFile, len(batch))
		unread, err := source.Read(ctx, batch, func(i int, text []byte) { outlined[i] = mapFileOf(batch[i].Path, text) })
		if err != nil {
			return nil, err
		}
		m.Skipped.Add(unread)
		for i := 0; i < len(outlined) && m.TotalSymbols < maxSymbols; i++ {
			files[waiting[0]], waiting = outlined[i], waiting[1:]
			m.TotalSymbols += len(outlined[i].Symbols)
		}
	}
	files = slices.DeleteFunc(files, func(f MapFile) bool { return len(f.Symbols) == 0 })
	m.TotalFiles, m.UnrankedFiles = len(files), len(waiting)
	return files, nil
}

func mapFileOf(name string, text []byte) MapFile {
	if source.IsGenerated(text) {
		return MapFile{}
	}
	o := outline.Of(name, text)
	file := MapFile{Path: name, Exact: o.Exact, Symbols: make([]MapSymbol, 0, len(o.Definitions))}
	for _, def := range o.Definitions {
		if def.Kind != outline.Impl && (def.Kind != outline.Module || !isNamespace(def)) {
			// A part of a longer string would keep all of that in memory.
			def.Name, def.Parent, def.Signature = strings.Clone(def.Name), strings.Clone(def.Parent), strings.Clone(def.Signature)
			file.Symbols = append(file.Symbols, MapSymbol{Definition: def})
		}
	}
	return file
}

// isNamespace tells a module that many files reopen from one that a file defines.
func isNamespace(def outline.Definition) bool { return strings.Contains(def.Signature, "namespace ") }
