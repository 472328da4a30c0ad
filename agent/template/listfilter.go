package template

import (
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"
)

// pass returns the items of a filter's input, and charges for going through them.
func (r *renderer) pass(in any) []any {
	items := r.items(in)
	r.spendOn(items)
	return items
}

// follow reads a filter's attribute argument, such as "owner.name" or 0, from an item. None is the item itself.
func (r *renderer) follow(item, attribute any) any {
	if attribute == nil {
		return item
	}
	from := &expr{kind: exprName, name: "item"}
	for part := range strings.SplitSeq(r.text(attribute), ".") {
		var key any = part
		if index, err := strconv.Atoi(part); err == nil {
			key = index
		}
		r.spend(1)
		item = r.item(item, key, from)
		from = &expr{kind: exprItem, args: []*expr{from, constant(key)}}
	}
	return item
}

// attributeOf is follow with the filter's attribute and default arguments.
func (p parameters) attributeOf(item any) any {
	value := p.r.follow(item, p.get("attribute"))
	if _, missing := value.(*undefined); missing && p.get("default") != nil {
		return p.get("default")
	}
	return defined(value)
}

// peek holds the filters that do not go through their input.
func (r *renderer) peek(in any, a arguments) any {
	if a.callee == "attr" {
		return r.item(in, r.parameters(a, "name").required("name"), nil)
	}
	r.parameters(a)
	if a.callee == "length" || a.callee == "count" {
		if text, ok := in.(string); ok {
			return utf8.RuneCountInString(text)
		}
		return len(r.items(in))
	}
	items := r.items(in)
	switch {
	case len(items) == 0:
		return r.missing("the " + a.callee + " item of an empty list")
	case a.callee == "first":
		return items[0]
	}
	return items[len(items)-1]
}

// shift makes the arguments of the filter or test that the first of them names.
func (r *renderer) shift(a arguments) arguments {
	return arguments{callee: r.text(defined(a.positional[0])), positional: a.positional[1:], named: a.named}
}

func (r *renderer) mapItems(in any, a arguments) any {
	if len(a.positional) > 0 {
		inner := r.shift(a)
		return each(r.pass(in), func(item any) any { return defined(r.applyFilter(item, inner)) })
	}
	p := r.parameters(a, "attribute", "default")
	p.required("attribute")
	return each(r.pass(in), p.attributeOf)
}

func (r *renderer) choose(in any, a arguments) any {
	var attribute any
	if strings.HasSuffix(a.callee, "attr") {
		if len(a.positional) == 0 {
			r.failf("%s needs the name of an attribute", a.callee)
		}
		attribute, a.positional = defined(a.positional[0]), a.positional[1:]
	}
	dropPassing := strings.HasPrefix(a.callee, "reject")
	return slices.DeleteFunc(slices.Clone(r.pass(in)), func(item any) bool {
		value := r.follow(item, attribute)
		if len(a.positional) == 0 {
			return truthy(defined(value)) == dropPassing
		}
		return r.applyTest(value, r.shift(a)) == dropPassing
	})
}

// keyed is an item with what it is ordered by.
type keyed struct{ item, key any }

// order holds the filters that compare items.
func (r *renderer) order(in any, a arguments) any {
	names := []string{"case_sensitive", "attribute"}
	switch a.callee {
	case "sort":
		names = []string{"reverse", "case_sensitive", "attribute"}
	case "dictsort":
		names, in = []string{"case_sensitive", "by", "reverse"}, r.mapping(in, a.callee).pairs()
	case "groupby":
		names = []string{"attribute", "default", "case_sensitive"}
	}
	p := r.parameters(a, names...)
	entries := each(r.pass(in), func(item any) keyed { return keyed{item, r.sortKey(item, p)} })
	byKey := func(a, b keyed) int { return r.compare(a.key, b.key) }
	switch {
	case a.callee == "unique":
		return r.unique(entries)
	case (a.callee == "min" || a.callee == "max") && len(entries) == 0:
		return r.missing("the " + a.callee + " of an empty list")
	case a.callee == "min":
		return slices.MinFunc(entries, byKey).item
	case a.callee == "max":
		return slices.MaxFunc(entries, byKey).item
	case p.flag("reverse"):
		slices.SortStableFunc(entries, func(a, b keyed) int { return byKey(b, a) })
	default:
		slices.SortStableFunc(entries, byKey)
	}
	var out []any
	for i, entry := range entries {
		switch {
		case a.callee != "groupby":
			out = append(out, entry.item)
		case i > 0 && byKey(entries[i-1], entry) == 0:
			group := out[len(out)-1].(tuple)
			group[1] = append(group[1].([]any), entry.item)
		default:
			out = append(out, tuple{p.attributeOf(entry.item), []any{entry.item}})
		}
	}
	return out
}

func (r *renderer) sortKey(item any, p parameters) any {
	fold := func(key any) any {
		if text, ok := key.(string); ok && !p.flag("case_sensitive") {
			r.spendOn(text)
			return strings.ToLower(text)
		}
		return key
	}
	if p.callee == "dictsort" {
		by := slices.Index([]string{"key", "value"}, p.text("by", "key"))
		if by < 0 {
			r.failf("dictsort sorts by \"key\" or by \"value\"")
		}
		return fold(item.(tuple)[by])
	}
	if attributes, ok := p.get("attribute").(string); ok && p.callee == "sort" {
		return each(strings.Split(attributes, ","), func(name string) any { return fold(defined(r.follow(item, name))) })
	}
	return fold(p.attributeOf(item))
}

func (r *renderer) unique(entries []keyed) (items []any) {
	seen := map[string]bool{}
	for _, entry := range entries {
		if key := r.text([]any{entry.key}); !seen[key] {
			seen[key] = true
			items = append(items, entry.item)
		}
	}
	return items
}

// mapping returns a value that must be one. None is empty, because Go writes an empty map as null.
func (r *renderer) mapping(value any, user string) *dict {
	if value == nil {
		return &dict{}
	}
	d, ok := value.(*dict)
	if !ok {
		r.failf("%s needs a mapping, not %s", user, describe(value))
	}
	return d
}

func (r *renderer) listFilter(in any, a arguments) any {
	items := r.pass(in)
	switch a.callee {
	case "join":
		p := r.parameters(a, "d", "attribute")
		return r.join(each(items, p.attributeOf), p.text("d", ""))
	case "sum":
		p := r.parameters(a, "attribute", "start")
		total := p.get("start")
		if total == nil {
			total = 0
		}
		for _, item := range items {
			total = r.operate("+", total, p.attributeOf(item))
		}
		return total
	case "batch":
		return r.divide(items, r.parameters(a, "linecount", "fill_with"), "linecount")
	case "slice":
		return r.divide(items, r.parameters(a, "slices", "fill_with"), "slices")
	}
	r.parameters(a)
	switch a.callee {
	case "items":
		return r.mapping(in, a.callee).pairs()
	case "reverse":
		items = slices.Clone(items)
		slices.Reverse(items)
		if _, isText := in.(string); isText {
			return r.join(items, "")
		}
	}
	return items
}

// divide makes the rows of batch, which fixes their length, or of slice, which fixes their number.
func (r *renderer) divide(items []any, p parameters, by string) (rows []any) {
	n, fill := p.integer(by, 0), p.get("fill_with")
	if n < 1 {
		r.failf("the %s of %s must be at least 1", by, p.callee)
	}
	r.allowItems(n, 1)
	add := func(length, filledLength int) {
		row := slices.Clone(items[:length])
		for fill != nil && len(row) < filledLength {
			row = append(row, fill)
		}
		rows, items = append(rows, row), items[length:]
	}
	if by == "linecount" {
		for len(items) > 0 {
			add(min(n, len(items)), n)
		}
		return rows
	}
	short, long := len(items)/n, len(items)%n
	for i := range n {
		if i < long {
			add(short+1, 0)
		} else {
			add(short, short+1)
		}
	}
	return rows
}
