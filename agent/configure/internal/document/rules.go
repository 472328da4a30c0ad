package document

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
)

// Rules is what a spec says of a file beside its template.
type Rules struct {
	// File is its path, which may say what program reads it.
	File string
	// Keys holds, for the path of a list, the keys that together identify an item.
	Keys map[string][]string
	// Exact holds the paths at which the file may have nothing more than the template, and Absent those
	// at which it may have nothing.
	Exact, Absent []string
}

// Check reports the paths that are malformed.
func (r Rules) Check() error {
	var problems []error
	for _, path := range slices.Concat(slices.Sorted(maps.Keys(r.Keys)), r.Exact, r.Absent) {
		_, err := parsePattern(path)
		if keys, listed := r.Keys[path]; listed && (len(keys) == 0 || slices.Contains(keys, "")) {
			err = fmt.Errorf("keys gives no key for %s", path)
		}
		problems = append(problems, err)
	}
	return errors.Join(problems...)
}

// meaning is what the tables and the spec say of one value of a template.
type meaning struct {
	// exact is set where the file must have this value and no more.
	exact bool
	// These are as in knownList.
	identities                          []identity
	unique, needed, lastCounts, sourced bool
	unsure                              []string
	scalarKey                           func(string) string
	// single is set for an XML element that nothing shows to be one of a series.
	single bool
	// sole is set for one that is known not to be.
	sole bool
	// names and assignments are set for a value that may be written as a list or as a map.
	names, assignments bool
	// positional is set for a list whose items are identified by their place.
	positional bool
	// choice is set for a list that takes the place of a string.
	choice bool
	// rivals are the keys that may not stand beside this one. With replaces, it takes their place.
	rivals   []string
	replaces bool
}

// Template is a rendered template, with the meaning of each of its values.
type Template struct {
	root   *Node
	absent []pattern
	dotted bool
}

// NewTemplate applies the rules to a rendered template. It refuses a rule that can have no effect, or that
// contradicts the template.
func NewTemplate(want *Document, rules Rules) (*Template, error) {
	if err := rules.Check(); err != nil {
		return nil, err
	}
	t := &Template{root: want.Root.clone(), dotted: dottedFiles.MatchString(rules.File)}
	t.root.documents = true
	t.applyKnowledge()
	if want.format == INI {
		t.at(iniRequirements, func(n *Node) { n.names = true })
	}
	for _, path := range slices.Sorted(maps.Keys(rules.Keys)) {
		p, _ := parsePattern(path)
		lists := slices.DeleteFunc(p.find(t.root), func(n *Node) bool { return n.Kind != List })
		if len(lists) == 0 {
			return nil, fmt.Errorf("keys names %s, and the template has no list there", path)
		}
		var keys identity
		for _, name := range rules.Keys[path] {
			keys = append(keys, idKey{name: name, defaulted: true})
		}
		for _, list := range lists {
			list.meaning = meaning{identities: []identity{keys}, needed: true}
			if slices.ContainsFunc(list.Members, func(item *Node) bool {
				return !item.scalar() && !slices.ContainsFunc(keys, func(k idKey) bool { value, _ := k.of(item); return value != "" })
			}) {
				return nil, fmt.Errorf("an item of the template at %s has none of the keys %s", path, strings.Join(rules.Keys[path], ", "))
			}
		}
	}
	for _, path := range rules.Exact {
		p, _ := parsePattern(path)
		found := p.find(t.root)
		if len(found) == 0 {
			return nil, fmt.Errorf("exact names %s, and the template has nothing there", path)
		}
		for _, n := range found {
			n.makeExact()
		}
	}
	for _, path := range rules.Absent {
		p, _ := parsePattern(path)
		if len(p.find(t.root)) > 0 {
			return nil, fmt.Errorf("%s must be absent, and the template has it", path)
		}
		t.absent = append(t.absent, p)
	}
	return t, nil
}

func (n *Node) makeExact() { n.visit(func(n *Node) { n.exact = true }) }

// at calls do for each value of the template at any of the paths.
func (t *Template) at(paths string, do func(*Node)) {
	for path := range strings.FieldsSeq(paths) {
		p, _ := parsePattern(path)
		for _, n := range p.find(t.root) {
			do(n)
		}
	}
}

func (t *Template) applyKnowledge() {
	for _, known := range knownLists {
		t.at(known.at, func(n *Node) {
			n.identities, n.unique, n.needed, n.scalarKey = identitiesOf(known.keys), known.unique, known.needed, known.scalar
			n.lastCounts, n.sourced, n.unsure = known.lastCounts, known.sourced, strings.Fields(known.unsure)
		})
	}
	t.at(soleElements, func(n *Node) { n.sole = true })
	t.at(choices, func(n *Node) { n.choice = n.Kind == List })
	t.at(nameLists, func(n *Node) { n.names = true })
	t.at(assignmentLists, func(n *Node) { n.assignments = true })
	t.at(wholeLists, func(n *Node) {
		if n.Kind == List && !n.assignments && n.identities == nil && !slices.ContainsFunc(n.Members, func(item *Node) bool { return item.Kind == Map && item.tag == "" && item.Get(xmlText) == nil }) {
			n.makeExact()
		}
	})
	t.at("**.rules.*", func(n *Node) {
		if n.Kind == List && len(n.Members) > 0 && severities.MatchString(textAt(n.Members[0])) {
			n.positional, n.choice = true, true
		}
	})
	for _, group := range exclusiveKeys {
		keys := strings.Fields(group.keys)
		t.at(group.at, func(n *Node) {
			for i, key := range keys {
				if member := memberLike(n, key); member != nil {
					member.rivals, member.replaces = slices.Concat(member.rivals, keys[:i], keys[i+1:]), group.replaces
				}
			}
		})
	}
	t.root.visit(func(n *Node) {
		switch {
		case n.Kind != List || n.documents:
		case n.layout == element:
			n.single = len(n.Members) == 1 && n.identities == nil && (n.parent.parent.documents || !inSeries(n))
		case n.tag != "" || n.Key == nil && !n.parent.documents || n.Key != nil && strings.HasPrefix(n.Key.Value, "Fn::"):
			n.makeExact() // A tuple, or the arguments of a function.
		}
	})
	t.at(repeatedElements, func(n *Node) { n.single = false })
	t.root.identities = documentKeys
}

// memberLike returns the member that "key" or "key=value" describes, or nil.
func memberLike(n *Node, description string) *Node {
	key, value, valued := strings.Cut(description, "=")
	if valued && textAt(n, key) != value {
		return nil
	}
	return n.Get(key)
}

// inSeries reports whether an XML element has an identifying attribute, or a parent that is named as its plural.
func inSeries(list *Node) bool {
	name, parent := strings.ToLower(list.Key.Value), strings.ToLower(list.parent.parent.Key.Value)
	plurals := []string{name + "s", name + "es", name + "list", name + "-list", strings.TrimSuffix(name, "y") + "ies"}
	return slices.ContainsFunc(plurals, func(plural string) bool { return strings.HasSuffix(parent, plural) }) ||
		slices.ContainsFunc(attributeKeys, func(keys identity) bool { return list.Members[0].Get(keys[0].name) != nil })
}

// unwanted returns the values of a file that must be absent.
func (t *Template) unwanted(root *Node) map[*Node]bool {
	found := map[*Node]bool{}
	for _, p := range t.absent {
		for _, n := range p.find(root) {
			found[n] = true
		}
	}
	return found
}
