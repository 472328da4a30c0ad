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
	// replace puts value in place of a scalar, an alias or an empty collection.
	replace(old, value *Node) edit
	// insert adds members at an index, which is the end unless they are scalars in a list. It may add
	// only some, and is then asked again.
	insert(parent *Node, index int, members []*Node) edit
	remove(list *Node, index int) edit
	// key spells a key.
	key(old *Node, name string) string
}

// Repair returns the text of have, changed to hold all of want. It fails unless the result parses,
// complies, and has every other value as it was.
func Repair(ctx context.Context, have, want *Document) (string, error) {
	var m matcher
	expected := m.merged(have.Root, want.Root)
	if m.err != nil {
		return "", m.err
	}
	for range maxRounds {
		if err := ctx.Err(); err != nil {
			return "", err
		}
		p := planner{editor: have.editor}
		p.visit(have.Root, want.Root, "")
		if err := cmp.Or(p.match.err, p.err); err != nil {
			return "", err
		}
		if len(p.edits) == 0 {
			p.edits = p.unsharing
		}
		if len(p.edits) == 0 {
			if !equal(expected, have.Root) {
				return "", fmt.Errorf("the repair would also change %s, as happens when an anchor shares a value", firstChange(expected, have.Root, ""))
			}
			return have.bom + have.src, nil
		}
		text := have.apply(apart(p.edits))
		if text == have.bom+have.src {
			return "", notInPlace(firstChange(expected, have.Root, ""))
		}
		var err error
		if have, err = Parse(have.format, text); err != nil {
			return "", fmt.Errorf("this layout cannot be repaired in place, since the result would not parse: %w", err)
		}
	}
	return "", fmt.Errorf("the repair was not done after %d passes", maxRounds)
}

func notInPlace(key string) error {
	return fmt.Errorf("%s is written in a form that cannot be repaired in place", key)
}

// apart returns the splices of those edits that touch no earlier one.
func apart(edits []edit) (splices []splice) {
	slices.SortStableFunc(edits, func(a, b edit) int { return a[0].start - b[0].start })
	for _, e := range edits {
		if len(splices) == 0 || e[0].start > splices[len(splices)-1].end {
			splices = append(splices, e...)
		}
	}
	return splices
}

type planner struct {
	editor editor
	match  matcher
	edits  []edit
	// unsharing holds the edits that override a YAML alias or merge key. They come last, because the
	// repair of the anchor may make them needless.
	unsharing []edit
	err       error
}

func (p *planner) plan(into *[]edit, e edit, path string) {
	if e == nil {
		p.err = notInPlace(rootName(path))
		return
	}
	*into = append(*into, e)
}

func (p *planner) visit(have, want *Node, path string) {
	switch {
	case have.inherited || have.layout == alias:
		if _, lacking := p.match.likeness(have, want); lacking == 0 {
			return
		}
		if value := p.match.merged(have, want); have.inherited {
			p.plan(&p.unsharing, p.editor.insert(have.parent, len(have.parent.Members), []*Node{value}), path)
		} else {
			p.plan(&p.unsharing, p.editor.replace(have, value), path)
		}
	case byMember(have, want):
		var missing []*Node
		for i, partner := range p.match.pair(have, want) {
			if partner == nil {
				missing = append(missing, want.Members[i])
			} else {
				p.visit(partner, want.Members[i], memberPath(path, want, i))
			}
		}
		if len(missing) > 0 {
			p.plan(&p.edits, p.editor.insert(have, len(have.Members), missing), path)
		}
	case equal(have, want):
	case have.Kind == List && want.Kind == List && have.tag == want.tag:
		p.scalars(have, want, path)
	case len(have.Members) > 0:
		p.err = fmt.Errorf("%s has another type than in the template, and a repair would discard what it holds", rootName(path))
	default:
		p.plan(&p.edits, p.editor.replace(have, want), path)
	}
}

// scalars makes two lists equal, and leaves alone the items at either end that are.
func (p *planner) scalars(have, want *Node, path string) {
	old, wanted, index := have.Members, want.Members, 0
	if len(wanted) == 0 && have.layout == block {
		p.plan(&p.edits, p.editor.replace(have, want), path)
		return
	}
	for len(old) > 0 && len(wanted) > 0 && equal(old[len(old)-1], wanted[len(wanted)-1]) {
		old, wanted = old[:len(old)-1], wanted[:len(wanted)-1]
	}
	for ; index < min(len(old), len(wanted)); index++ {
		if !equal(old[index], wanted[index]) {
			p.plan(&p.edits, p.editor.replace(old[index], wanted[index]), path)
		}
	}
	if index < len(wanted) {
		p.plan(&p.edits, p.editor.insert(have, index, wanted[index:]), path)
	}
	for ; index < len(old); index++ {
		p.plan(&p.edits, p.editor.remove(have, index), path)
	}
}
