package document

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// A pattern selects values, in the notation of a report: Deployment/web:spec.containers[name=app].env.
type pattern struct {
	// document is "Kind" or "Kind/name", or empty for every document.
	document string
	steps    []step
}

// A step is a key, "*" for any key, "**" for any number of keys, or what stands between an item's brackets.
type step struct {
	text         string
	item, quoted bool
}

var (
	documentPrefix = regexp.MustCompile(`^([A-Z]\w*(?:/[\w.-]+)?):([^:]|$)`)
	pathStep       = regexp.MustCompile(`^(?:\[(` + jsonString + `|[^\]]+)\]|\.?(` + jsonString + `|[^.\[\]"]+))`)
	bareKey        = regexp.MustCompile(`^[A-Za-z0-9_-]+$`)
)

func parsePattern(text string) (p pattern, err error) {
	rest := strings.TrimSpace(text)
	if match := documentPrefix.FindStringSubmatch(rest); match != nil {
		p.document, rest = match[1], rest[len(match[1])+1:]
	}
	for rest != "" || len(p.steps) == 0 {
		match := pathStep.FindStringSubmatch(rest)
		if match == nil {
			return p, fmt.Errorf("%q is not a path such as spec.containers[name=app].env", text)
		}
		s := step{text: strings.TrimSpace(match[1] + match[2]), item: match[1] != ""}
		if plain, err := strconv.Unquote(s.text); err == nil {
			s.text, s.quoted = plain, true
		}
		p.steps, rest = append(p.steps, s), rest[len(match[0]):]
	}
	return p, nil
}

// find returns the values that the pattern selects in a list of documents.
func (p pattern) find(root *Node) (found []*Node) {
	seen := map[*Node]bool{}
	kind, name, named := strings.Cut(p.document, "/")
	for _, doc := range root.Members {
		if kind != "" && textAt(doc, "kind") != kind || named && textAt(doc, "metadata", "name") != name {
			continue
		}
		walk(doc, p.steps, func(n *Node) {
			if !seen[n] {
				seen[n], found = true, append(found, n)
			}
		})
	}
	return found
}

// walk follows steps from n. A list that no step mentions stands for each of its items.
func walk(n *Node, steps []step, visit func(*Node)) {
	if len(steps) == 0 {
		visit(n)
		return
	}
	first := steps[0]
	deep := first == step{text: "**"}
	if deep && n.Kind != List {
		walk(n, steps[1:], visit)
	}
	for _, member := range n.Members {
		switch {
		case deep || n.Kind == List && !first.item:
			walk(member, steps, visit)
		case n.Kind == List && first.selects(member):
			walk(member, steps[1:], visit)
		case n.Kind == Map && !first.item:
			if used := spelledBy(member.Key, steps); used > 0 {
				walk(member, steps[used:], visit)
			}
		}
	}
}

// spelledBy returns how many steps spell a key. A key with dots may take several.
func spelledBy(key *Node, steps []step) int {
	if steps[0] == (step{text: "*"}) || key.Text != "" && steps[0].text == key.Text {
		return 1
	}
	rest := key.Value
	for i, s := range steps {
		if rest == s.text && !s.item {
			return i + 1
		}
		after, ok := strings.CutPrefix(rest, s.text)
		if !ok || s.item || !strings.HasPrefix(after, ".") {
			break
		}
		rest = after[1:]
	}
	return 0
}

// selects reports whether an item is the one between the brackets: *, a scalar, the KEY of KEY=value, or key=value,key=value.
func (s step) selects(item *Node) bool {
	if s.text == "*" && !s.quoted {
		return true
	} else if item.scalar() || item.Get(xmlText) != nil && !strings.Contains(s.text, "=") {
		return textAt(item) == s.text || strings.HasPrefix(textAt(item), s.text+"=")
	}
	for condition := range strings.SplitSeq(s.text, ",") {
		key, wanted, ok := strings.Cut(condition, "=")
		key, wanted = strings.TrimSpace(key), strings.TrimSpace(wanted)
		value := textAt(item, strings.Split(key, ".")...)
		if !ok || value != wanted && (key != "uses" || !strings.HasPrefix(value, wanted+"@")) {
			return false
		}
	}
	return true
}

// lookup follows keys from n, and passes through the lists of one that XML puts around each element.
func lookup(n *Node, keys ...string) *Node {
	for _, key := range keys {
		if n = n.Get(key); n != nil && n.layout == element && n.Kind == List {
			n = n.Members[0]
		}
	}
	if text := n.Get(xmlText); text != nil {
		return text
	}
	return n
}

// textAt spells a scalar, or a list of them in any order. It is empty for anything else.
func textAt(n *Node, keys ...string) string {
	switch n = lookup(n, keys...); {
	case n == nil || n.Kind == Null || n.Kind == Map:
		return ""
	case n.Kind == String:
		return n.Value
	case n.Kind == List:
		texts := each(n.Members, func(item *Node) string { return textAt(item) })
		slices.Sort(texts)
		return strings.Join(texts, ",")
	}
	return n.Text
}

func rootName(path string) string {
	if path == "" {
		return "(document)"
	}
	return strings.TrimSuffix(path, ":")
}

func keyPath(path string, key *Node) string {
	name := key.Value
	if name == xmlText {
		return path
	} else if !bareKey.MatchString(strings.TrimPrefix(name, "@")) {
		name = strconv.Quote(name)
	}
	if path == "" || strings.HasSuffix(path, ":") {
		return path + name
	}
	return path + "." + name
}

// label matches the values that may stand in a path. A command or a URL may hold a secret.
var label = regexp.MustCompile(`^[\pL\pN_./@* -]{1,80}$`)

// shownAs gives, for a key that is worked out, the one by which a report names the item.
var shownAs = map[string]string{"(conditions)": "dependency-name", "(hostPort)": "published", "(secretFile)": "source", "(configFile)": "source"}

// memberPath names a member, as in Deployment/web:spec.containers[name=app].ports[0].
func memberPath(path string, parent *Node, index int) string {
	member := parent.Members[index]
	switch {
	case parent.Kind == Map:
		return keyPath(path, member.Key)
	case parent.documents && len(parent.Members) == 1, parent.single:
		return path
	case parent.documents:
		name := textAt(member, "metadata", "name")
		if name == "" {
			name = textAt(member, "name")
		}
		if name = strings.Trim(textAt(member, "kind")+"/"+name, "/"); name != "" {
			return name + ":"
		}
		return fmt.Sprintf("document %d:", index+1)
	case member.Kind == String && assignment.MatchString(member.Value):
		name, _, _ := strings.Cut(member.Value, "=")
		return fmt.Sprintf("%s[%s]", path, name)
	}
	for _, keys := range slices.Concat(parent.identities, usualKeys) {
		name := cmp.Or(shownAs[keys[0].name], keys[0].name)
		if value := textAt(member, strings.Split(name, ".")...); name != "run" && label.MatchString(value) {
			return fmt.Sprintf("%s[%s=%s]", path, name, value)
		}
	}
	return fmt.Sprintf("%s[%d]", path, index)
}
