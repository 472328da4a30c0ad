package explain

import (
	"embed"
	"path"
	"regexp"
	"slices"
	"strings"
	"unicode"
)

// standardLists has a file for each language. A word that ends in a dot is a package or a class, all of whose
// members count as standard. Any other word is a name that is used on its own.
//
//go:embed standard/*.txt
var standardLists embed.FS

// languageOf has the list for each extension that is not its name.
var languageOf = map[string]string{
	"pyi": "py", "ts": "js", "tsx": "js", "jsx": "js", "mjs": "js", "cjs": "js", "mts": "js", "vue": "js", "svelte": "js",
	"kt": "java", "scala": "java", "groovy": "java", "h": "c", "cc": "c", "cpp": "c", "hpp": "c",
}

// standard is the names of some standard libraries.
type standard map[string]bool

var typeDefinition = regexp.MustCompile(`(?m)^(?:\w+ ){0,3}(?:type|class|struct|enum|trait|interface) (\w+)`)

// standardNames returns those for the languages of the known files. A type that one of them defines is the
// repository's own, and so is a package that is called like one of them or its folder.
func (c *checker) standardNames() standard {
	files := c.known()
	names, read := standard{}, map[string]bool{}
	for _, file := range files {
		language := strings.TrimPrefix(path.Ext(file), ".")
		if other, ok := languageOf[language]; ok {
			language = other
		}
		if !read[language] {
			read[language] = true
			list, _ := standardLists.ReadFile("standard/" + language + ".txt") // Most extensions have none.
			for name := range strings.FieldsSeq(string(list)) {
				names[name], names[strings.TrimSuffix(name, ".")] = true, true
			}
		}
	}
	for _, file := range files {
		if path.Ext(file) != ".go" { // A Go file is no package.
			delete(names, strings.TrimSuffix(path.Base(file), path.Ext(file))+".")
		}
		delete(names, path.Base(path.Dir(file))+".")
		for _, defined := range typeDefinition.FindAllStringSubmatch(c.read(file).Content, -1) {
			delete(names, defined[1])
			delete(names, defined[1]+".")
		}
	}
	return names
}

// isStandardFile reports whether a path is in a package of the standard library, and its sentence says so.
func (c *checker) isStandardFile(ref reference, file string) bool {
	if sentence := c.sentence(ref.at); !saysStandard.MatchString(c.masked[sentence.start:sentence.end]) {
		return false
	}
	top, _, _ := strings.Cut(file, "/")
	if slices.ContainsFunc(c.paths, func(known string) bool { return strings.HasPrefix(known, top+"/") }) {
		return false
	}
	names := c.standardNames()
	return names[path.Base(path.Dir(file))+"."] || path.Ext(file) == ".py" && names[strings.TrimSuffix(file, "py")]
}

// has reports whether one part of a qualified name is the standard library's.
func (s standard) has(parts []string, part string) bool {
	at := slices.Index(parts, part)
	if at > 0 && s[parts[0]+"."] {
		return true
	}
	// Mux.Flush claims a method of Mux, whatever else has one of that name.
	ofOwnType := at > 0 && unicode.IsUpper([]rune(parts[at-1])[0]) && !s[parts[at-1]]
	return s[part] && !ofOwnType
}
