package code

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"strings"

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
	Path string
	// Line counts from 1.
	Line int
	// Text is the whole line without its end, and Offset the byte at which its first match starts.
	Text   string
	Offset int
}

// Grep calls found for each matching line, one call at a time and in the order of
// Workspace.Walk. found may return fs.SkipAll to stop. Links are not followed.
func Grep(ctx context.Context, ws *workspace.Workspace, q GrepQuery, found func(Match) error) (workspace.Skipped, error) {
	pattern, err := q.compile()
	if err != nil {
		return workspace.Skipped{}, err
	}
	wanted, err := globMatcher(ws, q.Path, q.Glob)
	if err != nil {
		return workspace.Skipped{}, err
	}
	var unread workspace.Skipped
	skipped, err := ws.Walk(ctx, workspace.WalkOptions{Path: q.Path}, func(entry workspace.Entry) error {
		if entry.Kind != workspace.File || !wanted(entry.Path) {
			return nil
		}
		text, err := entry.ReadText()
		unread.Count(err)
		return grepText(ctx, text, pattern, found)
	})
	skipped.Add(unread)
	return skipped, err
}

func (q GrepQuery) compile() (*regexp.Regexp, error) {
	source := q.Pattern
	switch {
	case source == "":
		return nil, errors.New("the pattern is empty")
	case strings.Contains(source, "\n"):
		return nil, errors.New("the pattern holds a line break, but lines are matched one at a time")
	case q.Literal:
		source = regexp.QuoteMeta(source)
	}
	if q.IgnoreCase {
		source = "(?i)" + source
	}
	pattern, err := regexp.Compile(source)
	if err != nil {
		return nil, fmt.Errorf("%w; for plain text, set literal", err)
	}
	return pattern, nil
}

func grepText(ctx context.Context, text workspace.Text, pattern *regexp.Regexp, found func(Match) error) error {
	if prefix, _ := pattern.LiteralPrefix(); !strings.Contains(text.Content, prefix) {
		return nil
	}
	number := 0
	for line := range strings.Lines(text.Content) {
		if err := ctx.Err(); err != nil {
			return err
		}
		number++
		line = strings.TrimSuffix(line, "\n")
		if at := pattern.FindStringIndex(line); at != nil {
			if err := found(Match{Path: text.Path, Line: number, Text: line, Offset: at[0]}); err != nil {
				return err
			}
		}
	}
	return nil
}
