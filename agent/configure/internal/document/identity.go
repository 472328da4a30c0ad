package document

import (
	"cmp"
	"path"
	"slices"
	"strconv"
	"strings"
)

// An identity is the keys that together tell an item from its neighbours.
type identity []idKey

type idKey struct {
	name, fallback      string
	optional, defaulted bool
}

func identitiesOf(text string) (identities []identity) {
	for alternative := range strings.SplitSeq(text, "|") {
		var keys identity
		for word := range strings.FieldsSeq(alternative) {
			var k idKey
			word, k.optional = strings.CutSuffix(word, "?")
			k.name, k.fallback, k.defaulted = strings.Cut(word, "=")
			keys = append(keys, k)
		}
		if keys != nil {
			identities = append(identities, keys)
		}
	}
	return identities
}

// of returns the value of the key in an item, without the part that a repair may change. A name in parentheses
// stands for a value that is worked out from the whole item.
func (k idKey) of(item *Node) (value string, found bool) {
	steps := strings.Split(k.name, ".")
	value = cmp.Or(textAt(item, k.name), textAt(item, steps...))
	if last := len(steps) - 1; k.compound() {
		value = canonical(lookup(item, steps[:last]...).Get(steps[last]))
	}
	switch k.name {
	case "(conditions)":
		value = conditions(item)
	case "(hostPort)":
		if textAt(item, "published") != "" {
			value = hostPort(shortForm(item))
		}
	case "(secretFile)":
		value = secretFile(shortForm(item))
	case "(configFile)":
		value = configFile(shortForm(item))
	case "includes": // A Maven resource that only excludes files starts from all of them.
		if value == "" && item.Get("excludes") != nil {
			value = "**"
		}
	case "mountPath":
		if value != "" {
			value = path.Clean(value)
		}
	case "with.path": // An artifact's name can be uploaded only once.
		if strings.Contains(textAt(item, "uses"), "/upload-artifact@") && textAt(item, "with", "name") != "" {
			value = ""
		}
	case "uses":
		value, _, _ = strings.Cut(strings.ToLower(value), "@")
	case "with.registry": // A login that names none is to Docker Hub.
		if value == "" && textAt(item, "with", "username") != "" {
			value = "docker.io"
		}
	case "http": // An Ingress rule for every host.
		if item.Get("http") != nil {
			value = "http"
		}
	case "repo":
		value = strings.TrimSuffix(strings.TrimSuffix(value, "/"), ".git")
	case "directory":
		if value = cmp.Or(value, textAt(item, "directories")); value != "" {
			value = rooted(value)
		}
	case "apiVersion":
		if group, _, versioned := strings.Cut(value, "/"); group == "extensions" { // Its kinds moved to other groups.
			value = ""
		} else if versioned {
			value = group
		} else if value != "" {
			value = "core"
		}
	case "spring.profiles":
		value = profileOf(item, "")
	}
	return cmp.Or(value, k.fallback), value != "" || k.defaulted
}

// askedBy is like of, for an item of a template, which may leave an optional key open even if it has a default.
func (k idKey) askedBy(item *Node) (value string, found bool) {
	if k.optional {
		k.fallback, k.defaulted = "", false
	}
	return k.of(item)
}

// compound reports whether the key's value is a map or a list, of which a template may give only a part.
func (k idKey) compound() bool {
	return slices.Contains(compoundKeys, k.name[strings.LastIndex(k.name, ".")+1:])
}

// canonical spells a value so that the order of its members makes no difference.
func canonical(n *Node) string {
	if n == nil || len(n.Members) == 0 {
		return textAt(n)
	}
	members := each(n.Members, func(member *Node) string {
		if n.Kind == Map {
			return member.Key.Value + "=" + strconv.Quote(canonical(member))
		}
		return strconv.Quote(canonical(member))
	})
	slices.Sort(members)
	return strings.Join(members, ",")
}

// conditions spells an item that is a set of conditions. What its lists hold is left out, since a repair adds to those.
func conditions(item *Node) string {
	if item.Kind != Map {
		return ""
	}
	members := each(item.Members, func(n *Node) string {
		if n.Kind == List {
			return n.Key.Value
		}
		return n.Key.Value + "=" + strconv.Quote(canonical(n))
	})
	slices.Sort(members)
	return strings.Join(members, ",")
}
