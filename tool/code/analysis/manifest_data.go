package analysis

import (
	"cmp"
	"encoding/json"
	"encoding/xml"
	"io"
	"maps"
	"regexp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
	"golang.org/x/mod/modfile"

	"github.com/tenon-go/tenon/internal/keylimit"
)

func readGoMod(m *Manifest, text string) error {
	file, err := modfile.ParseLax("go.mod", []byte(text), nil)
	if err != nil {
		return err
	}
	if file.Module != nil {
		m.Name = file.Module.Mod.Path
	}
	if file.Go != nil {
		m.setRuntime("go", file.Go.Version)
	}
	for _, r := range file.Require {
		if r.Indirect {
			m.add(r.Mod.Path, r.Mod.Version, "indirect")
		} else {
			m.add(r.Mod.Path, r.Mod.Version, "")
		}
	}
	return nil
}

func readGoWork(m *Manifest, text string) error {
	file, err := modfile.ParseWork("go.work", []byte(text), nil)
	if err != nil {
		return err
	}
	for _, use := range file.Use {
		m.members = append(m.members, use.Path)
	}
	return nil
}

// readPackageJSON reads Composer's manifest too.
func readPackageJSON(m *Manifest, text string) error {
	type versions map[string]string
	var file struct {
		Name, PackageManager                                                           string
		Dependencies, DevDependencies, PeerDependencies, OptionalDependencies, Require versions
		RequireDev                                                                     versions `json:"require-dev"`
		Scripts                                                                        map[string]json.RawMessage
		Engines, Workspaces                                                            json.RawMessage
	}
	// A field of the wrong type is an error, and the other fields are still read.
	err := json.Unmarshal([]byte(text), &file)
	m.Name, m.scripts = file.Name, slices.Collect(maps.Keys(file.Scripts))
	if strings.Contains(string(file.Scripts["test"]), "no test specified") {
		m.scripts = slices.DeleteFunc(m.scripts, func(name string) bool { return name == "test" })
	}
	if manager, _, _ := strings.Cut(file.PackageManager, "@"); among("pnpm yarn bun", manager) {
		m.Manager = manager
	}
	var engines struct{ Node string }
	if json.Unmarshal(file.Engines, &engines) == nil {
		m.setRuntime("node", engines.Node)
	}
	var workspaces struct{ Packages []string }
	if json.Unmarshal(file.Workspaces, &workspaces) == nil || json.Unmarshal(file.Workspaces, &workspaces.Packages) == nil {
		m.members = workspaces.Packages
	}
	for scope, lists := range map[string][]versions{
		"": {file.Dependencies, file.Require}, "dev": {file.DevDependencies, file.RequireDev},
		"peer": {file.PeerDependencies}, "optional": {file.OptionalDependencies},
	} {
		for _, list := range lists {
			for name, version := range list {
				m.add(name, version, scope)
			}
		}
	}
	return err
}

func readPnpmWorkspace(m *Manifest, text string) error {
	var file struct{ Packages []string }
	err := decodeYAML(text, &file)
	m.members = file.Packages
	return err
}

func decodeYAML(text string, into any) error {
	var document yaml.Node
	if err := yaml.Unmarshal([]byte(text), &document); err != nil {
		return err
	}
	if err := keylimit.YAML(&document); err != nil {
		return err
	}
	return document.Decode(into)
}

// decodeXML reads text that is already UTF-8, whatever its declaration says.
func decodeXML(text string, into any) error {
	decoder := xml.NewDecoder(strings.NewReader(text))
	decoder.Entity = xml.HTMLEntity
	decoder.CharsetReader = func(_ string, r io.Reader) (io.Reader, error) { return r, nil }
	return decoder.Decode(into)
}

var mavenProperty = regexp.MustCompile(`\$\{[^}]*\}`)

func readPom(m *Manifest, text string) error {
	type artifact struct {
		Group   string `xml:"groupId"`
		ID      string `xml:"artifactId"`
		Version string `xml:"version"`
		Scope   string `xml:"scope"`
	}
	var pom struct {
		artifact
		Parent       artifact   `xml:"parent"`
		Modules      []string   `xml:"modules>module"`
		Dependencies []artifact `xml:"dependencies>dependency"`
		Managed      []artifact `xml:"dependencyManagement>dependencies>dependency"`
		Properties   struct {
			All []struct {
				XMLName xml.Name
				Value   string `xml:",chardata"`
			} `xml:",any"`
		} `xml:"properties"`
	}
	if err := decodeXML(text, &pom); err != nil {
		return err
	}
	properties := map[string]string{"project.version": cmp.Or(pom.Version, pom.Parent.Version), "project.groupId": cmp.Or(pom.Group, pom.Parent.Group)}
	for _, p := range pom.Properties.All {
		properties[p.XMLName.Local] = p.Value
	}
	expand := func(text string) string {
		for range 4 {
			if len(text) < 200 {
				text = mavenProperty.ReplaceAllStringFunc(text, func(use string) string {
					if value := strings.TrimSpace(properties[use[2:len(use)-1]]); value != "" && len(value) < 200 {
						return value
					}
					return use
				})
			}
		}
		return strings.TrimSpace(text)
	}
	m.Name = expand(pom.ID)
	m.setRuntime("java", expand(cmp.Or(properties["maven.compiler.release"], properties["java.version"], properties["maven.compiler.source"])))
	for _, module := range pom.Modules {
		m.members = append(m.members, strings.TrimSpace(module))
	}
	for scope, artifacts := range map[string][]artifact{"": pom.Dependencies, "managed": pom.Managed, "parent": {pom.Parent}} {
		for _, a := range artifacts {
			if a.ID != "" {
				m.add(expand(a.Group)+":"+expand(a.ID), expand(a.Version), cmp.Or(scope, strings.TrimPrefix(expand(a.Scope), "compile")))
			}
		}
	}
	return nil
}

func readCsproj(m *Manifest, text string) error {
	var project struct {
		Sdk        string   `xml:",attr"`
		Frameworks []string `xml:"PropertyGroup>TargetFramework"`
		Packages   []struct {
			Include string `xml:",attr"`
			Version string `xml:",attr"`
			Element string `xml:"Version"`
		} `xml:"ItemGroup>PackageReference"`
	}
	err := decodeXML(text, &project)
	m.setRuntime("dotnet", strings.Join(project.Frameworks, " "))
	m.add(project.Sdk, "", "sdk")
	for _, p := range project.Packages {
		m.add(p.Include, cmp.Or(p.Version, p.Element), "")
	}
	return err
}
