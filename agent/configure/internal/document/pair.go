package document

import (
	"fmt"
	"slices"
	"strings"
)

// maxComparisons bounds the pairing of list items. Those without keys are each compared with all the others,
// and so are the lists in them.
const maxComparisons = 4_000_000

// spend counts one comparison, and reports whether it may be made.
func (m *matcher) spend() bool {
	if m.comparisons++; m.comparisons == maxComparisons {
		m.err = fmt.Errorf("pairing its list items with the template's takes over %d comparisons; give each item a name", maxComparisons)
	}
	return m.err == nil
}

// A pairing finds, for the items of a template's list, those of the file's that they mean.
type pairing struct {
	*matcher
	have, want *Node
	// indexes holds, for each key, the positions of the file's items by its value.
	indexes map[idKey]map[string][]int
	scalars map[string][]int
	all     []int
	// asked counts the template's items by their keys. Keys that two of them share identify neither.
	asked map[string]int
	// signatures holds the keys of the file's items, once they are needed.
	signatures []string
}

const noPartner = -1

func (m *matcher) newPairing(have, want *Node) *pairing {
	p := &pairing{matcher: m, have: have, want: want, indexes: map[idKey]map[string][]int{}, scalars: map[string][]int{}, asked: map[string]int{}}
	for i, item := range have.Members {
		p.all = append(p.all, i)
		if item.scalar() {
			p.scalars[scalarKey(want, item)] = append(p.scalars[scalarKey(want, item)], i)
		} else if key := shortKey(want, item); key != "" {
			p.scalars[key] = append(p.scalars[key], i)
		}
	}
	for _, wanted := range want.Members {
		p.asked[p.signature(wanted)]++
	}
	return p
}

// identitiesOf returns those of the list's identities that an item has.
func (p *pairing) identitiesOf(item *Node) []identity {
	all := p.want.identities
	if !p.want.needed && !p.want.documents {
		all = slices.Concat(all, usualKeys)
	}
	return slices.DeleteFunc(slices.Clone(all), func(keys identity) bool { return !keys.in(item) })
}

func (keys identity) in(item *Node) bool {
	return item.Kind == Map && !slices.ContainsFunc(keys, func(k idKey) bool { _, found := k.of(item); return !found && !k.optional })
}

func (p *pairing) signature(wanted *Node) string {
	if wanted.scalar() {
		return scalarKey(p.want, wanted)
	}
	var text strings.Builder
	if identities := p.identitiesOf(wanted); len(identities) > 0 {
		for _, k := range identities[0] {
			value, _ := k.of(wanted)
			fmt.Fprintf(&text, "%s=%q", k.name, value)
		}
	}
	return text.String()
}

// partner returns the position of the item that wanted means, or noPartner if it is to be added. If that
// is not certain, doubt says why.
func (p *pairing) partner(wanted *Node) (position int, doubt string) {
	if len(p.have.Members) == 1 && len(p.want.Members) == 1 && (p.want.single || p.want.documents && sameFile(p.have.Members[0], wanted)) {
		for _, key := range []string{"name", "id", "key", "@Condition"} {
			had, asked := textAt(p.have.Members[0], key), textAt(wanted, key)
			if p.want.single && !p.want.sole && had != "" && asked != "" && had != asked {
				return noPartner, fmt.Sprintf("the file's has another %s; list the path under keys to add one, or under exact to replace it", key)
			}
		}
		return 0, ""
	}
	identities := p.identitiesOf(wanted)
	var candidates []int
	switch {
	case wanted.scalar():
		candidates = p.scalars[scalarKey(p.want, wanted)]
		if wanted.Kind == Number && candidates == nil { // It may be spelled in another way.
			return p.holder(p.all, wanted), ""
		}
	case len(identities) == 0:
		if position = p.holder(p.all, wanted); position == noPartner && p.want.needed && len(p.have.Members) > 0 {
			doubt = "the template's item needs its " + p.want.identities[0][0].name
		}
		return position, doubt
	default:
		if candidates, doubt = p.candidates(identities, wanted); doubt != "" {
			return noPartner, doubt
		}
		candidates = p.unclaimed(candidates, wanted)
	}
	if len(candidates) == 0 && len(identities) > 0 && slices.ContainsFunc(identities[0], idKey.compound) {
		return p.holder(p.unclaimed(slices.Clone(p.all), wanted), wanted), ""
	} else if len(candidates) == 0 {
		return noPartner, p.sharedID(wanted)
	} else if p.asked[p.signature(wanted)] > 1 {
		return p.holder(candidates, wanted), ""
	} else if len(candidates) == 1 {
		return p.ifSure(candidates[0], wanted)
	}
	// Of several documents or assignments that answer to one key, each counts.
	if p.want.documents && textAt(wanted, "kind") != "" || wanted.scalar() && assignment.MatchString(wanted.Value) && p.want.assignments {
		if !slices.ContainsFunc(candidates, func(i int) bool { return !p.holds(p.have.Members[i], wanted) }) {
			return candidates[0], ""
		}
	} else if position = p.holder(candidates, wanted); position != noPartner {
		overrides := func(i int) bool { return i > position && p.contradicts(p.have.Members[i], wanted) }
		if !p.want.documents && !p.want.lastCounts || !slices.ContainsFunc(candidates, overrides) {
			return position, ""
		}
	} else if wanted.scalar() && p.want.scalarKey == nil {
		return noPartner, ""
	}
	return noPartner, fmt.Sprintf("%d in the file could be meant; say more in the template, or name the keys in the spec", len(candidates))
}

// unclaimed drops the items that have the very keys of another item of the template.
func (p *pairing) unclaimed(positions []int, wanted *Node) []int {
	if p.want.documents || len(p.want.Members) == 1 {
		return positions
	}
	if p.signatures == nil {
		p.signatures = each(p.have.Members, p.signature)
	}
	own := p.signature(wanted)
	return slices.DeleteFunc(positions, func(i int) bool {
		return p.signatures[i] != "" && p.signatures[i] != own && p.asked[p.signatures[i]] > 0
	})
}

const mayBeAnother = "an item of the file differs in %s, so it may be this one or another; name the keys in the spec"

// ifSure returns the position, unless its item differs from wanted in what may be a key.
func (p *pairing) ifSure(position int, wanted *Node) (partner int, doubt string) {
	unsure := p.want.unsure
	if p.want.identities == nil {
		unsure = usualUnsure
	}
	for _, key := range unsure {
		if had, asked := p.have.Members[position].Get(key), wanted.Get(key); had != nil && asked != nil && p.contradicts(had, asked) {
			return noPartner, fmt.Sprintf(mayBeAnother, key)
		}
	}
	return position, ""
}

// sharedID returns a doubt if a list with no known keys has wanted's id under another name.
func (p *pairing) sharedID(wanted *Node) (doubt string) {
	id := identity{{name: "id"}}
	if p.want.identities == nil && id.in(wanted) && len(p.unclaimed(p.matches(id, wanted), wanted)) > 0 {
		return fmt.Sprintf(mayBeAnother, "name")
	}
	return ""
}

// sameFile reports whether the only document of a file is that of the template, whatever their names.
// A Kubernetes object or a Spring profile is a thing of its own.
func sameFile(have, want *Node) bool {
	return (!isObject(have) || !namesObject(want)) && profileOf(have, "") == profileOf(want, "")
}

// otherForm reports whether the file has, as a string, the item that the template gives in Compose's long syntax.
func (p *pairing) otherForm(wanted *Node) bool {
	key := shortKey(p.want, wanted)
	return key != "" && slices.ContainsFunc(p.scalars[key], func(i int) bool { return p.have.Members[i].scalar() })
}

// splitFlag returns a flag that the template follows with a value, as in [-p, x], if adding the missing one of
// the two would not give that pair.
func (p *pairing) splitFlag() string {
	for i := 1; i < len(p.want.Members); i++ {
		flag := p.want.Members[i-1].Value
		if !strings.HasPrefix(flag, "-") || !bareFlag.MatchString(flag) {
			continue
		}
		value := textAt(p.want.Members[i])
		if strings.HasPrefix(value, "-") || p.scalars[flag] == nil && p.scalars[scalarKey(p.want, p.want.Members[i])] == nil {
			continue
		} else if !slices.ContainsFunc(p.scalars[flag], func(at int) bool { return textAt(counterpart(p.have, nil, at+1)) == value }) {
			return flag
		}
	}
	return ""
}

// holder returns the first of the items that has all of wanted.
func (p *pairing) holder(positions []int, wanted *Node) int {
	for _, i := range positions {
		if !p.spend() {
			break
		} else if p.holds(p.have.Members[i], wanted) {
			return i
		}
	}
	return noPartner
}

// candidates tries each identity in turn. An item that a better one has shown to be another is not tried again.
func (p *pairing) candidates(identities []identity, wanted *Node) (found []int, doubt string) {
	for i, keys := range identities {
		matches := p.matches(keys, wanted)
		if p.want.unique {
			if len(found) == 0 {
				found = matches
			} else if len(matches) > 0 {
				found = slices.DeleteFunc(found, func(position int) bool { _, both := slices.BinarySearch(matches, position); return !both })
				if len(found) == 0 {
					return nil, fmt.Sprintf("one item has its %s and another its %s", identities[0][0].name, keys[0].name)
				}
			}
			continue
		}
		found = slices.DeleteFunc(matches, func(position int) bool {
			return slices.ContainsFunc(identities[:i], func(better identity) bool { return better.in(p.have.Members[position]) })
		})
		if len(found) > 0 {
			break
		}
	}
	return found, ""
}

// matches returns the items that agree with wanted in the keys, and of those the ones that leave the fewest open.
func (p *pairing) matches(keys identity, wanted *Node) (best []int) {
	first := keys[0]
	if p.indexes[first] == nil {
		p.indexes[first] = map[string][]int{}
		for i, item := range p.have.Members {
			value, _ := first.of(item)
			p.indexes[first][value] = append(p.indexes[first][value], i)
		}
	}
	value, given := first.of(wanted)
	positions := p.indexes[first][value]
	if !given {
		positions = p.all
	}
	fewest := len(keys) + 1
	for _, i := range positions {
		if !p.spend() {
			return nil
		}
		open, agree := 0, p.have.Members[i].Kind == Map
		for _, k := range keys {
			had, has := k.of(p.have.Members[i])
			asked, asks := k.askedBy(wanted)
			switch {
			case has == asks || !k.optional, asks && p.want.documents && (k.name == "kind" || k.name == "name"):
				agree = agree && has == asks && had == asked
			case k.defaulted && had == k.fallback:
			case given: // Without a name, the item with the fewest keys is no likelier than another.
				open++
			}
		}
		if agree && open < fewest {
			best, fewest = nil, open
		}
		if agree && open == fewest {
			best = append(best, i)
		}
	}
	return best
}

// places returns where each item without a partner goes: before the next that has one, or else after the last.
func places(partners []int, length int) []int {
	result, previous := make([]int, len(partners)), noPartner
	for i, partner := range partners {
		result[i] = previous
		if partner != noPartner {
			previous = partner
		}
	}
	next := noPartner
	for i, partner := range slices.Backward(partners) {
		switch previous := result[i]; {
		case partner != noPartner:
			next = partner
		case next > previous:
			result[i] = next
		case previous != noPartner:
			result[i] = previous + 1
		default:
			result[i] = length
		}
	}
	return result
}
