package explain

import (
	"bytes"
	"context"
	"io/fs"
	"maps"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"unicode"
	"unicode/utf8"

	"github.com/tenon-go/tenon/tool/workspace"
)

// Name is an identifier in backticks that an answer presents as the repository's.
type Name struct {
	Name string `json:"name"`
	// Verified says that each part of it is a whole word in some file or path. That does not show
	// that a method belongs to the type that is written before it.
	Verified bool `json:"verified"`
	// Problem says which part is not.
	Problem string `json:"problem,omitempty"`
}

// A use is a name in inline code.
type use struct {
	span    extent
	written string
	parts   []string
	// excused says that the answer offers the name as its own, or says that there is no such thing.
	excused bool
	// hedged says that it may be an example: it follows words such as "you can call" or "such as".
	// asserted says that it is the repository's all the same: its sentence has a citation.
	hedged, asserted bool
}

const identifier = `[\pL_$][\pL\d_$]*`

var (
	qualifiedName = regexp.MustCompile(identifier + `(?:(?:\.|::|#|->)` + identifier + `)*`)
	namePart      = regexp.MustCompile(identifier)
	receiver      = regexp.MustCompile(`\(\*?(` + identifier + `)\)\.`)
	// literal is the part of inline code that holds values: strings, addresses, routes, flags, tags and escapes.
	literal = regexp.MustCompile(`"[^"]*"|'[^']*'|\S*[/\\%@]\S*\w\S*|(?:^|\s)--?\w\S*|\b\d[\w.+-]*|</?\w+>`)
	// compound is how a name looks that is no ordinary word: inTwoWords or in_two_words.
	compound = regexp.MustCompile(`\p{Ll}\d*\p{Lu}|\p{Lu}{2}\p{Ll}{2}|[\pL\d]_[\pL\d]|^_+\pL`)
	titled   = regexp.MustCompile(`^\p{Lu}\p{Ll}{2,}$`)
	// madeUp is how the names in examples start.
	madeUp = regexp.MustCompile(`^(?i:my|your|foo|bar|baz|some)(?:$|[\p{Lu}_\d])`)
)

// uses returns the names in inline code. A plain word in lower case or capitals may be any value, so it
// counts only if it is called, or is said to be a method or the like.
func (c *checker) uses() (uses []use) {
	for _, span := range c.spans {
		if c.quoted[span] || len(c.mentionsIn(span)) > 0 {
			continue
		}
		before, after := c.around(span)
		excused := inventsName.MatchString(before) || denies.MatchString(before) || denied.MatchString(after) ||
			searched.MatchString(before) && notFound.MatchString(after) || c.ofAnotherProject(before)
		hedged, asserted := proposes.MatchString(before) || instance.MatchString(before), linesOf(c.mentionsIn(c.sentence(span.start))) != nil
		if file := strings.TrimPrefix(c.code(span), "./"); fileName.FindString(file) == file && c.sameKind(file) && !strings.HasPrefix(file, "/") {
			uses = append(uses, use{span, file, []string{file}, excused, hedged, asserted})
			continue
		}
		text := strings.TrimPrefix(receiver.ReplaceAllString(c.code(span), "$1."), "@")
		text = literal.ReplaceAllString(text, " ~ ")
		for _, match := range qualifiedName.FindAllStringIndex(text, -1) {
			name, rest := text[match[0]:match[1]], text[match[1]:]
			whole := strings.Trim(text[:match[0]], "*&.") == "" && rest == ""
			parts := namePart.FindAllString(name, -1)
			isName := strings.HasPrefix(rest, "(") || strings.HasPrefix(rest, "!(") || compound.MatchString(name) || strings.Contains(name, "::") ||
				whole && (slices.ContainsFunc(parts, titled.MatchString) || kindBefore.MatchString(before) || kindAfter.MatchString(after) ||
					len(parts) > 1 && (parts[0] == "self" || parts[0] == "this"))
			// The arguments of a call are often the answer's own variables.
			isArgument := strings.Count(text[:match[0]], "(") > strings.Count(text[:match[0]], ")") && !strings.HasPrefix(rest, "(")
			if isName {
				uses = append(uses, use{span, name, parts, excused || isArgument || madeUp.MatchString(parts[len(parts)-1]), hedged, asserted})
			}
		}
	}
	return uses
}

// ofAnotherProject reports whether the words before a name give it to an owner, as "gorilla's" does, that
// the known source files and their paths do not mention.
func (c *checker) ofAnotherProject(before string) bool {
	match := owner.FindStringSubmatch(before)
	if match == nil || match[1] != "" || match[3] == "" {
		return false
	}
	mentions := func(text string) bool { return hasWord([]byte(strings.ToLower(text)), strings.ToLower(match[3])) }
	return !mentions(filepath.Base(c.ws.Dir())) && !slices.ContainsFunc(c.known(), func(known string) bool {
		return mentions(known) || !slices.Contains([]string{".md", ".rst", ".txt"}, path.Ext(known)) && mentions(c.read(known).Content)
	})
}

func (c *checker) checkNames(ctx context.Context) error {
	uses := c.uses()
	missing := map[string]bool{}
	for _, u := range uses {
		for _, part := range u.parts {
			missing[part] = true
		}
	}
	for _, known := range c.known() {
		if f := c.read(known); f.err == nil {
			c.strike(missing, f.Path, wordsIn(f.Path, []byte(f.Content), slices.Collect(maps.Keys(missing))))
		}
	}
	if err := c.scan(ctx, missing); err != nil {
		return err
	}
	standard := sync.OnceValue(c.standardNames)
	own := []byte(c.question + "\n" + c.examples.String())
	// What the answer has once offered as its own stays its own.
	excused, hedged, listed := map[string]bool{}, map[string]bool{}, map[string]bool{}
	for _, u := range uses {
		absent := slices.DeleteFunc(slices.Clone(u.parts), func(part string) bool { return !missing[part] })
		name := Name{Name: u.written, Verified: len(absent) == 0}
		if !name.Verified {
			if len(u.parts) > 1 && absent[0] == u.parts[0] && !compound.MatchString(absent[0]) && !titled.MatchString(absent[0]) {
				absent = absent[1:] // A variable of the answer's own, as in "router.Use".
			}
			for _, part := range absent {
				excused[part], hedged[part] = excused[part] || u.excused, hedged[part] || u.hedged
			}
			isMember := slices.ContainsFunc(u.parts[:len(u.parts)-1], func(part string) bool { return !missing[part] && unicode.IsUpper([]rune(part)[0]) })
			absent = slices.DeleteFunc(absent, func(part string) bool {
				return excused[part] || hedged[part] && !u.asserted && !isMember || hasWord(own, part) || standard().has(u.parts, part)
			})
			if len(absent) == 0 {
				continue
			}
			if name.Problem = "that name is nowhere in the repository"; len(u.parts) > 1 {
				name.Problem = "`" + absent[0] + "` is nowhere in the repository"
			}
			c.restsOn[workspace.Tree] = true
			c.edits = append(c.edits, c.mark(u.span.end, unverifiedMark))
		}
		if !listed[name.Name] {
			listed[name.Name], c.checked.Names = true, append(c.checked.Names, name)
		}
	}
	return nil
}

// sameKind reports whether a word ends like a file that was shown.
func (c *checker) sameKind(word string) bool {
	return path.Ext(word) != "" && slices.ContainsFunc(c.paths, func(known string) bool { return path.Ext(known) == path.Ext(word) })
}

// scan reads the workspace until no word is missing.
func (c *checker) scan(ctx context.Context, missing map[string]bool) error {
	if len(missing) == 0 {
		return nil
	}
	type hit struct {
		path  string
		words []string
	}
	wanted := slices.Collect(maps.Keys(missing))
	examine := func(path string, text []byte) hit { return hit{path, wordsIn(path, text, wanted)} }
	_, err := workspace.ReadEach(ctx, c.ws, workspace.ReadOptions{}, examine, func(h hit) error {
		if c.strike(missing, h.path, h.words); len(missing) == 0 {
			return fs.SkipAll
		}
		return nil
	})
	return err
}

// strike takes the words that a file has off those that are missing.
func (c *checker) strike(missing map[string]bool, path string, words []string) {
	for _, word := range words {
		if missing[word] {
			delete(missing, word)
			c.restsOn[path] = true
		}
	}
}

func wordsIn(path string, text []byte, wanted []string) (found []string) {
	for _, word := range wanted {
		if hasWord(text, word) || hasWord([]byte(path), word) {
			found = append(found, word)
		}
	}
	return found
}

func hasWord(text []byte, word string) bool {
	for from := 0; ; {
		at := bytes.Index(text[from:], []byte(word))
		if at < 0 {
			return false
		}
		before, _ := utf8.DecodeLastRune(text[:from+at])
		from += at + len(word)
		if after, _ := utf8.DecodeRune(text[from:]); !isWordRune(before) && !isWordRune(after) {
			return true
		}
	}
}
