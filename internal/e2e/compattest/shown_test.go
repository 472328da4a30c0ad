package compattest

import (
	"io/fs"
	"path"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

var (
	codeInMarkdown = regexp.MustCompile("(?s)```.*?```|`[^`]+`")
	qualifiedName  = regexp.MustCompile(`\b(\w+)\.([A-Z]\w*)`)
	memberName     = regexp.MustCompile(`\.([A-Z]\w*)|\b([A-Z]\w*):|\) ([A-Z]\w*)\(`)
	anyWord        = regexp.MustCompile(`\w+`)
	// featureLine gives the package, the type of a member, the name and the rest.
	featureLine = regexp.MustCompile(`^(\S+): (?:field (\w+)\.|method \(\*?(\w+)[^)]*\) |\w+ )(\w+)(.*)$`)
	typeName    = regexp.MustCompile(`(?:([\w/.]+)\.)?\b([A-Z]\w*)`)
	keyOrValue  = regexp.MustCompile(`(?:json:|toml:|= ")(\w+)`)
)

// A source is what one page or example program shows.
type source struct {
	// qualified has names such as "runs.Do", and members the fields and methods that are used.
	qualified, members map[string]bool
	// words are those in a page's code spans, and packages those that the page names.
	words, packages map[string]bool
}

func sourceOf(name, text string) source {
	s := source{map[string]bool{}, map[string]bool{}, map[string]bool{}, map[string]bool{}}
	if path.Ext(name) == ".md" {
		text = strings.Join(codeInMarkdown.FindAllString(text, -1), "\n")
		for _, word := range anyWord.FindAllString(text, -1) {
			s.words[word] = true
		}
		for _, match := range regexp.MustCompile("/(\\w+)[`\"]").FindAllStringSubmatch(text, -1) {
			s.packages[match[1]] = true
		}
	}
	for _, match := range qualifiedName.FindAllStringSubmatch(text, -1) {
		s.qualified[match[0]], s.packages[match[1]] = true, true
	}
	for _, match := range memberName.FindAllStringSubmatch(text, -1) {
		s.members[match[1]+match[2]+match[3]] = true
	}
	return s
}

// sourcesIn reads the README, the manual, the example programs and each package's Examples.
func sourcesIn(t *testing.T, tree fs.FS) (sources []source) {
	shows := regexp.MustCompile(`^README\.md$|^docs/.*\.md$|(^|/)example\w*_test\.go$`)
	require.NoError(t, fs.WalkDir(tree, ".", func(name string, _ fs.DirEntry, err error) error {
		program := strings.HasPrefix(name, "examples/") && path.Ext(name) == ".go" && !strings.HasSuffix(name, "_test.go")
		if err != nil || !program && !shows.MatchString(name) {
			return err
		}
		text, err := fs.ReadFile(tree, name)
		sources = append(sources, sourceOf(name, string(text)))
		return err
	}))
	return sources
}

type feature struct{ line, pkg, owner, name, rest string }

func (f feature) shownBy(s source) bool {
	pkg := path.Base(f.pkg)
	if key := keyOrValue.FindStringSubmatch(f.rest); s.packages[pkg] && (s.words[f.name] || key != nil && s.words[key[1]]) {
		return true
	}
	if f.owner != "" {
		return s.members[f.name]
	}
	return s.qualified[pkg+"."+f.name]
}

// shown returns the features that the sources show, and the types that those need. Of such a type it has
// the members that are shown too. A program may implement an interface, so that is kept whole, with the
// types that its methods take and return.
func shown(lines []string, sources []source) (kept []string) {
	var features []feature
	interfaces, whole, named, done := map[string]bool{}, map[string]bool{}, map[string]bool{}, map[string]bool{}
	for _, line := range lines {
		m := featureLine.FindStringSubmatch(line)
		features = append(features, feature{line, m[1], m[2] + m[3], m[4], m[5]})
		if strings.Contains(m[5], " interface {") {
			interfaces[m[1]+"."+m[4]] = true
		}
	}
	isShown := func(f feature) bool {
		for _, s := range sources {
			if f.shownBy(s) {
				return true
			}
		}
		return false
	}
	for before := -1; before != len(kept); {
		before = len(kept)
		for _, f := range features {
			owner := f.pkg + "." + f.owner
			switch {
			case done[f.line]:
				continue
			case f.owner == "" && (named[f.pkg+"."+f.name] || isShown(f)):
				named[f.pkg+"."+f.name] = true
			case f.owner != "" && named[owner] && (interfaces[owner] || whole[owner] || strings.Contains(f.rest, " embedded") || isShown(f)):
			default:
				continue
			}
			kept, done[f.line] = append(kept, f.line), true
			signature, _, _ := strings.Cut(f.rest, " interface {")
			for _, match := range typeName.FindAllStringSubmatch(signature, -1) {
				if match[1] == "" {
					match[1] = f.pkg
				}
				if named[match[1]+"."+match[2]] = true; interfaces[owner] {
					whole[match[1]+"."+match[2]] = true
				}
			}
		}
	}
	return kept
}

func TestOnlyWhatIsShownIsPromised(t *testing.T) {
	promised := []string{
		"a/p: func Open(Options) (Store, error)", "a/p: type Options struct", "a/p: field Options.Dir string", "a/p: field Options.Size int toml:size",
		"a/p: type Store interface { Get }", "a/p: method (Store) Get() q.Record", "q: type Record struct", "q: field Record.ID string",
		"a/p: var ErrFull error",
	}
	others := []string{"a/p: func Close()", "a/p: field Options.Depth int", "a/p: type Other struct", "a/p: field Other.Dir string", "q: var ErrFull error"}
	page := sourceOf("page.md", "Close it. Call `p.Open(p.Options{Dir: d})`. It fails with `ErrFull` past `size`.")
	assert.ElementsMatch(t, promised, shown(append(others, promised...), []source{page}))
}
