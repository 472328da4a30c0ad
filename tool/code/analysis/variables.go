package analysis

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/joho/godotenv"
	"go.yaml.in/yaml/v3"

	"github.com/tenon-go/tenon/tool/code/internal/source"
	"github.com/tenon-go/tenon/tool/outline"
	"github.com/tenon-go/tenon/tool/workspace"
)

var (
	variableRead = regexp.MustCompile(`(?:(?i:getenv|lookupenv|get_env|fetch_env!?|GetEnvironmentVariable|environ\.(?:get|setdefault|pop)|env::var(?:_os)?|\benv!|\benv\.(?:get|fetch)|vm\.env\w+)\(\s*` +
		`|(?:environ|\bENV|process\.env)\[\s*)["']([A-Za-z_]\w*)["']|(?:process|import\.meta|Bun)\.env\.([A-Z_][A-Z0-9_]*)\b`)
	// destructuring is JavaScript's "const { A, B: b = 1 } = process.env".
	destructuring = regexp.MustCompile(`\{([^{}]*)\}\s*=\s*(?:process|import\.meta|Bun)\.env\s*(?:;|\)|\bas\b|(?m:$))`)
	destructured  = regexp.MustCompile(`(?:^|,)\s*([A-Z_][A-Z0-9_]*)\b`)
	variableName  = regexp.MustCompile(`^[A-Za-z_]\w*$`)
	// shellWord is a word of a Dockerfile, whose quoted parts may hold spaces.
	shellWord     = regexp.MustCompile(`(?:\\.|"(?:\\.|[^"\\])*"?|'[^']*'?|[^\s"'\\])+`)
	dockerComment = regexp.MustCompile(`(?m)^[ \t]*#.*\n`)
	continuation  = regexp.MustCompile(`\\[ \t]*\n\s*`)
	submodulePath = regexp.MustCompile(`(?m)^\s*path\s*=\s*(\S+)`)
	yamlLine      = regexp.MustCompile(`^yaml: (line \d+: )`)
	makeTarget    = regexp.MustCompile(`(?m)^([a-z]+)[ \t]*:(?:[^=]|$)`)
)

// readerOf returns the function that reads a file which is no manifest, or nil.
func (s *survey) readerOf(file, name string) func(text string) error {
	switch isYAML := among(".yml .yaml", path.Ext(name)); {
	case isYAML && (strings.HasPrefix(name, "docker-compose") || strings.HasPrefix(name, "compose.")):
		return func(text string) error { return s.readCompose(file, text) }
	case outline.Language(name) != "":
	case among("dockerfile containerfile", strings.TrimSuffix(name, path.Ext(name))) && path.Ext(name) != ".dockerignore", path.Ext(name) == ".dockerfile":
		return func(text string) error { s.readDockerfile(file, text); return nil }
	case among(".env.example .env.sample .env.template .env.dist example.env sample.env", name):
		return s.readDotEnv
	case name == ".gitmodules":
		return func(text string) error {
			for _, dir := range groups(submodulePath, text) {
				s.submodules = append(s.submodules, path.Join(path.Dir(file), dir))
			}
			return nil
		}
	case among("makefile gnumakefile", name):
		return func(text string) error {
			s.makeTargets[path.Dir(file)] = groups(makeTarget, text)
			return nil
		}
	}
	return nil
}

// groups returns the first group of each match.
func groups(pattern *regexp.Regexp, text string) []string {
	var all []string
	for _, match := range pattern.FindAllStringSubmatch(text, -1) {
		all = append(all, match[1])
	}
	return all
}

// addVariable takes the name of "NAME" or "NAME=value".
func (s *survey) addVariable(setting string) {
	if name, _, _ := strings.Cut(setting, "="); variableName.MatchString(name) {
		s.Variables = append(s.Variables, name)
	}
}

func (s *survey) readDotEnv(text string) error {
	settings, err := godotenv.Unmarshal(text)
	if err != nil {
		return errors.New("not a list of NAME=value") // The parser's message would quote values.
	}
	for name := range settings {
		s.addVariable(name)
	}
	return nil
}

func (s *survey) readDockerfile(file, text string) {
	container, stages := Container{Path: file}, []string{"scratch"}
	for line := range strings.Lines(continuation.ReplaceAllString(dockerComment.ReplaceAllString(text, ""), " ")) {
		words := slices.DeleteFunc(shellWord.FindAllString(line, -1), func(w string) bool { return strings.HasPrefix(w, "--") })
		if len(words) < 2 {
			continue
		}
		switch strings.ToUpper(words[0]) {
		case "FROM":
			if len(words) > 2 && !strings.EqualFold(words[2], "as") { // Python in a here-document
				continue
			}
			if !slices.Contains(stages, strings.ToLower(words[1])) {
				container.Images = append(container.Images, words[1])
			}
			if len(words) > 3 {
				stages = append(stages, strings.ToLower(words[3]))
			}
		case "ENV", "ARG":
			s.addVariable(words[1])
			for _, word := range words[2:] {
				if strings.Contains(words[1], "=") && strings.Contains(word, "=") { // Else it is a value, as in "ENV NAME a=b".
					s.addVariable(word)
				}
			}
		}
	}
	container.Images = sortedSet(container.Images)
	s.Containers = append(s.Containers, container)
}

func (s *survey) readCompose(file, text string) error {
	var compose struct {
		Services map[string]struct {
			Image       string
			Environment yaml.Node
		}
	}
	err := decodeYAML(text, &compose)
	container := Container{Path: file}
	for _, service := range compose.Services {
		if service.Image != "" {
			container.Images = append(container.Images, service.Image)
		}
		var settings []string
		var table map[string]yaml.Node
		if service.Environment.Decode(&table) == nil {
			settings = slices.Collect(maps.Keys(table))
		} else if service.Environment.Decode(&settings) != nil {
			err = errors.New("an environment that is neither a list nor a table")
		}
		for _, setting := range settings {
			s.addVariable(setting)
		}
	}
	container.Images = sortedSet(container.Images)
	s.Containers = append(s.Containers, container)
	if err != nil { // The parser's message may quote values.
		return errors.New(cmp.Or(groups(yamlLine, err.Error())...) + "not a Compose file")
	}
	return nil
}

// readSources finds the variables that code reads, and Go's benchmarks.
func (s *survey) readSources(ctx context.Context, files []workspace.Entry) error {
	names, benchmarks := make([][]string, len(files)), make([]bool, len(files))
	skipped, err := source.Read(ctx, files, func(i int, text []byte) {
		benchmarks[i] = strings.HasSuffix(files[i].Path, "_test.go") && bytes.Contains(text, []byte("\nfunc Benchmark"))
		names[i] = variablesIn(files[i].Path, text)
	})
	s.Skipped.Add(skipped)
	s.Variables = append(s.Variables, slices.Concat(names...)...)
	for i, file := range files {
		if benchmarks[i] {
			s.goBenchmarks = append(s.goBenchmarks, file.Path)
		}
	}
	return err
}

func variablesIn(file string, text []byte) []string {
	var names []string
	var code []byte
	start := 0
	for line := range bytes.Lines(text) {
		if bytes.Contains(line, []byte("nv")) || bytes.Contains(line, []byte("ENV")) {
			for _, at := range variableRead.FindAllSubmatchIndex(line, -1) {
				if code == nil {
					code = outline.Blank(file, text)
				}
				// A read in a comment or a string is none, unless it is in a template's hole.
				if place := start + at[0]; place < len(code) && code[place] != ' ' || bytes.HasSuffix(line[:at[0]], []byte("${")) {
					names = append(names, string(line[max(at[2], at[4]):max(at[3], at[5])]))
				}
			}
		}
		start += len(line)
	}
	if bytes.Contains(text, []byte(".env")) && destructuring.Match(text) {
		for _, fields := range groups(destructuring, string(outline.Blank(file, text))) { // Blanked, as defaults are values.
			names = append(names, groups(destructured, fields)...)
		}
	}
	return names
}
