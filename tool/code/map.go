package code

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/tenon-go/tenon/internal/clip"
	"github.com/tenon-go/tenon/tool/code/internal/source"
	"github.com/tenon-go/tenon/tool/outline"
	"github.com/tenon-go/tenon/tool/workspace"
)

// DefaultMapTokens is the size of a map, unless MapOptions says otherwise.
const DefaultMapTokens = 2000

const defaultMapSymbols = 250_000

const (
	// mapBytesPerToken is less than prose has, since paths and signatures split into many tokens.
	mapBytesPerToken = 3
	mapLineWidth     = 120
)

// MapOptions says what to map. The zero value is the whole workspace in [DefaultMapTokens].
type MapOptions struct {
	// Path keeps the map to the definitions in one directory. References count from everywhere.
	Path string
	// MaxTokens bounds the map's String, at three bytes a token.
	MaxTokens int
	// MaxSymbols bounds the definitions that are ranked, and with them the memory. Files are taken whole,
	// nearest the root first, until it is reached. The default is 250,000.
	MaxSymbols int
}

// A RepoMap is the most referenced files and symbols of a repository.
type RepoMap struct {
	// Files come most referenced first.
	Files []MapFile `json:"files"`
	// TotalFiles and TotalSymbols count all that could have been shown.
	TotalFiles   int `json:"total_files"`
	TotalSymbols int `json:"total_symbols"`
	// UnrankedFiles counts the files past MapOptions.MaxSymbols. They count only as references.
	UnrankedFiles int               `json:"unranked_files,omitempty"`
	Skipped       workspace.Skipped `json:"skipped,omitzero"`
}

// A MapFile is one file of a [RepoMap].
type MapFile struct {
	Path string `json:"path"`
	// Exact is set if a parser found the definitions.
	Exact bool `json:"exact"`
	// Symbols are those that fit, in source order.
	Symbols []MapSymbol `json:"symbols"`
}

// A MapSymbol is a definition and how much it is used.
type MapSymbol struct {
	outline.Definition
	// References estimates how many other files use it. They are matched by name, so a mention that
	// may mean something else counts as a fraction, as does one in a test.
	References float64 `json:"references"`
}

// Map returns the definitions that other files refer to most, as many as fit. The same files give
// the same map. Tests and generated files count as references but are not shown; the directories
// vendor, node_modules, third_party and testdata are passed over.
func Map(ctx context.Context, ws *workspace.Workspace, opts MapOptions) (RepoMap, error) {
	if opts.MaxTokens < 0 || opts.MaxSymbols < 0 {
		return RepoMap{}, errors.New("MaxTokens and MaxSymbols must not be negative")
	}
	entries, skipped, err := source.Find(ctx, ws, opts.Path)
	if err != nil {
		return RepoMap{}, err
	}
	m := RepoMap{Skipped: skipped}
	files, err := m.define(ctx, entries, cmp.Or(opts.MaxSymbols, defaultMapSymbols))
	if err == nil && opts.Path != "" {
		entries, _, err = source.Find(ctx, ws, "")
	}
	if err == nil {
		err = countReferences(ctx, files, entries)
	}
	if err != nil {
		return RepoMap{}, err
	}
	tokens := min(cmp.Or(opts.MaxTokens, DefaultMapTokens), math.MaxInt32/mapBytesPerToken)
	room := tokens*mapBytesPerToken - len(m.footer(m.TotalSymbols, m.TotalFiles))
	if room < 0 {
		return RepoMap{}, fmt.Errorf("%d tokens have no room for a map", tokens)
	}
	m.Files = chooseSymbols(files, room)
	return m, nil
}

// chooseSymbols fills room with the best symbols. Each one that a file shows makes its next worth
// less, so that one large file does not take the whole map.
func chooseSymbols(files []MapFile, room int) []MapFile {
	type candidate struct {
		file, symbol int
		worth        float64
	}
	byWorth := func(a, b candidate) int { return cmp.Compare(b.worth, a.worth) }
	var candidates []candidate
	totals := map[string]float64{}
	for f, file := range files {
		from := len(candidates)
		for s, symbol := range file.Symbols {
			totals[file.Path] += symbol.References
			candidates = append(candidates, candidate{f, s, symbol.References + unusedWorth(symbol.Definition)})
		}
		slices.SortStableFunc(candidates[from:], byWorth)
		for rank := range candidates[from:] {
			candidates[from+rank].worth /= math.Sqrt(float64(rank + 1))
		}
	}
	slices.SortStableFunc(candidates, byWorth)

	chosen := make([][]int, len(files))
	for _, c := range candidates {
		size := len(files[c.file].Symbols[c.symbol].line())
		if len(chosen[c.file]) == 0 {
			size += len(files[c.file].heading())
		}
		if room -= size; room < 0 {
			break
		}
		chosen[c.file] = append(chosen[c.file], c.symbol)
	}
	var shown []MapFile
	for f, symbols := range chosen {
		file := MapFile{Path: files[f].Path, Exact: files[f].Exact}
		for _, s := range slices.Sorted(slices.Values(symbols)) {
			file.Symbols = append(file.Symbols, files[f].Symbols[s])
		}
		if len(symbols) > 0 {
			shown = append(shown, file)
		}
	}
	slices.SortStableFunc(shown, func(a, b MapFile) int { return cmp.Compare(totals[b.Path], totals[a.Path]) })
	return shown
}

// unusedWorth orders the definitions that nothing refers to.
func unusedWorth(def outline.Definition) float64 {
	if def.Exported || def.Name == "main" {
		return 0.02
	}
	return 0.01
}

func (f MapFile) heading() string {
	if f.Exact {
		return printable(f.Path) + "\n"
	}
	return printable(f.Path) + " ~\n"
}

func (s MapSymbol) line() string {
	text := s.Signature
	if s.Parent != "" && !strings.Contains(text, s.Parent) {
		text = s.Parent + ": " + text
	}
	if len(text) > mapLineWidth {
		text = clip.Start(text, mapLineWidth) + "..."
	}
	return fmt.Sprintf("  %d %s\n", s.Line, source.Printable(text))
}

func (m RepoMap) footer(symbols, files int) string {
	limit := ""
	if m.UnrankedFiles > 0 {
		limit = fmt.Sprintf("At the symbol limit: %d more files are not ranked. Map one directory to see its files.", m.UnrankedFiles)
	}
	return notes(fmt.Sprintf("%d of %d symbols in %d of %d files, by references matched by name. ~ marks an approximate outline; others are parsed.",
		symbols, m.TotalSymbols, files, m.TotalFiles), limit, skippedNote(m.Skipped))
}

// String returns each file's path, then the line number and signature of each of its symbols, and
// last a note of what was left out.
func (m RepoMap) String() string {
	var text strings.Builder
	symbols := 0
	for _, file := range m.Files {
		text.WriteString(file.heading())
		for _, symbol := range file.Symbols {
			text.WriteString(symbol.line())
		}
		symbols += len(file.Symbols)
	}
	return text.String() + m.footer(symbols, len(m.Files))
}
