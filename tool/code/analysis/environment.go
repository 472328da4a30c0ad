package analysis

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/tenon-go/tenon/internal/phrase"
	"github.com/tenon-go/tenon/tool/code/internal/source"
	"github.com/tenon-go/tenon/tool/outline"
	"github.com/tenon-go/tenon/tool/workspace"
)

// EnvironmentOptions configures [DetectEnvironment]. The zero value works.
type EnvironmentOptions struct {
	// SkipSource opens no source file. That is much quicker, but misses Go's benchmarks and the
	// variables that only code names.
	SkipSource bool
}

// Environment is what a repository is built, tested and run with.
type Environment struct {
	// Languages come largest first.
	Languages []Language `json:"languages"`
	// Frameworks are the well-known ones that a manifest depends on directly.
	Frameworks      []string `json:"frameworks"`
	PackageManagers []string `json:"package_managers"`
	// Manifests come nearest the root first.
	Manifests []Manifest `json:"manifests"`
	// Members are the directories that a manifest declares as parts of a monorepo.
	Members    []string    `json:"members,omitempty"`
	Containers []Container `json:"containers,omitempty"`
	CI         []Pipeline  `json:"ci,omitempty"`
	// Commands are likely, not tried. Those nearest the root come first, and there a Makefile's.
	Commands []Command `json:"commands"`
	// Variables are the names of environment variables. No value is ever kept. Code is searched for
	// them as text, so a name that is computed is missed.
	Variables []string `json:"variables,omitempty"`
	// Problems name the files that could not be read, and why.
	Problems []string          `json:"problems,omitempty"`
	Skipped  workspace.Skipped `json:"skipped,omitzero"`
}

// Language is one programming language, told by file extension.
type Language struct {
	Name  string `json:"name"`
	Files int    `json:"files"`
	// Share is its part of all source bytes, from 0 to 1.
	Share float64 `json:"share"`
}

// String returns, for instance, "Go 75% (2 files)".
func (l Language) String() string {
	return fmt.Sprintf("%s %.0f%% (%s)", l.Name, 100*l.Share, phrase.Count(l.Files, "file"))
}

// A Container is a Dockerfile or a Compose file.
type Container struct {
	Path   string   `json:"path"`
	Images []string `json:"images,omitempty"`
}

// A Pipeline is one file of continuous integration.
type Pipeline struct {
	System string `json:"system"`
	Path   string `json:"path"`
}

// String returns "path (system)".
func (p Pipeline) String() string { return p.Path + " (" + p.System + ")" }

// A survey is the state of one DetectEnvironment.
type survey struct {
	Environment
	// paths has every file, for questions such as whether a lock file is there.
	paths        map[string]bool
	makeTargets  map[string][]string
	goBenchmarks []string
	// submodules are the paths that .gitmodules files name.
	submodules []string
}

// DetectEnvironment reads a repository's manifests, container files and file names, and searches its
// source for environment variables. A file that cannot be read is one of the Problems, not an error.
func DetectEnvironment(ctx context.Context, ws *workspace.Workspace, opts EnvironmentOptions) (Environment, error) {
	s := &survey{paths: map[string]bool{}, makeTargets: map[string][]string{}}
	var sources []workspace.Entry
	sizes := map[string]int64{}
	skipped, err := source.Walk(ctx, ws, "", func(entry workspace.Entry) {
		s.paths[entry.Path] = true
		sizes[entry.Path] = entry.Size
		if !opts.SkipSource && outline.Language(entry.Path) != "" {
			if entry.Size > source.MaxSize {
				s.Skipped.TooLarge++
			} else {
				sources = append(sources, entry)
			}
		}
		if err := s.read(entry); err != nil {
			s.Problems = append(s.Problems, err.Error())
		}
	})
	if s.Skipped.Add(skipped); err == nil {
		err = s.readSources(ctx, sources)
	}
	if err != nil {
		return Environment{}, err
	}
	s.Languages = languagesOf(sizes)
	slices.SortStableFunc(s.Manifests, func(a, b Manifest) int { return strings.Count(a.Path, "/") - strings.Count(b.Path, "/") })
	for i := range s.Manifests {
		m := &s.Manifests[i]
		if m.Manager = s.managerOf(*m); m.Manager == "foundry" {
			m.addLibraries(s.submodules)
		}
		s.PackageManagers = append(s.PackageManagers, m.Manager)
		s.Frameworks = append(s.Frameworks, m.frameworks()...)
		s.Members = append(s.Members, s.membersOf(*m)...)
	}
	s.Frameworks, s.PackageManagers = sortedSet(s.Frameworks), sortedSet(s.PackageManagers)
	s.Members, s.Variables = sortedSet(s.Members), sortedSet(s.Variables)
	s.findCommands()
	return s.Environment, nil
}

// read takes what one file tells, if it is of a kind that tells anything.
func (s *survey) read(entry workspace.Entry) error {
	name := strings.ToLower(path.Base(entry.Path))
	if system := ciSystemOf(strings.ToLower(entry.Path)); system != "" {
		s.CI = append(s.CI, Pipeline{system, entry.Path})
	}
	parse := s.readerOf(entry.Path, name)
	if format, ok := formatOf(strings.ToLower(entry.Path)); ok {
		s.Manifests = append(s.Manifests, Manifest{Path: entry.Path, Manager: format.manager, Approximate: format.approximate})
		parse = func(text string) error { return s.Manifests[len(s.Manifests)-1].parse(format, text) }
	}
	if parse == nil {
		return nil
	}
	text, err := source.Text(entry)
	if err != nil {
		return err
	}
	if err := parse(text.Content); err != nil {
		return fmt.Errorf("%s: %s", source.Printable(entry.Path), source.Printable(err.Error()))
	}
	return nil
}

// membersOf returns the directories with a manifest that m's member patterns match.
func (s *survey) membersOf(m Manifest) []string {
	var members []string
	for _, pattern := range m.members {
		pattern, excluded := strings.CutPrefix(pattern, "!")
		matches := func(dir string) bool {
			return dir != path.Dir(m.Path) && doublestar.MatchUnvalidated(path.Join(path.Dir(m.Path), pattern), dir)
		}
		if excluded {
			members = slices.DeleteFunc(members, matches)
			continue
		}
		for _, other := range s.Manifests {
			if matches(path.Dir(other.Path)) {
				members = append(members, path.Dir(other.Path))
			}
		}
	}
	return members
}

// languagesOf shares out the bytes of files, which it has by path.
func languagesOf(sizes map[string]int64) []Language {
	languages, total, headers := map[string]Language{}, 0.0, headerLanguage(slices.Collect(maps.Keys(sizes)))
	for file, size := range sizes {
		if name := languageOf(file, headers); name != "" {
			languages[name] = Language{name, languages[name].Files + 1, languages[name].Share + float64(size)}
			total += float64(size)
		}
	}
	all := slices.SortedFunc(maps.Values(languages), func(a, b Language) int {
		return cmp.Or(cmp.Compare(b.Share, a.Share), cmp.Compare(a.Name, b.Name))
	})
	for i := range all {
		all[i].Share /= max(total, 1)
	}
	return all
}

// headerLanguage tells whether ".h" files are C or C++, by which has more of the other files.
func headerLanguage(files []string) string {
	count := map[string]int{}
	for _, file := range files {
		count[languageOf(file, "")]++
	}
	if count["C++"] > count["C"] {
		return "C++"
	}
	return "C"
}

func languageOf(name, headers string) string {
	if strings.EqualFold(path.Ext(name), ".h") {
		return headers
	}
	return cmp.Or(outline.Language(name), lookup(`PHP: .php; Swift: .swift; Scala: .scala; Dart: .dart; Lua: .lua;
		Zig: .zig; Haskell: .hs; Erlang: .erl; Clojure: .clj; Vue: .vue; Svelte: .svelte; Shell: .sh .bash;
		PowerShell: .ps1; SQL: .sql; HTML: .html; CSS: .css .scss; Terraform: .tf`, strings.ToLower(path.Ext(name))))
}

func ciSystemOf(name string) string {
	if path.Dir(name) == ".github/workflows" && among(".yml .yaml", path.Ext(name)) {
		return "GitHub Actions"
	}
	return lookup(`GitLab CI: .gitlab-ci.yml; CircleCI: .circleci/config.yml; Jenkins: jenkinsfile; Travis CI: .travis.yml;
		Azure Pipelines: azure-pipelines.yml; Bitbucket Pipelines: bitbucket-pipelines.yml; Buildkite: .buildkite/pipeline.yml;
		Drone: .drone.yml; AppVeyor: appveyor.yml .appveyor.yml; Cloud Build: cloudbuild.yaml`, name)
}

// String returns the whole environment as text, the dependencies last.
func (e Environment) String() string {
	var r report
	r.printf(0, "Languages: %s", cmp.Or(strings.Join(texts(e.Languages), ", "), "none found"))
	r.list(0, "Frameworks", e.Frameworks)
	r.list(0, "Package managers", e.PackageManagers)
	r.list(0, "Monorepo members", e.Members)
	for _, c := range e.Commands {
		r.printf(0, "Likely %s command, in %s: %s", c.Purpose, c.Dir, c.Line)
	}
	r.list(0, "CI", texts(e.CI))
	for _, c := range e.Containers {
		r.printf(0, "Container file %s", c.Path)
		r.list(1, "images", c.Images)
	}
	r.list(0, "Environment variables (approximate)", e.Variables)
	for _, m := range e.Manifests {
		m.describe(&r)
	}
	return r.finish(e.Problems, e.Skipped)
}
