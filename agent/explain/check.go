package explain

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/tenon-go/tenon/internal/clip"
	"github.com/tenon-go/tenon/internal/markdown"
	"github.com/tenon-go/tenon/internal/phrase"
	"github.com/tenon-go/tenon/tool/code"
	"github.com/tenon-go/tenon/tool/workspace"
)

// Checked is an answer that has been compared with the files. Each list is in the order of the text.
type Checked struct {
	// Text has "[unverified]" after each miss, and the full path in a citation that gave only its end.
	Text      string     `json:"text"`
	Citations []Citation `json:"citations"`
	// Quotes are the code blocks and quotations that the answer presents as the repository's.
	Quotes []Quote `json:"quotes,omitempty"`
	// Names are the identifiers in backticks that it presents as the repository's.
	Names []Name `json:"names,omitempty"`
	// Examples counts the code blocks that were taken for the answer's own, and so were not checked.
	Examples int `json:"examples,omitempty"`
}

const unverifiedMark = " [unverified]"

// Misses describes each citation, quotation and name that failed its check, in one line of Markdown.
func (c Checked) Misses() (misses []string) {
	for _, citation := range c.Citations {
		if !citation.Verified {
			place := citation.String()
			if citation.Path == "" {
				place = "line " + place[strings.LastIndexByte(place, ':')+1:]
			}
			misses = append(misses, place+": "+citation.Problem)
		}
	}
	for _, quote := range c.Quotes {
		if !quote.Verified {
			misses = append(misses, inBackticks(quote.Text)+": "+quote.Problem)
		}
	}
	for _, name := range c.Names {
		if !name.Verified {
			misses = append(misses, fmt.Sprintf("`%s`: %s", name.Name, name.Problem))
		}
	}
	return misses
}

// inBackticks returns the start of a text as inline code, which needs no escapes that a model might copy.
func inBackticks(text string) string {
	const shownBytes = 80
	return markdown.Code(clip.Line(text, shownBytes))
}

// closingLine says what was checked, and what was not.
func (c Checked) closingLine() string {
	var parts []string
	tally := func(what string, all, good int) {
		if all > 0 {
			parts = append(parts, fmt.Sprintf("%s: %d of %d.", what, good, all))
		}
	}
	if len(c.Citations) == 0 {
		parts = append(parts, "The answer cites no lines.")
	}
	tally("Citations verified", len(c.Citations), count(c.Citations, func(c Citation) bool { return c.Verified }))
	tally("Quotations found in their files", len(c.Quotes), count(c.Quotes, func(q Quote) bool { return q.Verified }))
	tally("Names found in the repository", len(c.Names), count(c.Names, func(n Name) bool { return n.Verified }))
	if c.Examples > 0 {
		return strings.Join(append(parts, "The reasoning and "+phrase.Count(c.Examples, "example block")+" were not checked."), " ")
	}
	return strings.Join(append(parts, "The reasoning was not checked."), " ")
}

func count[T any](items []T, counts func(T) bool) (n int) {
	for _, item := range items {
		if counts(item) {
			n++
		}
	}
	return n
}

// Check finds the citations in text, and verifies each against ws and the lines that were shown.
// [CheckAnswer] checks quotations and names too.
func Check(ws *workspace.Workspace, text string, shown []code.Span) Checked {
	c := newChecker(ws, text, shown)
	c.checkCitations(context.Background())
	return c.result()
}

// CheckAnswer verifies the citations, quotations and names in the answer to a question, as a [Session] does.
// It reads the whole workspace once if a name is in none of the files that were shown or cited.
func CheckAnswer(ctx context.Context, ws *workspace.Workspace, question, answer string, shown []code.Span) (Checked, error) {
	v, err := newChecker(ws, answer, shown).checkAll(ctx, question)
	return v.Checked, err
}

// A verdict is a checked answer, and the state of the files that it rests on.
type verdict struct {
	Checked
	State   workspace.State `json:"state"`
	restsOn []string
}

// checkSightings is CheckAnswer that counts only what was shown of a file as it is now.
func checkSightings(ctx context.Context, ws *workspace.Workspace, question, text string, seen []sighting) (verdict, error) {
	c := newChecker(ws, text, spansOf(seen))
	c.current = func(cited code.Span, f file) bool {
		var current []code.Span
		for _, s := range seen {
			if s.Path == cited.Path && s.current(ctx, f) {
				current = append(current, s.Span)
			}
		}
		return code.Covers(current, cited)
	}
	return c.checkAll(ctx, question)
}

type checker struct {
	*page
	ws    *workspace.Workspace
	shown []code.Span
	// current reports whether lines that were shown are still what the file holds.
	current func(code.Span, file) bool
	// paths are those of shown.
	paths   []string
	files   map[string]file
	remotes []string

	question string
	mentions []mention
	// quoted has the inline code that was checked as a quotation, and examples the answer's own code.
	quoted   map[extent]bool
	examples strings.Builder

	checked Checked
	edits   []edit
	restsOn map[string]bool
}

func newChecker(ws *workspace.Workspace, text string, shown []code.Span) *checker {
	c := &checker{
		page: parse(text), ws: ws, shown: shown, current: func(code.Span, file) bool { return true },
		files: map[string]file{}, quoted: map[extent]bool{}, restsOn: map[string]bool{}, checked: Checked{Citations: []Citation{}},
	}
	for _, span := range shown {
		if !slices.Contains(c.paths, span.Path) {
			c.paths = append(c.paths, span.Path)
		}
	}
	return c
}

func (c *checker) checkAll(ctx context.Context, question string) (verdict, error) {
	c.question = question
	c.checkCitations(ctx)
	for _, citation := range c.checked.Citations {
		if citation.Path != "" && citation.Path != workspace.Tree {
			c.restsOn[citation.Path] = true
		}
	}
	c.checkQuotes()
	err := c.checkNames(ctx)
	return verdict{Checked: c.result(), restsOn: slices.Sorted(maps.Keys(c.restsOn))}, err
}

func (c *checker) result() Checked {
	c.checked.Text = c.edited(c.edits)
	return c.checked
}

type file struct {
	workspace.Text
	hash  string
	lines []string
	err   error
}

func (c *checker) read(path string) file {
	f, ok := c.files[path]
	if !ok {
		text, err := c.ws.ReadText(path)
		f = file{text, text.Hash(), text.Lines(), err}
		c.files[path] = f
	}
	return f
}

// known returns the files that are mentioned in the answer or were shown, in that order.
func (c *checker) known() []string { return distinct(append(pathsOf(c.mentions), c.paths...)) }

func pathsOf(mentions []mention) (paths []string) {
	for _, m := range mentions {
		paths = append(paths, m.path)
	}
	return distinct(paths)
}

func distinct(paths []string) []string {
	seen := map[string]bool{"": true}
	return slices.DeleteFunc(paths, func(path string) bool {
		again := seen[path]
		seen[path] = true
		return again
	})
}
