package analysis

import (
	"cmp"
	"errors"
	"fmt"
	"path"
	"strings"

	"github.com/pelletier/go-toml/v2"

	"github.com/tenon-go/tenon/internal/keylimit"
)

// A node is a value of a TOML document. One that is missing, or of another type than is asked for,
// reads as empty.
type node struct{ value any }

func parseTOML(text string) (node, error) {
	if err := keylimit.TOML([]byte(text)); err != nil {
		return node{}, err
	}
	var document map[string]any
	err := toml.Unmarshal([]byte(text), &document)
	if syntax, ok := errors.AsType[*toml.DecodeError](err); ok {
		line, _ := syntax.Position()
		err = fmt.Errorf("line %d: %w", line, err)
	}
	return node{document}, err
}

func (n node) at(keys ...string) node {
	for _, key := range keys {
		table, _ := n.value.(map[string]any)
		n = node{table[key]}
	}
	return n
}

func (n node) text() string {
	text, _ := n.value.(string)
	return text
}

func (n node) texts() []string {
	var all []string
	items, _ := n.value.([]any)
	for _, item := range items {
		if text, ok := item.(string); ok {
			all = append(all, text)
		}
	}
	return all
}

func (n node) entries(yield func(string, node) bool) {
	table, _ := n.value.(map[string]any)
	for key, value := range table {
		if !yield(key, node{value}) {
			return
		}
	}
}

// addTable reads a table of name = "version" or name = {version = "..."}.
func (m *Manifest) addTable(table node, scope string) {
	for name, d := range table.entries {
		version := cmp.Or(d.text(), d.at("version").text(), d.at("git").text(), d.at("url").text(), d.at("path").text())
		if d.at("workspace").value == true {
			version = "workspace"
		}
		if name == "python" && m.Manager == "poetry" {
			m.setRuntime("python", version)
		} else {
			m.add(cmp.Or(d.at("package").text(), name), version, scope)
		}
	}
}

func (m *Manifest) setMembers(workspace node) {
	m.members = workspace.at("members").texts()
	for _, pattern := range workspace.at("exclude").texts() {
		m.members = append(m.members, "!"+pattern)
	}
}

func readPyproject(m *Manifest, text string) error {
	doc, err := parseTOML(text)
	project, poetry := doc.at("project"), doc.at("tool", "poetry")
	for _, manager := range []string{"pdm", "uv", "poetry"} {
		if doc.at("tool", manager).value != nil {
			m.Manager = manager
		}
	}
	m.Name = cmp.Or(project.at("name").text(), poetry.at("name").text())
	m.setRuntime("python", project.at("requires-python").text())
	m.setMembers(doc.at("tool", "uv", "workspace"))
	addList := func(list node, scope string) {
		for _, requirement := range list.texts() {
			m.addRequirement(requirement, scope)
		}
	}
	addList(project.at("dependencies"), "")
	addList(doc.at("build-system", "requires"), "build")
	addList(doc.at("tool", "uv", "dev-dependencies"), "dev")
	for _, groups := range []node{project.at("optional-dependencies"), doc.at("dependency-groups"), doc.at("tool", "pdm", "dev-dependencies")} {
		for group, list := range groups.entries {
			addList(list, group)
		}
	}
	m.addTable(poetry.at("dependencies"), "")
	m.addTable(poetry.at("dev-dependencies"), "dev")
	for group, table := range poetry.at("group").entries {
		m.addTable(table.at("dependencies"), group)
	}
	return err
}

func readPipfile(m *Manifest, text string) error {
	doc, err := parseTOML(text)
	m.setRuntime("python", doc.at("requires", "python_version").text())
	m.addTable(doc.at("packages"), "")
	m.addTable(doc.at("dev-packages"), "dev")
	return err
}

func readCargo(m *Manifest, text string) error {
	doc, err := parseTOML(text)
	m.Name = doc.at("package", "name").text()
	m.setRuntime("rust", cmp.Or(doc.at("package", "rust-version").text(), doc.at("workspace", "package", "rust-version").text()))
	m.setMembers(doc.at("workspace"))
	m.addTable(doc.at("workspace", "dependencies"), "workspace")
	tables := []node{doc}
	for _, target := range doc.at("target").entries {
		tables = append(tables, target)
	}
	for _, table := range tables {
		m.addTable(table.at("dependencies"), "")
		m.addTable(table.at("dev-dependencies"), "dev")
		m.addTable(table.at("build-dependencies"), "build")
	}
	return err
}

// readFoundry takes Soldeer's dependencies, and the libraries that remappings name.
func readFoundry(m *Manifest, text string) error {
	doc, err := parseTOML(text)
	profile := doc.at("profile", "default")
	m.setRuntime("solc", cmp.Or(profile.at("solc").text(), profile.at("solc_version").text(), profile.at("solc-version").text()))
	m.addTable(doc.at("dependencies"), "")
	for _, remapping := range profile.at("remappings").texts() {
		if _, target, ok := strings.Cut(remapping, "=lib/"); ok {
			name, _, _ := strings.Cut(target, "/")
			m.add(name, "", "lib")
		}
	}
	return err
}

// addLibraries adds the submodules in lib, which is where forge installs a dependency.
func (m *Manifest) addLibraries(submodules []string) {
	for _, dir := range submodules {
		if path.Dir(dir) == path.Join(path.Dir(m.Path), "lib") {
			m.add(path.Base(dir), "", "lib")
		}
	}
	m.sortDependencies()
}

// readVersionCatalog reads the file in which Gradle builds keep their versions.
func readVersionCatalog(m *Manifest, text string) error {
	doc, err := parseTOML(text)
	for scope, table := range map[string]node{"": doc.at("libraries"), "plugin": doc.at("plugins")} {
		for _, d := range table.entries {
			if d.text() != "" {
				m.addCoordinates(d.text(), scope)
				continue
			}
			name := cmp.Or(d.at("module").text(), d.at("id").text(), d.at("group").text()+":"+d.at("name").text())
			m.add(name, cmp.Or(d.at("version").text(), doc.at("versions", d.at("version", "ref").text()).text()), scope)
		}
	}
	return err
}
