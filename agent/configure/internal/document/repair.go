package document

import (
	"cmp"
	"context"
	"fmt"
	"slices"
)

// maxRounds bounds the passes of a repair. Each makes all the edits that do not touch one another.
const maxRounds = 100

// An editor writes values in one format, in the manner of the text around them. A nil edit means that
// it cannot.
type editor interface {
	// replace puts value in place of another.
	replace(old, value *Node) edit
	// insert adds members at an index, which in a map is the end. It may add only some, and is then asked again.
	insert(parent *Node, index int, members []*Node) edit
	remove(parent *Node, index int) edit
	// key spells a key.
	key(old *Node, name string) string
}

// Repair returns the text of have, changed to hold all of want. It fails unless the result parses,
// complies, and has every other value as it was.
func Repair(ctx context.Context, have *Document, want *Template) (string, error) {
	before := have
	for range maxRounds {
		if err := ctx.Err(); err != nil {
			return "", err
		}
		changes, err := changesFor(have, want)
		if err != nil {
			return "", err
		}
		if len(changes) == 0 {
			if err := cmp.Or(checkNothingLost(before, have, want), checkAccepted(before, have)); err != nil {
				return "", err
			}
			return have.bom + have.src, nil
		}
		edits, err := have.plan(changes)
		if err != nil {
			return "", err
		}
		text := have.apply(apart(edits))
		if text == have.bom+have.src {
			return "", notInPlace(changes[0].path)
		}
		if have, err = Parse(have.format, text); err != nil {
			return "", fmt.Errorf("this layout cannot be repaired in place, since the result would not parse: %w", err)
		}
	}
	return "", fmt.Errorf("the repair was not done after %d passes", maxRounds)
}

func notInPlace(path string) error {
	return fmt.Errorf("%s is written in a form that cannot be repaired in place", rootName(path))
}

// apart returns the splices of those edits that touch no earlier one.
func apart(edits []edit) (splices []splice) {
	slices.SortStableFunc(edits, func(a, b edit) int { return a[0].start - b[0].start })
	for _, e := range edits {
		if len(splices) == 0 {
			splices = append(splices, e...)
		} else if last := splices[len(splices)-1]; e[0].start > last.end || e[0].start == last.end && last.deletes() && e[0].deletes() {
			splices = append(splices, e...)
		}
	}
	return splices
}

func (s splice) deletes() bool { return s.text == "" && s.start < s.end }

type slot struct {
	parent *Node
	index  int
}

// plan returns the edits of one pass.
func (d *Document) plan(changes []change) (edits []edit, err error) {
	// What overrides a YAML alias or merge key comes last, because the repair of the anchor may make it needless.
	own := slices.DeleteFunc(slices.Clone(changes), func(c change) bool { return c.shared != nil })
	added, growing, removed := map[slot][]*Node{}, map[*Node]bool{}, map[*Node]int{}
	for _, c := range changes {
		if c.refusal != "" {
			return nil, fmt.Errorf("%s %s", rootName(c.path), c.refusal)
		}
	}
	for _, c := range own {
		if c.have == nil {
			added[slot{c.parent, c.index}], growing[c.parent] = append(added[slot{c.parent, c.index}], c.want), true
		} else if c.want == nil {
			removed[c.parent]++
		}
	}
	if len(own) > 0 {
		changes = own
	}
	for _, c := range changes {
		var e edit
		switch at := (slot{c.parent, c.index}); {
		case c.shared != nil:
			e = d.unshare(c)
		case c.have == nil && added[at] == nil, c.want == nil && growing[c.parent]:
			continue
		case c.have != nil && c.have.Key != nil && growing[c.have.parent]:
			continue // Until the new keys are there, this value may be what identifies its item.
		case c.have == nil:
			e, added[at] = d.editor.insert(c.parent, c.index, added[at]), nil
		case c.want == nil && c.have.inherited:
		case c.want == nil && d.format == YAML && c.parent.layout == block && removed[c.parent] == len(c.parent.Members):
			e = d.editor.replace(c.parent, &Node{Kind: c.parent.Kind})
		case c.want == nil:
			e = d.editor.remove(c.parent, c.index)
		case c.reform != nil:
			e = d.editor.replace(c.have, c.reform)
		default:
			e = d.editor.replace(c.have, c.want)
		}
		if len(e) == 0 {
			return nil, notInPlace(c.path)
		}
		edits = append(edits, e)
	}
	return edits, nil
}

// unshare writes a shared value out where it is used, so that the next pass can change it there alone.
func (d *Document) unshare(c change) edit {
	value := c.shared
	if c.have == c.shared && c.want != nil && c.reform == nil {
		value = c.want.withKey(c.shared.Key)
	}
	if c.shared.inherited {
		return d.editor.insert(c.shared.parent, len(c.shared.parent.Members), []*Node{value})
	}
	return d.editor.replace(c.shared, value)
}
