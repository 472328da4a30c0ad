package project

import (
	"bytes"
	"encoding/xml"
	"errors"
	"io"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/tenon-go/tenon/internal/textfile"
)

// A mixture is a change to a file of which only some parts are tests or their configuration.
type mixture struct {
	// before and after are those parts alone.
	before, after []byte
	// code is the new file with the old parts, and tests the old file with the new parts.
	code, tests []byte
}

func isManifest(name string) bool {
	base := path.Base(name)
	return slices.Contains([]string{"package.json", "pyproject.toml", "Cargo.toml", "setup.cfg", "pom.xml", "gradle.properties"}, base) &&
		!strings.Contains(name, "testdata/") && !strings.Contains(name, "fixtures/") ||
		strings.HasSuffix(base, ".gradle") || strings.HasSuffix(base, ".gradle.kts")
}

// mixtureOf returns nil for a file that is all code.
func mixtureOf(f *changedFile, command *checkCommand) *mixture {
	var layoutOf func([]byte) layout
	switch base := path.Base(f.Path); {
	case path.Ext(base) == ".rs":
		layoutOf = rustLayout
	case !isManifest(f.Path):
		return nil
	case base == "package.json", path.Ext(base) == ".toml":
		return settingsMixture(f, command)
	case base == "setup.cfg":
		layoutOf = iniLayout
	case base == "pom.xml":
		layoutOf = mavenLayout
	default:
		layoutOf = gradleLayout
	}
	before, after := layoutOf(f.before), layoutOf(f.after)
	if len(before.parts)+len(after.parts) == 0 {
		return nil
	}
	return &mixture{before.joined(), after.joined(), withEndsOf(f.after, after.with(before)), withEndsOf(f.before, before.with(after))}
}

// withEndsOf gives text the line ends and the byte order mark of the file that it was made from.
func withEndsOf(original, text []byte) []byte {
	if bytes.Equal(textfile.CleanBytes(original), text) {
		return original
	}
	if bytes.Contains(original, []byte("\r\n")) {
		text = bytes.ReplaceAll(text, []byte("\n"), []byte("\r\n"))
	}
	if bytes.HasPrefix(original, []byte(textfile.BOM)) {
		text = append([]byte(textfile.BOM), text...)
	}
	return text
}

// A layout locates the parts of a file that concern tests.
type layout struct {
	text  []byte
	parts []filePart
	// ends has the place for a new part in each parent.
	ends map[string]int
}

type filePart struct {
	parent, key string
	start, end  int
	// doc is set for an example in a Rust doc comment.
	doc bool
}

func newLayout(content []byte) layout {
	text := textfile.CleanBytes(content)
	return layout{text: text, ends: map[string]int{"": len(text)}}
}

func (l *layout) add(parent, key string, start, end int) {
	for name, n := key, 2; l.find(parent, key) >= 0; n++ {
		key = name + strconv.Itoa(n)
	}
	l.parts = append(l.parts, filePart{parent: parent, key: key, start: start, end: end})
}

func (l layout) find(parent, key string) int {
	return slices.IndexFunc(l.parts, func(p filePart) bool { return p.parent == parent && p.key == key })
}

func (l layout) joined() (text []byte) {
	for _, p := range l.parts {
		part := bytes.TrimSpace(l.text[p.start:p.end])
		if p.doc {
			part = docTestAsFunction(p.key, part)
		}
		text = append(append(text, part...), '\n')
	}
	return text
}

func (l layout) rest() []byte { return l.with(layout{}) }

// with returns the file with the parts of another version in place of its own.
func (l layout) with(other layout) []byte {
	type splice struct {
		start, end int
		text       []byte
	}
	var splices []splice
	for _, p := range l.parts {
		s := splice{start: p.start, end: p.end}
		if i := other.find(p.parent, p.key); i >= 0 {
			s.text = other.text[other.parts[i].start:other.parts[i].end]
		}
		splices = append(splices, s)
	}
	for _, p := range other.parts {
		if l.find(p.parent, p.key) >= 0 {
			continue
		}
		at, ok := l.ends[p.parent]
		if !ok {
			return other.text // What held the part is gone, and it means nothing elsewhere.
		}
		part := other.text[p.start:p.end]
		if p.doc {
			part = docTestAsItem(part)
		}
		splices = append(splices, splice{at, at, slices.Concat([]byte("\n"), part, []byte("\n"))})
	}
	slices.SortStableFunc(splices, func(a, b splice) int { return a.start - b.start })
	var text []byte
	at := 0
	for _, s := range splices {
		text, at = append(append(text, l.text[at:max(at, s.start)]...), s.text...), max(at, s.end)
	}
	return append(text, l.text[at:]...)
}

var (
	rustTestAttribute = regexp.MustCompile(`#\[\s*((\w+::)*(test|rstest|test_case|bench)\b|cfg\(\s*(all\(([^()]*,)?\s*)?test\b)`)
	iniSection        = regexp.MustCompile(`(?m)^\[.*\]`)
	iniTestSection    = regexp.MustCompile(`test|tox|coverage|aliases`)
	mavenTestElement  = regexp.MustCompile(`^(skip\w*Tests?|skipITs|maven\.test\..*|surefire\..*|test|testFailureIgnore|testSourceDirectory|testResources|groups|excludedGroups|argLine|modules)$`)
	mavenTestPlugin   = regexp.MustCompile(`surefire|failsafe|<(skip|testExcludes|testIncludes)>`)
	gradleTestWord    = regexp.MustCompile(`\b[tT]ests?\b|[a-z]Test\b|\btesting\b|useJUnit|ignoreFailures|excludedTaskNames|\benabled\b|onlyIf`)
)

func rustLayout(content []byte) layout {
	l, s := newLayout(content), parseSource("lib.rs", content)
	var walk func(parent string, nodes []node)
	walk = func(parent string, nodes []node) {
		for _, item := range s.statements(nodes) {
			bare, last := undecorated(item), item[len(item)-1]
			key := textAt(bare, 0) + " " + textAt(bare, 1)
			switch {
			case key == "mod tests", key == "mod test", rustTestAttribute.Match(s.codeOf(item[:len(item)-len(bare)])):
				l.add(parent, key, item[0].start, last.end)
			case last.text == "{" && (textAt(bare, 0) == "mod" || textAt(bare, 0) == "impl"):
				name := parent + "/" + string(s.codeOf(bare[:len(bare)-1]))
				l.ends[name] = last.end - 1
				walk(name, last.inner)
			}
		}
	}
	walk("", s.tree)
	l.addDocTests(s)
	return l
}

func iniLayout(content []byte) layout {
	l := newLayout(content)
	headers := append(iniSection.FindAllIndex(l.text, -1), []int{len(l.text)})
	for i, header := range headers[:len(headers)-1] {
		if name := l.text[header[0]:header[1]]; iniTestSection.Match(name) {
			l.add("", string(name), header[0], headers[i+1][0])
		}
	}
	return l
}

func gradleLayout(content []byte) layout {
	l, s := newLayout(content), parseSource("build.kts", content)
	var walk func(parent string, nodes []node)
	walk = func(parent string, nodes []node) {
		for _, statement := range s.statements(nodes) {
			head, last := statement[0].text, statement[len(statement)-1]
			switch {
			case head == "dependencies", head == "plugins":
			case last.text == "{" && slices.Contains([]string{"subprojects", "allprojects", "android", "kotlin"}, head):
				l.ends[parent+"/"+head] = last.end - 1
				walk(parent+"/"+head, last.inner)
			case gradleTestWord.Match(s.text[statement[0].start:last.end]):
				l.add(parent, head, statement[0].start, last.end)
			}
		}
	}
	walk("", s.tree)
	return l
}

func mavenLayout(content []byte) layout {
	l := newLayout(content)
	decoder := xml.NewDecoder(bytes.NewReader(l.text))
	decoder.Strict = false
	decoder.CharsetReader = func(_ string, r io.Reader) (io.Reader, error) { return r, nil } // Only offsets matter.
	var names []string
	var starts []int
	for {
		at := int(decoder.InputOffset())
		token, err := decoder.Token()
		if errors.Is(err, io.EOF) {
			return l
		} else if err != nil {
			l.parts = []filePart{{end: len(l.text)}}
			return l
		}
		switch token := token.(type) {
		case xml.StartElement:
			names, starts = append(names, token.Name.Local), append(starts, at)
		case xml.EndElement:
			start, end, name := starts[len(starts)-1], int(decoder.InputOffset()), token.Name.Local
			l.ends[strings.Join(names, "/")] = at
			names, starts = names[:len(names)-1], starts[:len(starts)-1]
			if mavenTestElement.MatchString(name) || name == "plugin" && mavenTestPlugin.Match(l.text[start:end]) {
				l.parts = slices.DeleteFunc(l.parts, func(p filePart) bool { return p.start >= start })
				l.add(strings.Join(names, "/"), name, start, end)
			}
		}
	}
}
