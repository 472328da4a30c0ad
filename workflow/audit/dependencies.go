package audit

import (
	"cmp"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/pelletier/go-toml/v2"

	"github.com/tenon-go/tenon/tool/workspace"
)

const dependencyFolders = "node_modules vendor third_party third-party thirdparty bower_components site-packages __pypackages__ .yarn"

// foundryProfile is the default profile of a foundry.toml.
type foundryProfile struct {
	Src        string   `toml:"src"`
	Libs       []string `toml:"libs"`
	Remappings []string `toml:"remappings"`
}

// foundryIn returns the zero profile for a missing or broken file, which leaves Foundry's defaults.
func foundryIn(ws *workspace.Workspace, dir string) foundryProfile {
	var config struct {
		Profile map[string]foundryProfile `toml:"profile"`
	}
	text, _ := ws.ReadText(path.Join(dir, "foundry.toml"))
	_ = toml.Unmarshal([]byte(text.Content), &config)
	return config.Profile["default"]
}

// below returns the one of dirs that a file is in, or "".
func below(dirs []string, file string) string {
	for _, dir := range dirs {
		if strings.HasPrefix(file, dir+"/") {
			return dir
		}
	}
	return ""
}

// installedIn returns the folders that a package manager has filled, but whose names do not tell. Many projects
// keep their own code in lib, so it takes a manifest beside it and, for Foundry, Solidity in it.
func installedIn(ws *workspace.Workspace, files []string) []string {
	found := map[string]bool{}
	var libs, sources []string
	for _, file := range files {
		switch dir := path.Dir(file); path.Base(file) {
		case "foundry.toml", "remappings.txt", ".dapprc":
			profile := foundryIn(ws, dir)
			if profile.Libs == nil {
				profile.Libs = []string{"lib"}
			}
			for _, lib := range append(profile.Libs, "dependencies") {
				libs = append(libs, path.Join(dir, lib))
			}
			sources = append(sources, path.Join(dir, cmp.Or(profile.Src, "src")))
		case "mix.exs":
			found[path.Join(dir, "deps")] = true
		case "Podfile":
			found[path.Join(dir, "Pods")] = true
		case "pyvenv.cfg":
			found[dir] = true
		}
	}
	slices.Sort(libs) // The outermost comes first.
	for _, file := range files {
		if lib := below(libs, file); lib != "" && path.Ext(file) == ".sol" {
			if name, _, nested := strings.Cut(file[len(lib)+1:], "/"); nested {
				found[lib+"/"+name] = true
			}
		}
	}
	// A project may say that its source is there. That of a dependency is deeper, and has its manifest inside.
	return slices.DeleteFunc(slices.Sorted(maps.Keys(found)), func(dir string) bool {
		return slices.Contains(sources, dir) || slices.Contains(sources, path.Dir(dir))
	})
}
