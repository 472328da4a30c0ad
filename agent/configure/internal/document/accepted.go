package document

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
)

// rejections are what a file's own tool refuses, where more than the keys of one map decide it. Each test takes
// a document.
var rejections = []struct {
	reason string
	test   func(*Node) bool
}{
	{"a Service with several ports needs a name for each; give the names in the template", unnamedPort},
	{"a Service of type ClusterIP cannot have a nodePort; list it under absent", strayNodePort},
	{"the value of a container's variable must be a string; quote it in the template", unquotedVariable},
	{"an object would stand both in a List and beside it; write the template as a List", listedTwice},
	{"two Dependabot updates would cover one directory; write the directories as the file does", overlappingUpdates},
	{"a field of project cannot be both given and dynamic; list one under absent", staticAndDynamic},
	{"a port would be published both on all addresses and on one; list the service's ports under exact", overlappingPorts},
	{"a module would have two values for one mypy option; write the modules as the file does", conflictingOverrides},
	{"a url-pattern would be mapped twice; write the patterns as the file does", mappedTwice},
}

// checkAccepted fails if a repair has given a file's tool a new reason to reject it.
func checkAccepted(before, after *Document) error {
	for _, r := range rejections {
		count := func(d *Document) int {
			return len(slices.DeleteFunc(slices.Clone(d.Root.Members), func(n *Node) bool { return !r.test(n) }))
		}
		if count(after) > count(before) {
			return fmt.Errorf("the result would be rejected, since %s", r.reason)
		}
	}
	return nil
}

func membersAt(n *Node, keys ...string) []*Node {
	if n = lookup(n, keys...); n == nil {
		return nil
	}
	return n.Members
}

func servicePorts(doc *Node) []*Node {
	if textAt(doc, "kind") != "Service" {
		return nil
	}
	return membersAt(doc, "spec", "ports")
}

func unnamedPort(doc *Node) bool {
	ports := servicePorts(doc)
	return len(ports) > 1 && slices.ContainsFunc(ports, func(port *Node) bool { return textAt(port, "name") == "" })
}

func strayNodePort(doc *Node) bool {
	return textAt(doc, "spec", "type") == "ClusterIP" &&
		slices.ContainsFunc(servicePorts(doc), func(port *Node) bool { return textAt(port, "nodePort") != "" })
}

func unquotedVariable(doc *Node) (found bool) {
	if isObject(doc) {
		walk(doc, []step{{text: "**"}, {text: "containers"}, {text: "env"}, {text: "value"}}, func(n *Node) {
			found = found || n.Kind == Number || n.Kind == Bool
		})
	}
	return found
}

func listedTwice(doc *Node) bool {
	if textAt(doc, "kind") != "List" {
		return false
	}
	id := func(n *Node) [3]string {
		return [3]string{textAt(n, "kind"), textAt(n, "metadata", "namespace"), textAt(n, "metadata", "name")}
	}
	return slices.ContainsFunc(membersAt(doc, "items"), func(item *Node) bool {
		return slices.ContainsFunc(doc.parent.Members, func(other *Node) bool { return id(other) == id(item) })
	})
}

func overlappingUpdates(doc *Node) bool {
	covered := map[[3]string]bool{}
	for _, update := range membersAt(doc, "updates") {
		for _, directory := range append([]*Node{update.Get("directory")}, membersAt(update, "directories")...) {
			if directory == nil {
				continue
			}
			key := [3]string{textAt(update, "package-ecosystem"), textAt(update, "target-branch"), rooted(textAt(directory))}
			if covered[key] {
				return true
			}
			covered[key] = key[0] != ""
		}
	}
	return false
}

func staticAndDynamic(doc *Node) bool {
	return slices.ContainsFunc(membersAt(doc, "project", "dynamic"), func(field *Node) bool { return doc.Get("project").Get(field.Value) != nil })
}

func overlappingPorts(doc *Node) bool {
	for _, service := range membersAt(doc, "services") {
		onAll, onOne := map[string]bool{}, map[string]bool{}
		for _, item := range membersAt(service, "ports") {
			address, port, fixed := binding(cmp.Or(textAt(item), shortForm(item)))
			if !fixed || strings.Contains(address, ":") { // IPv6 has ports of its own.
				continue
			}
			if onAll[port], onOne[port] = onAll[port] || address == "", onOne[port] || address != ""; onAll[port] && onOne[port] {
				return true
			}
		}
	}
	return false
}

func conflictingOverrides(doc *Node) bool {
	values := map[[2]string]string{}
	for _, override := range membersAt(doc, "tool", "mypy", "overrides") {
		if override.Get("module") == nil {
			continue
		}
		modules, _ := itemsOf(override.Get("module"))
		for _, module := range modules {
			for _, option := range override.Members {
				key := [2]string{module.Value, option.Key.Value}
				if earlier, given := values[key]; given && key[1] != "module" && earlier != textAt(option) {
					return true
				}
				values[key] = textAt(option)
			}
		}
	}
	return false
}

func mappedTwice(doc *Node) (found bool) {
	mapped := map[string]bool{}
	walk(doc, []step{{text: "web-app"}, {text: "servlet-mapping"}, {text: "url-pattern"}, {text: "*", item: true}}, func(n *Node) {
		found, mapped[textAt(n)] = found || mapped[textAt(n)], true
	})
	return found
}
