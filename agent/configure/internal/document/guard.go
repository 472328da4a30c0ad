package document

import (
	"fmt"
	"slices"
	"strings"
)

// A guard checks a finished repair: each value of the file is still there, in its order, unless the template
// names that very value. It reads the same tables as the matcher and calls none of its code, so that a
// mistake there is not made again here.
type guard struct {
	// absent holds the values that the spec asks to have removed.
	absent map[*Node]bool
}

func checkNothingLost(before, after *Document, want *Template) error {
	old := before.Root.clone()
	g := guard{absent: want.unwanted(old)}
	if path, lost := g.lostItem(old, after.Root, want.root, ""); lost {
		return fmt.Errorf("the repair would also change %s, which the template does not name; an anchor may share a value with it", rootName(path))
	}
	return nil
}

// named holds the values of one item or document of the template by their full names, dotted or nested.
type named map[string]*Node

func fullName(outer, key string) string {
	return outer + "." + strings.ToLower(strings.ReplaceAll(key, "-", ""))
}

func (all named) collect(n *Node, name string) named {
	all[name] = n
	for _, member := range n.Members {
		if n.Kind == Map {
			all.collect(member, fullName(name, member.Key.Value))
			all[name+"\x00"+member.Key.Value] = member // Its exact spelling, for keys that differ only in case.
		} else if key, value, ok := strings.Cut(member.Value, "="); ok && n.assignments {
			all[fullName(name, key)] = &Node{Kind: String, Value: value}
		}
	}
	return all
}

// lost returns a value of before that after lacks. asked is what the template has at that name, or nil.
func (g guard) lost(before, after, asked *Node, all named, name, path string) (string, bool) {
	switch {
	case g.absent[before] || equal(before, after) || asked != nil && asked.exact && equal(asked, after):
		return "", false
	case before.Kind == Map && (after == nil && len(before.Members) > 0 || after != nil && after.Kind == Map):
		for i, member := range before.Members {
			key := member.Key.Value
			if after.Get(key) == nil && asked != nil && slices.ContainsFunc(asked.Members, func(n *Node) bool { return n.replaces && slices.Contains(n.rivals, key) }) {
				continue
			}
			inner := all[name+"\x00"+key]
			if inner == nil {
				inner = all[fullName(name, key)]
			}
			if where, lost := g.lost(member, after.Get(key), inner, all, fullName(name, key), memberPath(path, before, i)); lost {
				return where, true
			}
		}
		return "", false
	case before.Kind == List && after == nil:
		return path, len(before.Members) == 0 || slices.ContainsFunc(before.Members, func(n *Node) bool { return !g.absent[n] })
	case after == nil:
		return path, true
	case before.Kind == List && after.Kind == List && asked != nil && asked.positional:
		for i, item := range before.Members {
			scope := named{}
			if namer := counterpart(asked, item, i); namer != nil {
				scope.collect(namer, "")
			}
			if where, lost := g.lost(item, counterpart(after, item, i), scope[""], scope, "", memberPath(path, before, i)); lost {
				return where, true
			}
		}
		return "", false
	case before.Kind == List && after.Kind == List:
		return g.lostItem(before, after, asked, path)
	case asked == nil && before.Kind != Null:
		return path, true
	case len(before.Members) == 0 && before.Value == "":
		return "", false
	case before.scalar() && (after.scalar() || asked.choice):
		return path, !equal(asked, after)
	case before.scalar() && after.Kind == List:
		return g.lostItem(&Node{Kind: List, Members: []*Node{before}}, after, asked, path)
	case after.Kind == Map && asked.names: // The names have become keys.
		return path, slices.ContainsFunc(append([]*Node{before}, before.Members...), func(n *Node) bool {
			return n.scalar() && !g.absent[n] && after.Get(n.Value) == nil
		})
	}
	return path, true
}

// lostItem looks for each item of before, in order, among those of after.
func (g guard) lostItem(before, after, asked *Node, path string) (string, bool) {
	naming := namersIn(asked)
	rest := after.Members
	for i, item := range before.Members {
		if g.absent[item] {
			continue
		}
		at := 0
		if len(rest) == 0 || !equal(item, rest[0]) {
			scopes := []named{{}}
			for _, namer := range naming(item, len(before.Members)) {
				scopes = append(scopes, named{}.collect(namer, ""))
			}
			here := memberPath(path, before, i)
			where := ""
			at = slices.IndexFunc(rest, func(later *Node) bool {
				return slices.ContainsFunc(scopes, func(all named) bool {
					place, lost := g.lost(item, later, all[""], all, "", here)
					if later == rest[0] {
						where = place
					}
					return !lost
				})
			})
			if at < 0 && len(rest) == 0 {
				return here, true
			} else if at < 0 {
				return where, true
			}
		}
		rest = rest[at+1:]
	}
	return "", false
}

// namersIn returns a function that gives the items of a template's list which name an item of the file's.
func namersIn(asked *Node) func(item *Node, neighbours int) []*Node {
	if asked == nil {
		return func(*Node, int) []*Node { return nil }
	}
	items := asked.Members
	if asked.Kind == Map {
		items = nil
		for _, member := range asked.Members {
			items = append(items, &Node{Kind: String, Value: member.Key.Value + "=" + textAt(member)}, &Node{Kind: String, Value: member.Key.Value})
		}
	} else if asked.scalar() {
		items = []*Node{asked}
	}
	identities := slices.Concat(asked.identities, usualKeys)
	marks := func(n *Node) (marks []string) {
		if n.scalar() {
			return []string{scalarKey(asked, n)}
		}
		for i, keys := range identities {
			if value, found := keys[0].of(n); found {
				marks = append(marks, fmt.Sprint(i, " ", value))
			}
		}
		return marks
	}
	marked := map[string][]*Node{}
	for _, n := range items {
		for _, mark := range marks(n) {
			marked[mark] = append(marked[mark], n)
		}
	}
	// disagree reports whether an item of the file and one of the template differ in the first identity that both have.
	disagree := func(a, b *Node) bool {
		for _, keys := range identities {
			complete, differ := true, false
			for _, k := range keys {
				x, inA := k.of(a)
				y, inB := k.askedBy(b)
				complete, differ = complete && (k.optional || inA && inB), differ || inA && inB && x != y
			}
			if complete && (!differ || !asked.unique) {
				return differ
			}
		}
		return !a.scalar()
	}
	return func(item *Node, neighbours int) (found []*Node) {
		if neighbours == 1 && len(items) == 1 && (asked.single || asked.documents && (!isObject(item) || !namesObject(items[0]))) {
			if profileOf(item, "") == profileOf(items[0], "") {
				return items
			}
		}
		for _, mark := range marks(item) {
			found = append(found, marked[mark]...)
		}
		if asked.documents && len(found) == 0 {
			found = slices.Clone(items)
		} else if asked.documents {
			found = append(found, slices.DeleteFunc(slices.Clone(items), func(n *Node) bool { return n.Get("metadata").Get("name") != nil })...)
		}
		return slices.DeleteFunc(found, func(n *Node) bool { return disagree(item, n) })
	}
}
