package explain

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"slices"
	"strings"

	"github.com/tenon-go/tenon/provider"
	"github.com/tenon-go/tenon/tool/code"
	"github.com/tenon-go/tenon/tool/workspace"
)

// Citation is a range of lines that an answer refers to.
type Citation struct {
	code.Span
	// Verified says that the lines exist, and were shown to the model as they are now.
	Verified bool `json:"verified"`
	// Problem says why they are not.
	Problem string `json:"problem,omitempty"`
}

// Checked is an answer whose citations have been compared with the files.
type Checked struct {
	// Text has "[unverified]" after each bad citation, and the full path in one that gave only its end.
	Text      string     `json:"text"`
	Citations []Citation `json:"citations"`
}

const unverifiedMark = " [unverified]"

// Shown returns the lines that the tool results among messages showed.
func Shown(messages []provider.Message) []code.Span {
	var spans []code.Span
	for _, message := range messages {
		for _, result := range message.Results() {
			spans = append(spans, code.Shown(result.Data)...)
		}
	}
	return spans
}

// Check finds the citations in text, and verifies each against ws and the lines that were shown.
func Check(ws *workspace.Workspace, text string, shown []code.Span) Checked {
	return check(ws, text, shown, func(code.Span, file) bool { return true })
}

// checkSightings is Check that counts only what was shown of a file as it is now.
func checkSightings(ctx context.Context, ws *workspace.Workspace, text string, seen []sighting) Checked {
	var shown []code.Span
	for _, s := range seen {
		shown = append(shown, s.Span)
	}
	return check(ws, text, shown, func(cited code.Span, f file) bool {
		var current []code.Span
		for _, s := range seen {
			if s.Path == cited.Path && s.current(ctx, f) {
				current = append(current, s.Span)
			}
		}
		return code.Covers(current, cited)
	})
}

func check(ws *workspace.Workspace, text string, shown []code.Span, current func(code.Span, file) bool) Checked {
	c := checker{ws: ws, shown: shown, current: current, files: map[string]file{}}
	for _, span := range shown {
		if !slices.Contains(c.paths, span.Path) {
			c.paths = append(c.paths, span.Path)
		}
	}
	checked := Checked{Citations: []Citation{}}
	var marked strings.Builder
	copied, listed := 0, map[code.Span]bool{}
	for ref := range references(text) {
		written, path, ok := c.pathOf(ref)
		if !ok {
			continue
		}
		marked.WriteString(text[copied:ref.at-len(written)] + path + text[ref.at:ref.end])
		copied = ref.end
		verified := true
		for _, lines := range ref.ranges {
			citation := c.verify(code.Span{Path: path, Start: lines[0], End: lines[1]})
			verified = verified && citation.Verified
			if !listed[citation.Span] {
				listed[citation.Span], checked.Citations = true, append(checked.Citations, citation)
			}
		}
		if !verified && !strings.HasPrefix(text[copied:], unverifiedMark) {
			marked.WriteString(unverifiedMark)
		}
	}
	checked.Text = marked.String() + text[copied:]
	return checked
}

type checker struct {
	ws    *workspace.Workspace
	shown []code.Span
	// current reports whether lines that were shown are still what the file holds.
	current func(code.Span, file) bool
	// paths are those of shown.
	paths []string
	files map[string]file
}

type file struct {
	path, hash string
	lines      []string
	err        error
}

func (c *checker) read(path string) file {
	f, ok := c.files[path]
	if !ok {
		text, err := c.ws.ReadText(path)
		f = file{text.Path, text.Hash(), text.Lines(), err}
		c.files[path] = f
	}
	return f
}

// pathOf returns the path that ends ref.before, as it was written and as the workspace names it.
func (c *checker) pathOf(ref reference) (written, path string, ok bool) {
	// Only the list of what was shown can tell where a path with spaces or brackets starts.
	word := lastWord(ref.before)
	for _, known := range c.paths {
		if rest, ok := strings.CutSuffix(ref.before, known); ok && len(known) >= len(word) && len(known) > len(path) && lastWord(rest) == "" {
			path = known
		}
	}
	if path != "" {
		return path, path, true
	}
	if word == "" || strings.HasPrefix(word, "//") { // The host of a URL.
		return "", "", false
	}
	if f := c.read(strings.ReplaceAll(word, `\`, "/")); f.err == nil {
		return word, f.path, true
	}
	endings := slices.DeleteFunc(slices.Clone(c.paths), func(known string) bool { return !strings.HasSuffix("/"+known, "/"+strings.TrimPrefix(word, "/")) })
	if len(endings) == 1 {
		return word, endings[0], true
	}
	return word, word, len(endings) > 1 || c.invented(ref, word)
}

// invented reports whether a word that names no file was meant as one.
func (c *checker) invented(ref reference, word string) bool {
	sameKind := func(known string) bool { return filepath.Ext(known) == filepath.Ext(word) }
	return !ref.inCode && looksLikeFile(word) && (!ref.inProse || strings.Contains(word, "/") || slices.ContainsFunc(c.paths, sameKind))
}

func (c *checker) verify(span code.Span) Citation {
	citation := Citation{Span: span}
	switch f := c.read(span.Path); {
	case errors.Is(f.err, fs.ErrNotExist):
		citation.Problem = "there is no such file"
	case f.err != nil:
		citation.Problem = "that is no file that can be read in this repository"
	case span.Start < 1 || span.End < span.Start:
		citation.Problem = "that is no range of lines"
	case span.End > len(f.lines):
		citation.Problem = fmt.Sprintf("the file ends at line %d", len(f.lines))
	case !code.Covers(c.shown, span):
		citation.Problem = "not all of these lines were read"
	case !c.current(span, f):
		citation.Problem = "the file has changed since it was read"
	default:
		citation.Verified = true
	}
	return citation
}
