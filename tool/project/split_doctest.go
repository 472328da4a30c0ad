package project

import (
	"bytes"
	"regexp"
	"slices"
	"strconv"
)

var (
	docExample   = regexp.MustCompile("(?m)^[ \t]*//[/!][ \t]*```(.*)\n(?:[ \t]*//[/!].*\n)*?[ \t]*//[/!][ \t]*```[ \t]*$")
	docMarker    = regexp.MustCompile(`(?m)^[ \t]*//[/!]`)
	hiddenLine   = regexp.MustCompile(`(?m)^[ \t]*#( |$)`)
	runningFence = regexp.MustCompile(`^(\s|,|rust|should_panic|compile_fail|no_run|edition\d+)*$`)
	itemName     = regexp.MustCompile(`\b(?:fn|struct|enum|trait|type|mod|const|static|impl|macro_rules!)\s*(\w*)`)
)

// addDocTests adds the examples in Rust's doc comments, which cargo runs as tests.
func (l *layout) addDocTests(s *sourceFile) {
	for _, m := range docExample.FindAllSubmatchIndex(l.text, -1) {
		inTests := slices.ContainsFunc(l.parts, func(p filePart) bool { return p.start <= m[0] && m[0] < p.end })
		if inTests || !runningFence.Match(l.text[m[2]:m[3]]) {
			continue
		}
		key := "doc_"
		if item := itemName.FindSubmatch(s.code[m[1]:]); item != nil && !bytes.Contains(l.text[m[0]:m[2]], []byte("//!")) {
			key += string(item[1])
		}
		l.add("", key, m[0], m[1])
		l.parts[len(l.parts)-1].doc = true
	}
}

// docTestAsFunction lets an example be compared like any other test.
func docTestAsFunction(name string, example []byte) []byte {
	fence, body, _ := bytes.Cut(docMarker.ReplaceAll(example, nil), []byte("\n"))
	body = hiddenLine.ReplaceAll(bytes.TrimSuffix(bytes.TrimSpace(body), []byte("```")), nil)
	return slices.Concat([]byte("#[test("+strconv.Quote(string(bytes.TrimSpace(fence)))+")]\nfn "+name+"() {\n"), body, []byte("\n}"))
}

// docTestAsItem gives an example something to document, so that it can stand at the end of a file.
func docTestAsItem(example []byte) []byte {
	return append(docMarker.ReplaceAll(example, []byte("///")), "\nconst _: () = ();"...)
}
