package explain

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"regexp"
	"slices"
	"strings"

	"github.com/tenon-go/tenon/provider"
	"github.com/tenon-go/tenon/tool/code"
)

// Citation is a range of lines that an answer refers to.
type Citation struct {
	code.Span
	// Verified says that the lines exist, and were shown to the model as they are now.
	Verified bool `json:"verified"`
	// Problem says why they are not.
	Problem string `json:"problem,omitempty"`
}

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

// A mention is a file that an answer names or cites.
type mention struct {
	extent
	path string
	// ranges are the lines that are cited, if any.
	ranges [][2]int
}

func linesOf(mentions []mention) (spans []code.Span) {
	for _, m := range mentions {
		for _, lines := range m.ranges {
			spans = append(spans, code.Span{Path: m.path, Start: lines[0], End: lines[1]})
		}
	}
	return spans
}

// fileName finds what may be a file that is named without lines.
var fileName = regexp.MustCompile(`[\pL\d_./@+-]*[\pL\d_]\.[A-Za-z]\w*`)

// checkCitations verifies and marks the citations, and notes which files are mentioned where.
func (c *checker) checkCitations(ctx context.Context) {
	var pathless []reference
	type cited struct {
		reference
		path, problem string
	}
	var all []cited
	for ref := range c.references() {
		var problem string
		written, path, ok := c.pathOf(ref)
		if link := hostedFile.FindStringSubmatch(ref.before); link != nil && !ref.inCode {
			written, ok = link[0], true
			path, problem = c.hostedPath(ctx, link[1], link[2])
		} else if ok && written != path {
			c.edits = append(c.edits, edit{extent{ref.at - len(written), ref.at}, path})
		}
		if ok {
			all = append(all, cited{ref, path, problem})
			c.mentions = append(c.mentions, mention{extent{ref.at - len(written), ref.end}, path, ref.ranges})
		} else if ref.alone {
			pathless = append(pathless, ref)
		}
	}
	c.noteNamedFiles()
	var implied []mention
	for _, ref := range pathless {
		found := cited{reference: ref, path: c.impliedPath(ref)}
		if found.path == "" {
			found.problem = "no file is named for these lines"
		}
		all, implied = append(all, found), append(implied, mention{extent{ref.at, ref.end}, found.path, ref.ranges})
	}
	c.addMentions(implied)
	slices.SortFunc(all, func(a, b cited) int { return a.at - b.at })

	listed := map[Citation]bool{}
	for _, ref := range all {
		for _, lines := range ref.ranges {
			citation := Citation{Span: code.Span{Path: ref.path, Start: lines[0], End: lines[1]}, Problem: ref.problem}
			if ref.problem == "" {
				citation = c.verify(citation.Span)
			}
			if !listed[citation] {
				listed[citation], c.checked.Citations = true, append(c.checked.Citations, citation)
			}
			if !citation.Verified {
				c.edits = append(c.edits, c.mark(ref.end, unverifiedMark))
			}
		}
	}
}

func (c *checker) addMentions(more []mention) {
	c.mentions = append(c.mentions, more...)
	slices.SortStableFunc(c.mentions, func(a, b mention) int { return a.start - b.start })
}

// mentionsIn returns the mentions that overlap e.
func (c *checker) mentionsIn(e extent) []mention {
	first, _ := slices.BinarySearchFunc(c.mentions, e.start, func(m mention, at int) int { return m.start - at })
	if first > 0 && c.mentions[first-1].end > e.start {
		first--
	}
	last, _ := slices.BinarySearchFunc(c.mentions, e.end, func(m mention, at int) int { return m.start - at })
	return c.mentions[first:max(first, last)]
}

func (c *checker) noteNamedFiles() {
	var named []mention
	for _, match := range fileName.FindAllStringIndex(c.text, -1) {
		e := extent{match[0], match[1]}
		if len(c.mentionsIn(e)) > 0 || find(c.blocks, e.start) >= 0 {
			continue
		}
		if paths := c.filesCalled(c.at(e)); len(paths) == 1 {
			named = append(named, mention{extent: e, path: paths[0]})
		}
	}
	c.addMentions(named)
}

// impliedPath returns the file that was mentioned last before ref, or else the next in its sentence.
func (c *checker) impliedPath(ref reference) string {
	if earlier := c.mentionsIn(extent{0, ref.at}); len(earlier) > 0 {
		return earlier[len(earlier)-1].path
	}
	if later := c.mentionsIn(c.sentence(ref.end - 1)); len(later) > 0 {
		return later[0].path
	}
	return ""
}

// filesCalled returns the file that has this path, or else those that were shown whose paths end so.
func (c *checker) filesCalled(name string) []string {
	if f := c.read(strings.ReplaceAll(name, `\`, "/")); f.err == nil {
		return []string{f.Path}
	}
	return slices.DeleteFunc(slices.Clone(c.paths), func(known string) bool { return !strings.HasSuffix("/"+known, "/"+strings.TrimPrefix(name, "/")) })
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
	endings := c.filesCalled(word)
	if len(endings) == 1 {
		return word, endings[0], true
	}
	return word, word, len(endings) > 1 || c.invented(ref, word)
}

// invented reports whether a word that names no file was meant as one.
func (c *checker) invented(ref reference, word string) bool {
	return !ref.inCode && looksLikeFile(word) && (!ref.inProse || strings.Contains(word, "/") || c.sameKind(word)) && !c.isStandardFile(ref, word)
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
