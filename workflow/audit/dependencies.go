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

// dependencyFolder returns the outermost folder above a file whose name is that of dependencies, or "".
func dependencyFolder(file string) string {
	dirs := strings.Split(path.Dir(file), "/")
	return path.Join(dirs[:1+slices.IndexFunc(dirs, func(dir string) bool { return among(dependencyFolders, strings.ToLower(dir)) })]...)
}

// installedIn returns the folders that a package manager has filled, but whose names do not tell. Many projects
// keep their own code in lib, so it takes a manifest beside it and, for Foundry, Solidity in it.
func installedIn(ws *workspace.Workspace, files []string) []string {
	found, sources := map[string]bool{}, map[string]string{}
	var libs []string
	for _, file := range files {
		switch dir := path.Dir(file); path.Base(file) {
		case "foundry.toml", "remappings.txt", ".dapprc":
			profile := foundryIn(ws, dir)
			if profile.Libs == nil {
				profile.Libs = []string{"lib"}
			}
			// A folder that holds the project itself is a monorepo's, and not a package manager's.
			for _, lib := range append(profile.Libs, "dependencies") {
				if lib = path.Join(dir, lib); !strings.HasPrefix(file, lib+"/") {
					libs = append(libs, lib)
				}
			}
			sources[file] = path.Join(dir, cmp.Or(profile.Src, "src"))
		case "mix.exs":
			found[path.Join(dir, "deps")] = true
		case "Podfile":
			found[path.Join(dir, "Pods")] = true
		case "pyvenv.cfg":
			if dir != "." { // An environment may be made in a folder of source. Its packages are in site-packages.
				for _, name := range strings.Fields("bin Scripts include Include share") {
					found[path.Join(dir, name)] = true
				}
			}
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
	// A project may say that its source is there. A dependency says so too, but has its manifest inside.
	return slices.DeleteFunc(slices.Sorted(maps.Keys(found)), func(dir string) bool {
		for manifest, source := range sources {
			if source == dir || source == path.Dir(dir) || strings.HasPrefix(source, dir+"/") && !strings.HasPrefix(manifest, dir+"/") {
				return true
			}
		}
		return false
	})
}
