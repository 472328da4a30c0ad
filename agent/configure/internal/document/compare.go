package document

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// Difference is a key of the template that the file lacks or gives another value.
type Difference struct {
	Key     string
	Missing bool
}

// maxComparisons bounds the pairing of list items. Those without names are each compared with all the others,
// and so are the lists in them.
const maxComparisons = 4_000_000

// A matcher pairs the members of two trees. Once it has an error, its answers mean nothing.
type matcher struct {
	comparisons int
	err         error
}

// spend counts one comparison, and reports whether it may be made.
func (m *matcher) spend() bool {
	if m.comparisons++; m.comparisons == maxComparisons {
		m.err = fmt.Errorf("pairing its list items with the template's takes over %d comparisons; give each item a name", maxComparisons)
	}
	return m.err == nil
}

// Compare returns what have lacks of want, in the order of want.
func Compare(have, want *Document) (differences []Difference, err error) {
	var m matcher
	var visit func(have, want *Node, path string)
	visit = func(have, want *Node, path string) {
		switch {
		case have == nil:
			differences = append(differences, Difference{Key: rootName(path), Missing: true})
		case !byMember(have, want):
			if !equal(have, want) {
				differences = append(differences, Difference{Key: rootName(path)})
			}
		default:
			for i, partner := range m.pair(have, want) {
				visit(partner, want.Members[i], memberPath(path, want, i))
			}
		}
	}
	visit(have.Root, want.Root, "")
	if m.err != nil {
		return nil, m.err
	}
	return differences, nil
}

func rootName(path string) string {
	if path == "" {
		return "(document)"
	}
	return strings.TrimSuffix(path, ":")
}

var bareKey = regexp.MustCompile(`^[A-Za-z0-9_-]+$`)

// memberPath names a member, as in Deployment/web:spec.containers[name=app].ports[0].
func memberPath(path string, parent *Node, index int) string {
	member := parent.Members[index]
	kind, name := identity(member)
	switch {
	case parent.Kind == Map:
		key := member.Key.Value
		if !bareKey.MatchString(key) {
			key = strconv.Quote(key)
		}
		if path == "" || strings.HasSuffix(path, ":") {
			return path + key
		}
		return path + "." + key
	case parent.parent == nil && len(parent.Members) == 1:
		return ""
	case parent.parent == nil && kind+name != "":
		return strings.Trim(kind+"/"+name, "/") + ":"
	case parent.parent == nil:
		return fmt.Sprintf("document %d:", index+1)
	case name != "":
		return fmt.Sprintf("%s[name=%s]", path, name)
	}
	return fmt.Sprintf("%s[%d]", path, index)
}

// byMember reports whether two values are compared member by member, so that have may hold more.
// A list of scalars is one value: in a command line, order and length matter.
func byMember(have, want *Node) bool {
	if have.Kind != want.Kind || have.tag != want.tag || have.scalar() {
		return false
	}
	return have.Kind == Map || have.parent == nil || !allScalars(have) || !allScalars(want)
}

func allScalars(list *Node) bool {
	return !slices.ContainsFunc(list.Members, func(n *Node) bool { return !n.scalar() })
}

func equal(a, b *Node) bool {
	if a == nil || b == nil || a.Kind != b.Kind || a.tag != b.tag || a.Value != b.Value || len(a.Members) != len(b.Members) {
		return false
	}
	for i, member := range a.Members {
		if !equal(member, counterpart(b, member, i)) {
			return false
		}
	}
	return true
}

// counterpart returns what stands in parent where member, at that index, stands in its own.
func counterpart(parent, member *Node, index int) *Node {
	if parent.Kind == Map {
		return parent.Get(member.Key.Value)
	}
	if index < len(parent.Members) {
		return parent.Members[index]
	}
	return nil
}

// likeness counts the values of want that have holds, and those that it does not.
func (m *matcher) likeness(have, want *Node) (held, lacking int) {
	if !m.spend() {
		return 0, 1
	}
	if have == nil || !byMember(have, want) {
		if equal(have, want) {
			return 1, 0
		}
		return 0, 1
	}
	for i, partner := range m.pair(have, want) {
		h, l := m.likeness(partner, want.Members[i])
		held, lacking = held+h, lacking+l
	}
	return held, lacking
}

// identity returns what tells an item or a document from its neighbours.
func identity(n *Node) (kind, name string) {
	text := func(n *Node) string {
		if n == nil || n.Kind == Null {
			return ""
		}
		if n.Kind == String {
			return n.Value
		}
		return n.Text
	}
	if name = text(n.Get("name")); name == "" {
		name = text(n.Get("metadata").Get("name"))
	}
	return text(n.Get("kind")), name
}

// pair returns, for each member of want, the member of have that answers to it, or nil.
func (m *matcher) pair(have, want *Node) []*Node {
	partners := make([]*Node, len(want.Members))
	if want.Kind == Map {
		for i, member := range want.Members {
			partners[i] = have.Get(member.Key.Value)
		}
		return partners
	}
	if want.parent == nil && len(have.Members) == 1 && len(want.Members) == 1 {
		// The only document is the one meant, even under another name.
		haveKind, _ := identity(have.Members[0])
		wantKind, _ := identity(want.Members[0])
		if haveKind == wantKind || haveKind == "" || wantKind == "" || have.Members[0].Get("metadata") == nil {
			return []*Node{have.Members[0]}
		}
	}
	return m.pairItems(have, want, partners)
}

// pairItems first gives as many wanted items as it can one that holds all of it, and then each of the
// rest the most similar that is left.
func (m *matcher) pairItems(have, want *Node, partners []*Node) []*Node {
	type candidate struct{ wanted, item, held int }
	var partial []candidate
	complete := make([][]int, len(want.Members))
	possible := possiblePartners(have)
	for w, wanted := range want.Members {
		for _, h := range possible(wanted) {
			item := have.Members[h]
			if !m.spend() {
				return partners
			} else if !m.mayPair(item, wanted, want.parent == nil) {
				continue
			}
			if held, lacking := m.likeness(item, wanted); lacking == 0 {
				complete[w] = append(complete[w], h)
			} else if !wanted.scalar() {
				partial = append(partial, candidate{w, h, held})
			}
		}
	}
	owner := map[int]int{}
	var assign func(w int, tried map[int]bool) bool
	assign = func(w int, tried map[int]bool) bool {
		for _, h := range complete[w] {
			if !m.spend() {
				return false
			} else if tried[h] {
				continue
			}
			tried[h] = true
			if rival, taken := owner[h]; !taken || assign(rival, tried) {
				owner[h], partners[w] = w, have.Members[h]
				return true
			}
		}
		return false
	}
	for w := range want.Members {
		assign(w, map[int]bool{})
	}
	slices.SortStableFunc(partial, func(a, b candidate) int { return b.held - a.held })
	for _, c := range partial {
		if _, taken := owner[c.item]; !taken && partners[c.wanted] == nil {
			owner[c.item], partners[c.wanted] = c.wanted, have.Members[c.item]
		}
	}
	return partners
}

// possiblePartners returns a function that gives, in order, the items of a list that a wanted one need be held
// against: if it has a name, those with the same or none.
func possiblePartners(list *Node) func(wanted *Node) []int {
	all, named := make([]int, len(list.Members)), map[string][]int{}
	for i, item := range list.Members {
		_, name := identity(item)
		all[i], named[name] = i, append(named[name], i)
	}
	return func(wanted *Node) []int {
		_, name := identity(wanted)
		if name == "" {
			return all
		}
		items := slices.Concat(named[name], named[""])
		slices.Sort(items)
		return items
	}
}

func (m *matcher) mayPair(item, wanted *Node, documents bool) bool {
	if item.Kind != wanted.Kind || item.Kind != Map {
		return item.Kind == wanted.Kind
	}
	itemKind, itemName := identity(item)
	kind, name := identity(wanted)
	switch {
	case documents && kind != "" && itemKind != "" && kind != itemKind:
		return false
	case name != "" && itemName == "":
		held, lacking := m.likeness(item, wanted)
		return held > 0 && lacking == 1 // all but the name
	case name != "":
		return name == itemName
	}
	// Sharing keys is not enough where there is a choice: the steps of a CI job all have the same few.
	sole := len(item.parent.Members) == 1 && len(wanted.parent.Members) == 1
	return len(wanted.Members) == 0 || slices.ContainsFunc(wanted.Members, func(member *Node) bool {
		other := item.Get(member.Key.Value)
		return other != nil && (sole || m.related(other, member))
	})
}

var version = regexp.MustCompile(`@.*|[0-9.]+`)

// related reports whether have holds some value of want, or one that differs only in a number or version.
func (m *matcher) related(have, want *Node) bool {
	switch {
	case have == nil || have.Kind != want.Kind || !m.spend():
		return false
	case have.Kind == String:
		return have.Value == want.Value || version.ReplaceAllString(have.Value, "") == version.ReplaceAllString(want.Value, "")
	case have.Kind == Number || len(want.Members) == 0 && !want.scalar():
		return true
	case !byMember(have, want):
		return equal(have, want)
	}
	for i, partner := range m.pair(have, want) {
		if m.related(partner, want.Members[i]) {
			return true
		}
	}
	return false
}

// merged returns the values that have should hold after a repair.
func (m *matcher) merged(have, want *Node) *Node {
	if !byMember(have, want) {
		return want.withKey(have.Key)
	}
	result := &Node{Kind: have.Kind, Key: have.Key, tag: have.tag}
	wantedOf := map[*Node]*Node{}
	var missing []*Node
	for i, partner := range m.pair(have, want) {
		if partner == nil {
			missing = append(missing, want.Members[i])
		}
		wantedOf[partner] = want.Members[i]
	}
	for _, member := range slices.Concat(have.Members, missing) {
		if wanted := wantedOf[member]; wanted != nil {
			member = m.merged(member, wanted)
		}
		result.add(member.withKey(member.Key))
	}
	return result
}

// firstChange names a place where two unequal trees differ.
func firstChange(a, b *Node, path string) string {
	if b != nil && a.Kind == b.Kind {
		for i, member := range a.Members {
			if other := counterpart(b, member, i); !equal(member, other) {
				return firstChange(member, other, memberPath(path, a, i))
			}
		}
	}
	return rootName(path)
}
