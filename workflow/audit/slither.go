package audit

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/tenon-go/tenon/agent"
	"github.com/tenon-go/tenon/internal/clip"
	"github.com/tenon-go/tenon/tool/shell"
	"github.com/tenon-go/tenon/tool/workspace"
)

// Slither runs slither on each Solidity project in scope. A Foundry or Hardhat build can run any program, so it
// is used only where files and the network are confined. Otherwise, or if that build fails, the solc on the PATH
// compiles the files, with imports from the remappings, node_modules and lib. slither.config.json is never used.
func Slither() Analyzer {
	return Analyzer{Name: "Slither", Files: []string{"*.sol"}, Run: runSlither, copies: true}
}

// A solidityProject is a folder whose files are compiled together.
type solidityProject struct {
	dir string
	// build is Slither's name for the project's own, if it has one.
	build string
}

func projectOf(ws *workspace.Workspace, file string) solidityProject {
	for dir := path.Dir(file); ; dir = path.Dir(dir) {
		has := func(name string) bool { _, err := ws.Stat(path.Join(dir, name)); return err == nil }
		switch {
		case has("foundry.toml"):
			return solidityProject{dir, "foundry"}
		case has("hardhat.config.js"), has("hardhat.config.ts"), has("hardhat.config.cjs"):
			return solidityProject{dir, "hardhat"}
		case dir == ".":
			return solidityProject{dir: dir}
		}
	}
}

func runSlither(ctx context.Context, ws *workspace.Workspace, files []string) (leads []Lead, failed error) {
	containment, err := ws.Containment(ctx)
	if err != nil {
		return nil, err
	}
	projects := map[solidityProject][]string{}
	for _, file := range files {
		project := projectOf(ws, file)
		projects[project] = append(projects[project], file)
	}
	var remarks []string
	for _, project := range slices.SortedFunc(maps.Keys(projects), func(a, b solidityProject) int { return strings.Compare(a.dir, b.dir) }) {
		if project.build != "" {
			why := "needs a sandbox that confines files and the network"
			if containment.Complete {
				found, err := project.analyse(ctx, ws, projects[project], true)
				if errors.Is(err, exec.ErrNotFound) || agent.IsFatal(ctx, err) {
					return nil, err
				} else if err == nil {
					leads = append(leads, found...)
					continue
				}
				// Slither keeps the build's own errors to itself, and only misses its output.
				if why = "failed: " + clip.Line(err.Error(), 300); strings.Contains(why, "build-info") {
					why = "did not compile. Build it once by hand, which installs its compiler and dependencies or shows why"
				}
			}
			remarks = append(remarks, fmt.Sprintf("It called solc directly, since the %s build in %q %s", project.build, project.dir, strings.TrimSuffix(why, ".")+"."))
		}
		found, err := project.analyse(ctx, ws, projects[project], false)
		leads, failed = append(leads, found...), errors.Join(failed, err)
	}
	if remarks == nil {
		return leads, failed
	}
	said := remark(strings.Join(remarks, " "))
	if failed == nil {
		return leads, said
	}
	return leads, errors.Join(failed, said)
}

// analyse runs Slither in a fresh copy.
func (p solidityProject) analyse(ctx context.Context, ws *workspace.Workspace, files []string, ownBuild bool) ([]Lead, error) {
	dir, err := os.MkdirTemp("", "tenon-slither-")
	if err != nil {
		return nil, err
	}
	defer os.RemoveAll(dir)
	scratch, err := copyWith(ctx, ws, files)
	if err != nil {
		return nil, err
	}
	defer scratch.Close()
	target, build, config, output := ".", p.build, filepath.Join(dir, "config.json"), filepath.Join(dir, "out.sarif")
	if !ownBuild {
		target, build = filepath.Join(dir, "input.json"), "solc-json"
		err = errors.Join(p.writeSolcInput(ctx, ws, files, target), p.hideFoundry(ctx, ws, scratch))
	}
	if err := errors.Join(err, os.WriteFile(config, []byte("{}"), 0o600)); err != nil {
		return nil, err
	}
	out, err := runAnalyzer(ctx, scratch, shell.Command{
		Dir: p.dir, Shares: []string{dir},
		Env: []string{"npm_config_offline=true", "npm_config_yes=false"}, // Or npx would download a Hardhat that is not installed.
		Args: []string{
			"slither", target, "--compile-force-framework", build, "--skip-clean", "--config-file", config, "--triage-database", filepath.Join(dir, "none.json"),
			"--exclude-informational", "--exclude-optimization", "--fail-none", "--disable-color", "--sarif", output,
		},
	})
	if err != nil {
		return nil, withoutTraceback(err)
	}
	results, err := os.ReadFile(output)
	if err != nil {
		return nil, fmt.Errorf("it wrote no results: %s", out)
	}
	leads, err := ParseLeads(string(results))
	for i, lead := range leads {
		if lead.File != "" && !path.IsAbs(lead.File) {
			leads[i].File = path.Join(p.dir, lead.File)
		}
	}
	return leads, err
}

// noise matches Python's stack frames, and Slither's log of the commands that it starts.
var noise = regexp.MustCompile(`(?m)Traceback \(most recent call last\):\n(?: .*\n)*|^During handling of the above.*\n|(?:INFO:CryticCompile:)?'[^'\n]*' running.*\n`)

func withoutTraceback(err error) error {
	if text := noise.ReplaceAllString(err.Error(), ""); text != err.Error() {
		return errors.New(text)
	}
	return err
}

// hideFoundry deletes from the copy each foundry.toml in and above the project. Slither asks Forge for the
// settings in one even when it is told to call solc, and then crashes on a target outside the project.
func (p solidityProject) hideFoundry(ctx context.Context, ws, scratch *workspace.Workspace) error {
	top, dir := scratch.Dir(), p.dir
	out, _ := ws.Git(ctx, "rev-parse", "--show-prefix") // Outside a repository there is none.
	prefix := strings.TrimRight(string(out), "/\r\n")
	if above, whole := strings.CutSuffix(top, filepath.FromSlash("/"+prefix)); whole && prefix != "" {
		top, dir = above, path.Join(prefix, dir)
	}
	root, err := os.OpenRoot(top)
	if err != nil {
		return err
	}
	defer root.Close()
	for ; ; dir = path.Dir(dir) {
		if err := root.Remove(path.Join(dir, "foundry.toml")); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
		if dir == "." {
			return nil
		}
	}
}

func (p solidityProject) writeSolcInput(ctx context.Context, ws *workspace.Workspace, files []string, to string) error {
	type source struct {
		Content string `json:"content"`
	}
	var input struct {
		Language string            `json:"language"`
		Sources  map[string]source `json:"sources"`
		Settings struct {
			Remappings []string `json:"remappings"`
		} `json:"settings"`
	}
	input.Language, input.Sources, input.Settings.Remappings = "Solidity", map[string]source{}, append([]string{}, p.remappings(ctx, ws)...)
	for _, file := range files {
		content, err := ws.ReadFile(file) // Slither reads the file too, and needs the same offsets.
		if err != nil {
			return err
		}
		if rest, marked := bytes.CutPrefix(content, []byte("\ufeff")); marked {
			content = append([]byte("   "), rest...)
		}
		input.Sources[strings.TrimPrefix(file, p.dir+"/")] = source{string(content)}
	}
	compilation, err := json.Marshal(input)
	if err != nil {
		return err
	}
	return os.WriteFile(to, compilation, 0o600)
}

// remappings go by the customs of Hardhat and Foundry. Of two for one prefix, solc takes the later.
func (p solidityProject) remappings(ctx context.Context, ws *workspace.Workspace) (list []string) {
	has := func(name string) bool { _, err := ws.Stat(path.Join(p.dir, name)); return err == nil }
	for _, dir := range []string{"node_modules", "lib"} {
		// Either may be missing.
		_, _ = ws.Walk(ctx, workspace.WalkOptions{Path: path.Join(p.dir, dir), Depth: 1, Ignored: true}, func(entry workspace.Entry) error {
			name, target := path.Base(entry.Path), strings.TrimPrefix(entry.Path, p.dir+"/")
			if dir == "lib" && has(target+"/src") {
				target += "/src"
			}
			// A package must not stand in for one of the project's own folders.
			if !has(name) && entry.Kind != workspace.File {
				list = append(list, name+"/="+target+"/")
			}
			return nil
		})
	}
	text, _ := ws.ReadText(path.Join(p.dir, "remappings.txt"))
	for _, line := range slices.Concat(text.Lines(), foundryIn(ws, p.dir).Remappings) {
		if line = strings.TrimSpace(line); strings.Contains(line, "=") && line[0] != '#' {
			list = append(list, line)
		}
	}
	return list
}
