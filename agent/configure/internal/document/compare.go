package document

import (
	"fmt"
	"slices"
	"strings"
)

// Difference is a key that the file lacks, gives another value, or must not have.
type Difference struct {
	Key               string
	Missing, Unwanted bool
	// Found and Wanted spell the two values, if they are scalars or lists of them, and are in no Kubernetes Secret.
	Found, Wanted string
	// Names holds the names of the items that the value is in, which Key may leave out.
	Names []string
}

// A change is a difference, and what would mend it.
type change struct {
	path string
	// have is nil for a value that is missing, and want for one that must go.
	have, want *Node
	// parent and index say where either of those is.
	parent *Node
	index  int
	// reform, if set, is have in the form that has room for want.
	reform *Node
	// shared is the outermost alias or merged member that the change is in.
	shared *Node
	// refusal says why no repair is safe.
	refusal string
	// partOfWhole marks a change to a list that is reported as one value.
	partOfWhole *change
	secret      bool
	names       []string
}

// A matcher lists the changes that a file needs. Once it has an error, its answers mean nothing.
type matcher struct {
	changes     []change
	unwanted    map[*Node]bool
	dotted      bool
	format      string
	comparisons int
	err         error
}

func changesFor(have *Document, want *Template) ([]change, error) {
	root := have.Root
	if len(want.absent) > 0 {
		root = root.clone() // An alias shares its members with its anchor, and a path means only one of them.
	}
	m := matcher{unwanted: want.unwanted(root), dotted: want.dotted, format: have.format}
	if len(m.unwanted) > 0 {
		m.removals(root, "")
		for i := range m.changes {
			c := &m.changes[i]
			c.have, c.parent = c.have.original, c.parent.original
			if c.shared != nil {
				c.shared = c.shared.original
			}
			m.unwanted[c.have] = true
		}
	}
	m.compare(have.Root, want.root, "")
	return m.changes, m.err
}

// Compare returns how have departs from want.
func Compare(have *Document, want *Template) (differences []Difference, err error) {
	changes, err := changesFor(have, want)
	if err != nil {
		return nil, err
	}
	var last *change
	for _, c := range changes {
		secret, names := c.secret, c.names
		if whole := c.partOfWhole; whole != nil && whole == last {
			continue
		} else if whole != nil {
			c, last = *whole, whole
		}
		d := Difference{Key: rootName(c.path), Missing: c.have == nil, Unwanted: c.want == nil, Names: names}
		if !secret {
			d.Found, d.Wanted = spell(c.have), spell(c.want)
		}
		differences = append(differences, d)
	}
	return differences, nil
}

func spell(n *Node) string {
	switch n = lookup(n); {
	case n == nil || n.Kind == Map:
		return ""
	case n.Kind == List:
		items := each(n.Members, spell)
		if slices.Contains(items, "") {
			return ""
		}
		return bracketed(n, strings.Join(items, ", "))
	case n.Kind == String && !n.ambiguous:
		return quote(strings.ReplaceAll(n.Value, reference, "$"))
	case n.Kind == Null:
		return "null"
	}
	return n.Text
}

func (m *matcher) add(c change) { m.changes = append(m.changes, c) }

// within marks the changes from start on as being inside n.
func (m *matcher) within(n *Node, start int) {
	if start == len(m.changes) {
		return
	}
	secret, name := textAt(n, "kind") == "Secret", ""
	if n.Get("value") != nil || n.Get("Value") != nil || n.Get("@value") != nil || n.Get(xmlText) != nil || n.Get("param-value") != nil {
		for _, key := range []string{"name", "Name", "key", "Key", "@name", "@key", "param-name"} {
			name += textAt(n, key)
		}
	}
	for i := start; i < len(m.changes); i++ {
		c := &m.changes[i]
		if c.secret = c.secret || secret; name != "" {
			c.names = append(c.names, name)
		}
		if n.inherited || n.layout == alias {
			c.shared = n
		}
	}
}

func (m *matcher) removals(n *Node, path string) {
	defer m.within(n, len(m.changes))
	for i, member := range n.Members {
		if m.unwanted[member] {
			m.add(change{path: memberPath(path, n, i), have: member, parent: n, index: i})
		} else {
			m.removals(member, memberPath(path, n, i))
		}
	}
}

// holds reports whether have needs no change to meet want.
func (m *matcher) holds(have, want *Node) bool {
	start := len(m.changes)
	m.compare(have, want, "")
	held := len(m.changes) == start
	m.changes = m.changes[:start]
	return held
}

// contradicts reports whether have gives another value to something in want, and does not just lack it.
func (m *matcher) contradicts(have, want *Node) bool {
	start := len(m.changes)
	m.compare(have, want, "")
	differs := slices.ContainsFunc(m.changes[start:], func(c change) bool { return c.have != nil })
	m.changes = m.changes[:start]
	return differs
}

// givesAgain reports whether an INI key that is given several times has the value in effect.
func givesAgain(have, want *Node) bool {
	values := append([]*Node{have}, have.repeats...)
	if !repeatableKeys.MatchString(have.Key.Value) {
		values = values[len(values)-1:]
	}
	return slices.ContainsFunc(values, func(n *Node) bool { return equal(n, want) })
}

func (m *matcher) compare(have, want *Node, path string) {
	if m.err != nil {
		return
	}
	defer m.within(have, len(m.changes))
	if !want.exact {
		want = inFormOf(have, want)
	}
	c := change{path: path, have: have, want: want}
	switch alike := have.Kind == want.Kind && have.tag == want.tag; {
	case alike && have.Kind == Map:
		m.compareMaps(have, want, path)
	case alike && have.Kind == List && want.exact:
		m.compareInOrder(have, want, path)
	case alike && have.Kind == List && want.positional:
		m.compareByPlace(have, want, path)
	case alike && have.Kind == List:
		m.compareItems(have, want, path)
	case have.repeats != nil && givesAgain(have, want):
	case have.repeats != nil:
		c.refusal = "is given several times, so it is not certain which is meant"
		m.add(c)
	case equal(have, want) && (!have.ambiguous || want.ambiguous):
	case want.exact || have.scalar() && (want.scalar() || want.choice) || len(have.Members) == 0 && have.Value == "":
		m.add(c)
	case want.Kind == Null && want.Text == "" && have.Kind == Map: // "push:" asks only for the key.
	case have.Kind == List && want.scalar() && len(have.Members) == 1 && equal(have.Members[0], want):
	case have.Kind == String && m.format != INI && strings.ContainsAny(have.Value, ", ") && want.Kind == List && !m.holds(listOf(have), want):
		c.refusal = "is a string that may hold several items; make it a list, or list it under exact to replace it"
		m.add(c)
	default:
		if c.reform = widened(have, want); c.reform == nil {
			c.refusal = "has another type than in the template, and a repair would discard what it holds; list it under exact to replace it"
		} else if m.holds(c.reform, want) {
			return
		}
		m.add(c)
	}
}

func (m *matcher) compareMaps(have, want *Node, path string) {
	if have.parent != nil && have.parent.documents && (m.format == YAML || m.dotted) {
		want = m.respelled(have, want, path)
	}
	if text := have.Get(xmlText); m.format == XML && text != nil && len(want.Members) == 0 && !want.exact {
		m.add(change{path: path, have: text, want: want, refusal: "is empty in the template; list it under exact to empty it"})
	}
	for _, wanted := range want.Members {
		c := change{path: keyPath(path, wanted.Key), want: wanted, parent: have, index: len(have.Members)}
		member := have.Get(wanted.Key.Value)
		for _, key := range wanted.rivals {
			rival := memberLike(have, key)
			if rival == nil || m.unwanted[rival] || want.exact || want.Get(rival.Key.Value) != nil {
				continue
			} else if wanted.replaces {
				m.add(change{path: keyPath(path, rival.Key), have: rival, parent: have, index: slices.Index(have.Members, rival)})
			} else if member == nil || member.scalar() && !equal(member, wanted) {
				c.refusal = fmt.Sprintf("cannot stand beside %s; list that under absent to remove it", key)
			}
		}
		if c.have = member; member == nil || c.refusal != "" {
			m.add(c)
		} else {
			m.compare(member, wanted, c.path)
		}
	}
	for i, member := range have.Members {
		if want.exact && want.Get(member.Key.Value) == nil && !m.unwanted[member] {
			m.add(change{path: keyPath(path, member.Key), have: member, parent: have, index: i})
		}
	}
}

func (m *matcher) compareItems(have, want *Node, path string) {
	p := m.newPairing(have, want)
	if flag := p.splitFlag(); flag != "" {
		m.add(change{path: path, have: have, want: want, refusal: "is a command line with another value after " + flag + "; give it whole, and list it under exact"})
		return
	}
	partners, doubts := make([]int, len(want.Members)), make([]string, len(want.Members))
	taken := map[int]bool{}
	for i, wanted := range want.Members {
		partners[i], doubts[i] = p.partner(wanted)
		if at := partners[i]; at != noPartner && taken[at] && !m.holds(have.Members[at], wanted) {
			partners[i] = noPartner
		}
		taken[partners[i]] = true
	}
	for i, index := range places(partners, len(have.Members)) {
		wanted := want.Members[i]
		c := change{path: memberPath(path, want, i), want: wanted, parent: have, index: index}
		switch {
		case partners[i] != noPartner && onlyKey(want, wanted, have.Members[partners[i]]):
			continue
		case partners[i] != noPartner && have.Members[partners[i]].scalar() == wanted.scalar():
			m.compare(have.Members[partners[i]], wanted, c.path)
			continue
		case partners[i] != noPartner:
			c.have, c.refusal = have.Members[partners[i]], "is written in another form in the file; use that form in the template"
		case doubts[i] != "":
			c.refusal = "is not certain: " + doubts[i]
		case p.otherForm(wanted):
			c.refusal = "is written in another form in the file; use that form in the template"
		case have.documents && profileOf(wanted, "") == "" && len(have.Members) > 0 && profileOf(have.Members[0], "") != "":
			c.index = 0 // In Spring a later document overrides an earlier one.
		}
		m.add(c)
	}
}

func (m *matcher) compareByPlace(have, want *Node, path string) {
	for i, wanted := range want.Members {
		if here := memberPath(path, want, i); i < len(have.Members) {
			m.compare(have.Members[i], wanted, here)
		} else {
			m.add(change{path: here, want: wanted, parent: have, index: len(have.Members)})
		}
	}
}

// compareInOrder makes two lists equal, and leaves alone the items at either end that are.
func (m *matcher) compareInOrder(have, want *Node, path string) {
	start, old, wanted := len(m.changes), have.Members, want.Members
	for len(old) > 0 && len(wanted) > 0 && m.holds(old[len(old)-1], wanted[len(wanted)-1]) {
		old, wanted = old[:len(old)-1], wanted[:len(wanted)-1]
	}
	for i := range max(len(old), len(wanted)) {
		switch {
		case i >= len(old):
			m.add(change{path: path, want: wanted[i], parent: have, index: len(old)})
		case i >= len(wanted):
			m.add(change{path: path, have: old[i], parent: have, index: i})
		default:
			m.compare(old[i], wanted[i], path)
		}
	}
	whole := &change{path: path, have: have, want: want}
	for i := start; i < len(m.changes); i++ {
		m.changes[i].partOfWhole = whole
	}
}
