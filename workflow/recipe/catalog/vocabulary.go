package catalog

import (
	"regexp"
	"slices"
	"strings"

	"github.com/tenon-go/tenon/tool/search"
)

// synonyms has one meaning a line, in the words that programmers use for it.
const synonyms = `change replace swap substitute switch modify edit alter overwrite set rename update
upgrade update bump raise newer later latest recent
migrate migration convert port move switch upgrade
move relocate
remove delete drop erase strip eliminate discard rid clean retire
add insert append declare introduce put
create generate
find search locate list look detect
order sort reorder
format reformat indent
unused dead unreferenced
dependency library lib jar artifact
version release level
type class interface
method function
invocation call
argument parameter arg param
property setting
directory folder dir
tag element
text string textual
config configuration configure
java jdk jre
maven pom mvn
yaml yml
docker dockerfile
workflow ci pipeline
license licence copyright`

var (
	word = regexp.MustCompile(`[A-Za-z]+`)
	// versioned matches the 17 of Java17 and the 4 and 5 of JUnit4to5, but not the 4 of log4j.
	versioned = regexp.MustCompile(`([A-Za-z]{2})(\d+)(?:([Tt]o)(\d+))?([^a-z\d]|$)`)
)

// A vocabulary brings queries and recipes to the same words.
type vocabulary struct {
	// senses has, for a stem, a made-up word for each of its meanings.
	senses map[string][]string
	// products are the names of the recipes' packages.
	products map[string]bool
}

func newVocabulary(recipes []Recipe) vocabulary {
	v := vocabulary{map[string][]string{}, map[string]bool{}}
	for line := range strings.Lines(synonyms) {
		stems := search.Stems(line)
		meaning := "qq" + stems[0] + "qq"
		for _, stem := range distinct(stems) {
			v.senses[stem] = append(v.senses[stem], meaning)
		}
	}
	for _, r := range recipes {
		pkg, _ := splitID(r.ID)
		for _, name := range word.FindAllString(pkg, -1) {
			v.products[name] = true
		}
	}
	return v
}

// normal sets versions apart from names, and makes one word of a product such as GitHub or JUnit, which
// would otherwise count as an identifier: whole, and again for each part.
func (v vocabulary) normal(text string) string {
	if strings.ContainsAny(text, "0123456789") {
		text = versioned.ReplaceAllString(text, "$1 $2 $3 $4 $5")
	}
	return word.ReplaceAllStringFunc(text, func(name string) string {
		if lower := strings.ToLower(name); v.products[lower] {
			return lower
		}
		return name
	})
}

// meanings returns those of all the stems, each once.
func (v vocabulary) meanings(stems []string) []string {
	var found []string
	for _, stem := range stems {
		found = append(found, v.senses[stem]...)
	}
	return distinct(found)
}

func distinct(words []string) []string {
	slices.Sort(words)
	return slices.Compact(words)
}
