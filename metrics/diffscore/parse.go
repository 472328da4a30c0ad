package diffscore

import (
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"strings"
)

// MaxBytes is the largest diff that [Parse] takes.
const MaxBytes = 64 << 20

// ErrMalformed is behind every error of [Parse]. A fault in a hunk or a header names its line.
var ErrMalformed = errors.New("malformed diff")

// Diff is the added and removed lines of a unified diff. The zero value changes nothing.
type Diff struct{ sections []section }

// A section is what a diff says of one file. A path is empty on the side where the file does not exist.
type section struct {
	oldPath, newPath string
	removed, added   []string
}

var (
	crlf       = regexp.MustCompile(`\r+\n`)
	hunkHeader = regexp.MustCompile(`^@@ -\d+(?:,(\d{1,9}))? \+\d+(?:,(\d{1,9}))? @@`)
	coloured   = regexp.MustCompile(`^(?:\x1b\[[\d;]*m)+(?:diff|---|@@) `)
	// gitPrefix is a/ and b/, and those of diff.mnemonicPrefix.
	gitPrefix = regexp.MustCompile(`^[abciow12]/`)
)

// Parse reads a unified diff, as git or diff -u writes it. CRLF and CR are read as LF. Text around the
// diff, such as a commit message, is passed over, and so are binary files and a second section for the
// same old path. An empty text is a diff that changes nothing.
//
// Git does not end a line at a CR inside a file. Where the hunks add up only that way, such a CR stays in
// its line's text.
func Parse(text string) (Diff, error) {
	if len(text) > MaxBytes {
		return Diff{}, fmt.Errorf("%w: it is larger than %d MiB", ErrMalformed, MaxBytes>>20)
	}
	text = strings.TrimPrefix(text, "\ufeff")
	if strings.Contains(text, "\r") {
		text = crlf.ReplaceAllLiteralString(text, "\n")
	}
	diff, err := parse(strings.ReplaceAll(text, "\r", "\n"))
	if err != nil && strings.Contains(text, "\r") {
		if kept, err := parse(text); err == nil && len(kept.sections) > 0 {
			return kept, nil
		}
	}
	return diff, err
}

func parse(text string) (Diff, error) {
	p := parser{rest: text, seen: map[[2]string]bool{}}
	p.next()
	for !p.done {
		if err := p.step(); err != nil {
			return Diff{}, fmt.Errorf("%w: %w", ErrMalformed, err)
		}
	}
	if p.sawFile || strings.TrimSpace(text) == "" {
		return p.diff, nil
	}
	return Diff{}, fmt.Errorf("%w: it holds no unified diff; write one with git diff or diff -u", ErrMalformed)
}

// Parsers made for applying patches pass over lines beyond a hunk's count, and take a folder off paths
// that have no a/ or b/. Either would change a score silently, so this package has its own.
type parser struct {
	line, rest string
	number     int
	done       bool

	git     gitHeader
	sawFile bool
	seen    map[[2]string]bool
	diff    Diff
}

// gitHeader is what stands between "diff --git" and "---".
type gitHeader struct{ names, from, to string }

func (p *parser) next() {
	p.done = p.rest == ""
	p.line, p.rest, _ = strings.Cut(p.rest, "\n")
	p.number++
}

func (p *parser) atFileHeader() bool {
	return strings.HasPrefix(p.line, "--- ") && strings.HasPrefix(p.rest, "+++ ")
}

func (p *parser) atBinaryNote() bool {
	return p.line == "GIT binary patch" || strings.HasPrefix(p.line, "Binary ") && strings.HasSuffix(p.line, " differ")
}

func (p *parser) step() error {
	key, value, _ := strings.Cut(p.line, " ")
	side, path, _ := strings.Cut(value, " ")
	moved := key == "rename" || key == "copy"
	switch {
	case p.atFileHeader():
		return p.section()
	case coloured.MatchString(p.line):
		return fmt.Errorf("line %d: it has colour codes; write it with --no-color", p.number)
	case key == "diff" && side == "--git":
		p.git, p.sawFile = gitHeader{names: path}, true
	case moved && side == "from":
		p.git.from = unquote(path)
	case moved && side == "to":
		p.git.to = unquote(path)
	case p.atBinaryNote():
		p.git, p.sawFile = gitHeader{}, true
	case key == "@@" && strings.HasPrefix(value, "-"):
		return fmt.Errorf("line %d: a hunk has no --- and +++ lines before it", p.number)
	}
	p.next()
	return nil
}

func (p *parser) section() error {
	oldName := p.line[len("--- "):]
	p.next()
	var file section
	file.oldPath, file.newPath = p.git.paths(oldName, p.line[len("+++ "):])
	p.git, p.sawFile = gitHeader{}, true
	p.next()
	// JGit, and so OpenRewrite, writes --- and +++ for a binary or an empty file too.
	empty := (file.oldPath == "" || file.newPath == "") && (p.line == "" || strings.HasPrefix(p.line, "diff "))
	if p.atBinaryNote() || empty && !strings.HasPrefix(p.rest, "@@") {
		return nil
	}
	for first := true; first || strings.HasPrefix(p.line, "@@"); first = false {
		if err := p.hunk(&file); err != nil {
			return err
		}
	}
	key := [2]string{file.oldPath}
	if file.oldPath == "" { // All new files have the same old path.
		key[1] = file.newPath
	}
	if !p.seen[key] {
		p.seen[key] = true
		p.diff.sections = append(p.diff.sections, file)
	}
	return nil
}

func (p *parser) hunk(file *section) error {
	header := hunkHeader.FindStringSubmatch(p.line)
	if header == nil {
		return fmt.Errorf("line %d: want a hunk header such as \"@@ -1,2 +1,3 @@\", found %.60q", p.number, p.line)
	}
	start, before, after := p.number, count(header[1]), count(header[2])
	for p.next(); before > 0 || after > 0; p.next() {
		switch {
		case p.done:
			return fmt.Errorf("line %d: the hunk ends %d old and %d new lines before its header says", start, before, after)
		case p.line == "" || p.line[0] == ' ': // Editors strip the space of a blank line.
			before, after = before-1, after-1
		case p.line[0] == '-':
			before, file.removed = before-1, append(file.removed, p.line[1:])
		case p.line[0] == '+':
			after, file.added = after-1, append(file.added, p.line[1:])
		case p.line[0] != '\\':
			return fmt.Errorf("line %d: the hunk of line %d is not complete, and %.60q starts with none of \" \", \"+\" and \"-\"", p.number, start, p.line)
		}
		if before < 0 || after < 0 {
			return p.overlong(start)
		}
	}
	for !p.done && (strings.TrimSpace(p.line) == "" || p.line[0] == '\\') {
		p.next()
	}
	signature := strings.TrimSpace(p.line) == "--" // git format-patch ends with one.
	if !p.done && strings.ContainsRune(" +-", rune(p.line[0])) && !signature && !p.atFileHeader() {
		return p.overlong(start)
	}
	return nil
}

func (p *parser) overlong(start int) error {
	return fmt.Errorf("line %d: the hunk of line %d has more lines than its header says", p.number, start)
}

func count(digits string) int {
	if digits == "" {
		return 1
	}
	n, _ := strconv.Atoi(digits) // The pattern admits only what fits.
	return n
}

// paths returns what the names after --- and +++ stand for.
func (h gitHeader) paths(oldName, newName string) (oldPath, newPath string) {
	if h.names != "" && h.from != "" && h.to != "" {
		return h.from, h.to
	}
	oldName, _, _ = strings.Cut(oldName, "\t") // A time may follow.
	newName, _, _ = strings.Cut(newName, "\t")
	oldPath, newPath = unquote(oldName), unquote(newName)
	prefixed := (oldPath == "" || strings.HasPrefix(oldPath, "a/")) && (newPath == "" || strings.HasPrefix(newPath, "b/"))
	if h.names != "" {
		prefixed = h.names != oldName+" "+oldName && h.names != newName+" "+newName
	}
	if prefixed {
		oldPath, newPath = gitPrefix.ReplaceAllLiteralString(oldPath, ""), gitPrefix.ReplaceAllLiteralString(newPath, "")
	}
	return strings.TrimPrefix(oldPath, "./"), strings.TrimPrefix(newPath, "./")
}

func unquote(name string) string {
	if name == "/dev/null" {
		return ""
	}
	if plain, err := strconv.Unquote(name); err == nil && name[0] == '"' {
		return plain
	}
	return name
}
