package code

import (
	"bytes"
	"context"
	"errors"
	"regexp"
	"regexp/syntax"
	"slices"
	"strings"

	"github.com/tenon-go/tenon/tool/code/internal/prefilter"
	"github.com/tenon-go/tenon/tool/workspace"
)

// GrepQuery says which lines to find.
type GrepQuery struct {
	// Pattern is a regular expression in Go's syntax, matched against one line at a time.
	Pattern string
	// Literal takes Pattern as plain text.
	Literal    bool
	IgnoreCase bool
	// Path keeps the search to one directory or file, which git may ignore.
	Path string
	// Glob keeps it to the files whose names match, as in the glob tool.
	Glob string
}

// A Match is a line that matched.
type Match struct {
	Path string `json:"path"`
	// Line counts from 1.
	Line int `json:"line"`
	// Text is the whole line without its end, and Offset the byte at which its first match starts.
	Text   string `json:"text"`
	Offset int    `json:"offset"`
}

// Grep calls found for each matching line, one call at a time and in the order of
// Workspace.Walk. found may return fs.SkipAll to stop. Links are not followed.
//
// Files are read in parallel, and the pattern runs only on lines that hold a literal which it needs.
// One that needs none, such as `\w+\d`, is many times slower.
func Grep(ctx context.Context, ws *workspace.Workspace, q GrepQuery, found func(Match) error) (workspace.Skipped, error) {
	pattern, err := q.compile()
	if err != nil {
		return workspace.Skipped{}, err
	}
	wanted, err := globMatcher(ws, q.Path, q.Glob)
	if err != nil {
		return workspace.Skipped{}, err
	}
	opts := workspace.ReadOptions{WalkOptions: workspace.WalkOptions{Path: q.Path}, Want: wanted}
	examine := func(path string, text []byte) fileMatches {
		file := fileMatches{path: path}
		for line := range pattern.Lines(text, ctx.Done()) {
			if file.lines = append(file.lines, line); len(file.lines) > maxHeldMatches {
				return fileMatches{path: path, text: bytes.Clone(text)}
			}
		}
		return file
	}
	return workspace.ReadEach(ctx, ws, opts, examine, func(file fileMatches) error {
		lines := slices.Values(file.lines)
		if file.text != nil {
			lines = pattern.Lines(file.text, ctx.Done())
		}
		for line := range lines {
			if err := ctx.Err(); err != nil {
				return err
			}
			if err := found(Match{Path: file.path, Line: line.Number, Text: line.Text, Offset: line.Offset}); err != nil {
				return err
			}
		}
		return nil
	})
}

// maxHeldMatches bounds the matches of one file that wait for their turn. Past it the text waits, which is smaller.
const maxHeldMatches = 10_000

type fileMatches struct {
	path  string
	lines []prefilter.Line
	text  []byte
}

// Check returns the error that [Grep] would for the pattern: a *syntax.Error if it does not parse.
func (q GrepQuery) Check() error {
	_, err := q.compile()
	return err
}

func (q GrepQuery) compile() (*prefilter.Pattern, error) {
	source := q.Pattern
	switch {
	case source == "":
		return nil, errors.New("the pattern is empty")
	case strings.Contains(source, "\n"), !q.Literal && needsLineBreak(source):
		return nil, errors.New("the pattern holds a line break, but lines are matched one at a time")
	case q.Literal:
		source = regexp.QuoteMeta(source)
	}
	if q.IgnoreCase {
		source = "(?i)" + source
	}
	return prefilter.Compile(source)
}

// needsLineBreak reports whether a pattern such as `a\nb` can match no line. "No matches" would mislead.
func needsLineBreak(source string) bool {
	var needs func(*syntax.Regexp) bool
	needs = func(re *syntax.Regexp) bool {
		switch re.Op {
		case syntax.OpLiteral:
			return slices.Contains(re.Rune, '\n')
		case syntax.OpConcat, syntax.OpCapture, syntax.OpPlus:
			return slices.ContainsFunc(re.Sub, needs)
		default:
			return false
		}
	}
	tree, err := syntax.Parse(source, syntax.Perl)
	return err == nil && needs(tree)
}
