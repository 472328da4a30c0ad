package project

import (
	"maps"
	"path"
	"slices"
	"strings"
)

// importsOf returns the names that a statement imports, each with where it comes from, or nil if it is
// no import. One that binds no name of its own, such as a wildcard, is under "*" and its source.
func (s *sourceFile) importsOf(statement []node) map[string]string {
	bound := map[string]string{}
	statement = withoutSemicolon(statement)
	index := func(text string) int { return slices.IndexFunc(statement, func(n node) bool { return n.text == text }) }
	switch head := textAt(statement, 0); {
	case head == "import" && s.language == langGo:
		specs := [][]node{statement[1:]}
		if textAt(statement, 1) == "(" {
			specs = s.statements(statement[1].inner)
		}
		for _, spec := range specs {
			source := strings.Trim(textAt(spec, len(spec)-1), "\"`")
			name := path.Base(source)
			if len(spec) > 1 {
				name = spec[0].text
			}
			if name == "_" || name == "." {
				name = "*" + source
			}
			bound[name] = source
		}
	case head == "import" && s.language == langScript && statement[len(statement)-1].literal:
		source := strings.Trim(statement[len(statement)-1].text, `"'`)
		if from := index("from"); from > 0 {
			bindImports(bound, source+" ", statement[1:from])
		} else {
			bound["*"+source] = source
		}
	case head == "from" && s.language == langPython && index("import") > 0:
		bindImports(bound, string(s.codeOf(statement[1:index("import")]))+" ", statement[index("import")+1:])
	case head == "import" && s.language == langPython:
		for _, element := range elements(statement[1:]) {
			if source := string(s.codeOf(element)); textAt(element, len(element)-2) == "as" {
				bindImports(bound, "", element)
			} else {
				bound[source] = source
			}
		}
	case head == "import" && s.language != langScript, head == "use" && s.language == langRust:
		bindImports(bound, "", statement[1:])
	case head == "const" && textAt(statement, 3) == "require" && len(statement) == 5 && len(statement[4].inner) == 1:
		bindImports(bound, strings.Trim(statement[4].inner[0].text, `"'`)+" ", statement[1:2])
	default:
		return nil
	}
	return bound
}

func bindImports(bound map[string]string, prefix string, list []node) {
	for _, element := range elements(list) {
		source, name := prefix, ""
		for i, n := range element {
			switch {
			case n.isGroup():
				bindImports(bound, source, n.inner)
				name = ""
			case textAt(element, i-1) == "as":
				name = n.text
			case n.text != "as" && n.text != "type":
				source, name = source+n.text+" ", n.text
			}
		}
		if name == "*" {
			name += source
		}
		if name != "" {
			bound[name] += source
		}
	}
}

// withoutImports separates a block's imports from its other statements.
func (s *sourceFile) withoutImports(nodes []node) (statements [][]node, imports map[string]string) {
	imports = map[string]string{}
	for _, statement := range s.statements(nodes) {
		bound := s.importsOf(statement)
		if bound == nil {
			statements = append(statements, statement)
		}
		for name, source := range bound {
			imports[name] += source
		}
	}
	return statements, imports
}

// sameImports reports whether every name that the earlier tests use still means what it did.
func (c *comparison) sameImports(before, after map[string]string) bool {
	before, after = maps.Clone(before), maps.Clone(after)
	for name, source := range before {
		if after[name] == source {
			delete(before, name)
			delete(after, name)
		}
	}
	for name, source := range after {
		kept := false
		for oldName, oldSource := range before {
			sameName := oldName == name || slices.Contains(c.renamed[oldName], name)
			if c.respelled(oldName+" "+oldSource, name+" "+source) || sameName && c.movedTo(oldName, source) {
				kept, c.followed = true, true
				delete(before, oldName)
			}
		}
		_, rebound := before[name]
		switch {
		case kept:
		case c.movedTo(name, source):
			c.followed = true
		case rebound, c.oldNames[name], strings.HasPrefix(name, "*"), runnerName.MatchString(name):
			return false
		}
	}
	for name := range before {
		if strings.HasPrefix(name, "*") || c.newNames[name] && len(c.renamed[name]) == 0 && len(c.moved[name]) == 0 {
			return false
		}
	}
	return true
}

func withoutSemicolon(statement []node) []node {
	if textAt(statement, len(statement)-1) == ";" {
		return statement[:len(statement)-1]
	}
	return statement
}
