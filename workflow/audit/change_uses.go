package audit

import (
	"cmp"
	"context"
	"fmt"
	"io/fs"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/tenon-go/tenon/internal/clip"
	"github.com/tenon-go/tenon/internal/testfile"
	"github.com/tenon-go/tenon/tool/code"
	"github.com/tenon-go/tenon/tool/outline"
)

// The bounds on the code that is shown because it uses what changed.
const (
	maxUsedNames    = 40
	maxUseMatches   = 2000
	maxCallersShown = 5
	maxTestsShown   = 6
	maxCalleeLines  = 30
)

// A changedName is a definition that changed lines are in, or were in.
type changedName struct {
	name, parent, file string
	exported           bool
}

// reaches reports whether a file could mean this definition by its name. A plain word such as "read" has
// too many namesakes, so the file must name the type too.
func (n changedName) reaches(file, text string) bool {
	plain := strings.ToLower(n.name[1:]) == n.name[1:] && !strings.Contains(strings.Trim(n.name, "_"), "_")
	switch {
	case file == n.file:
		return true
	case outline.Language(file) == "Go" && path.Dir(file) == path.Dir(n.file):
		return true
	case n.parent != "" && (plain || !n.exported):
		return strings.Contains(text, n.parent)
	}
	return true
}

func (f *Flow) changedNames(l listing, spans []code.Span) (names []changedName) {
	if testfile.Marked(l.file.Path) {
		return nil
	}
	old, _ := f.change.before.ReadText(l.file.OldPath)
	oldDefinitions := outline.Of(l.file.OldPath, []byte(old.Content))
	for _, span := range spans {
		for _, r := range l.in(span) {
			definitions, line := l.definitions, r.number
			if line < 0 {
				definitions, line = oldDefinitions, -line
			}
			def, ok := definitions.Enclosing(line)
			if strings.HasPrefix(def.Name, "__") || among("constructor initialize new", def.Name) { // It is called without its name.
				def.Name, def.Parent = def.Parent, ""
			}
			// A class is not changed for its users by each line in it.
			holds := def.Kind == outline.Class || def.Kind == outline.Module || def.Kind == outline.Impl || def.Kind == outline.Contract
			n := changedName{def.Name, def.Parent, l.file.Path, def.Exported}
			if ok && r.changed() && !blank(r.text) && len(def.Name) > 1 && (!holds || line == def.Line) && !slices.Contains(names, n) {
				names = append(names, n)
			}
		}
	}
	return names
}

// A use is a line of code that names something which changed.
type use struct {
	name, file string
	line       int
	test       bool
	within     outline.Definition
	// around has the numbered lines on either side too.
	around string
}

// usesOf shows the callers and lists the tests of names, outside the lines that are shown, in about most bytes.
func (f *Flow) usesOf(ctx context.Context, changed []changedName, shown part, most int) (string, error) {
	var names []string
	for _, n := range changed {
		names = append(names, n.name)
	}
	slices.Sort(names)
	names = slices.Compact(names)
	var leftOut []string
	if len(names) > maxUsedNames {
		names, leftOut = names[:maxUsedNames], slices.Clone(names[maxUsedNames:])
	}
	uses, whole, err := f.findUses(ctx, names, changed, shown)
	if err != nil {
		return "", err
	}
	var callers, tests []string
	counts := map[use]int{}
	for _, u := range uses {
		kind, limit, list := use{name: u.name, test: u.test}, maxCallersShown, &callers
		entry := strings.TrimSuffix(u.file+", in "+u.within.Qualified(), ", in ") + ":\n" + u.around
		if u.test {
			limit, list = maxTestsShown, &tests
			entry = fmt.Sprintf("%s:%d %s uses %s\n", u.file, cmp.Or(u.within.Line, u.line), u.within.Qualified(), u.name)
		}
		switch {
		case slices.Contains(*list, entry):
		case counts[kind] == limit || len(entry) > most:
			leftOut = append(leftOut, u.name)
		default:
			*list, most = append(*list, entry), most-len(entry)
			counts[kind]++
		}
	}
	var text string
	if callers != nil {
		text += "\nCode that names what changed, matched by name only:\n<uses>\n" + strings.Join(callers, "") + "</uses>\n"
	}
	if tests != nil {
		text += "<tests>\n" + strings.Join(tests, "") + "</tests>\n"
	}
	if !whole {
		leftOut = append(leftOut, names...)
	}
	if slices.Sort(leftOut); leftOut != nil {
		text += "[find_symbol may show more uses of: " + clip.Short(strings.Join(slices.Compact(leftOut), ", "), 400) + "]\n"
	}
	return text, nil
}

// findUses returns those in the shown files and their folders first. whole is false if there were too many to look at.
func (f *Flow) findUses(ctx context.Context, names []string, changed []changedName, shown part) (uses []use, whole bool, err error) {
	if len(names) == 0 {
		return nil, true, nil
	}
	quoted := make([]string, len(names))
	for i, name := range names {
		quoted[i] = regexp.QuoteMeta(name)
	}
	pattern := regexp.MustCompile(`\b(` + strings.Join(quoted, "|") + `)\b`)
	var files []string
	matches, count := map[string][]int{}, 0
	_, err = code.Grep(ctx, f.ws, code.GrepQuery{Pattern: pattern.String()}, func(m code.Match) error {
		if outline.Language(m.Path) == "" || dependencyFolder(m.Path) != "" || code.Covers(shown, code.Span{Path: m.Path, Start: m.Line, End: m.Line}) {
			return nil
		}
		if matches[m.Path] == nil {
			files = append(files, m.Path)
		}
		matches[m.Path] = append(matches[m.Path], m.Line)
		if count++; count == maxUseMatches {
			return fs.SkipAll
		}
		return nil
	})
	distance := func(file string) (least int) {
		least = 2
		for _, span := range shown {
			if span.Path == file {
				return 0
			} else if path.Dir(span.Path) == path.Dir(file) {
				least = 1
			}
		}
		return least
	}
	slices.SortStableFunc(files, func(a, b string) int { return distance(a) - distance(b) })
	for _, file := range files {
		uses = append(uses, f.usesIn(file, matches[file], pattern, changed)...)
	}
	return uses, count < maxUseMatches, err
}

var importLine = regexp.MustCompile(`^\s*(import|from|use|using)\s`)

func (f *Flow) usesIn(file string, numbers []int, pattern *regexp.Regexp, changed []changedName) (uses []use) {
	text, _ := f.ws.ReadText(file) // If it has just gone, it has no lines.
	lines, definitions := text.Lines(), outline.Of(file, []byte(text.Content))
	bare := strings.Split(string(outline.Blank(file, []byte(text.Content))), "\n")
	covered := 0
	for _, number := range numbers {
		if number > min(len(lines), len(bare)) || number <= covered {
			continue
		}
		u := use{name: pattern.FindString(bare[number-1]), file: file, line: number, test: testfile.Marked(file)}
		u.within, _ = definitions.Enclosing(number)
		meant := slices.ContainsFunc(changed, func(n changedName) bool { return n.name == u.name && n.reaches(file, text.Content) })
		if !meant || u.within.Name == u.name && u.within.Line == number || u.within.Name == "" && importLine.MatchString(lines[number-1]) {
			continue
		}
		from := max(covered+1, number-2)
		covered = min(len(lines), number+4)
		for n := from; n <= covered; n++ {
			u.around += row{number: n, text: clip.Short(lines[n-1], maxContextLineBytes)}.String()
		}
		uses = append(uses, u)
	}
	return uses
}

// calledName leaves out the methods of other objects. A receiver in Go has a letter or two.
var calledName = regexp.MustCompile(`(?:^|[^\w.]|\b(?:self|this|cls|[a-z]{1,2})\.)(\w+)\(`)

// calledBy shows the short functions of the same file that changed lines call, while they fit in most bytes.
func (l listing) calledBy(spans []code.Span, most int) string {
	called := map[string]bool{}
	for _, span := range spans {
		for _, r := range l.in(span) {
			for _, m := range calledName.FindAllStringSubmatch(strings.ReplaceAll(r.text, "(", "( "), -1) {
				called[m[1]] = called[m[1]] || r.changed()
			}
		}
	}
	var text string
	for _, def := range l.definitions.Definitions {
		own := l.span(def.Start, def.End)
		if !called[def.Name] || !def.Kind.Callable() || def.End-def.Start >= maxCalleeLines || testfile.Marked(own.Path) ||
			slices.ContainsFunc(spans, func(span code.Span) bool { return overlap(span, own) }) {
			continue
		}
		entry := own.Path + ":\n"
		for _, r := range l.in(own) {
			entry += r.String()
		}
		if len(text)+len(entry) <= most {
			text += entry
		}
	}
	return text
}
