package code

import (
	"encoding/csv"
	"encoding/json"
	"errors"
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"

	"golang.org/x/mod/modfile"

	"github.com/tenon-go/tenon/internal/syntax"
	"github.com/tenon-go/tenon/tool/internal/notebook"
)

type parser func(text string) error

// allowsComments matches a path in lower case.
var allowsComments = regexp.MustCompile(`(^|/)(\.vscode/.*|\.devcontainer/.*|\.zed/.*|([tj]sconfig|appsettings|launchsettings)[^/]*|[^/]*\.tsconfig|` +
	`\.?(devcontainer|eslintrc|babelrc|oxlintrc|swcrc|markdownlint|cspell|deno|tslint|typedoc|turbo|nx|rush|renovate|pyrightconfig|api-extractor|language-configuration))\.json$`)

// A format is known by the extensions and whole names of its files, in lower case.
type format struct {
	names string
	// parsers has the most basic check first.
	parsers []parser
	// loose is for names that other formats share, so that only a file's earlier text can tell.
	loose bool
}

func formats() []format {
	return []format{
		{names: `.json .geojson .topojson .jsonld .webmanifest .avsc .har .sarif .gltf .arb .xcstrings .tfstate
			composer.lock pipfile.lock flake.lock deno.lock package.resolved`, parsers: []parser{syntax.JSON}},
		{names: `.jsonc .code-workspace .code-snippets .sublime-settings .sublime-project .swcrc .jshintrc bun.lock`, parsers: []parser{syntax.JSONC}},
		{names: `.eslintrc .prettierrc .stylelintrc .releaserc .lintstagedrc .nycrc`, parsers: []parser{parseSettings}, loose: true},
		{names: `.jsonl .ndjson`, parsers: []parser{syntax.JSONLines}},
		{names: `.ipynb`, parsers: []parser{syntax.JSON, parseNotebook, parseNotebookMetadata}},
		{names: `.yaml .yml .cff .clang-format .clang-tidy .yamllint .condarc pubspec.lock pixi.lock`, parsers: []parser{syntax.YAML}},
		{names: `.toml pipfile cargo.lock poetry.lock uv.lock pdm.lock`, parsers: []parser{syntax.TOML}},
		{names: `.xml .xsd .xsl .xslt .svg .xaml .axaml .resx .csproj .fsproj .vbproj .vcxproj .slnx .nuspec .pom .wsdl .xhtml .xlf .xliff
			.storyboard .xib .entitlements .xcscheme .fxml .qrc .wxs .rss .atom .opml .gpx .kml .drawio .bpmn .graphml .urdf .xacro`, parsers: []parser{syntax.XML}},
		{names: `.props .targets .config .plist .ui .manifest .launch`, parsers: []parser{syntax.XML}, loose: true},
		{names: `.md .mdx .markdown .qmd .rmd`, parsers: []parser{parseFrontMatter}},
		{names: `.csv`, parsers: []parser{tableOf(',')}, loose: true},
		{names: `.tsv`, parsers: []parser{tableOf('\t')}, loose: true},
		{names: `.go`, parsers: []parser{syntax.Go}},
		{names: `go.mod`, parsers: []parser{func(text string) error { _, err := modfile.Parse("go.mod", []byte(text), nil); return err }}},
		{names: `go.work`, parsers: []parser{func(text string) error { _, err := modfile.ParseWork("go.work", []byte(text), nil); return err }}},
	}
}

// formatOf takes a path in lower case. The format of an unknown one has no parsers.
func formatOf(name string) format {
	if allowsComments.MatchString(name) {
		return format{parsers: []parser{syntax.JSONC}}
	}
	for _, f := range formats() {
		if names := strings.Fields(f.names); slices.Contains(names, path.Ext(name)) || slices.Contains(names, path.Base(name)) {
			return f
		}
	}
	return format{}
}

// parseSettings is for a file that may be JSON or YAML.
func parseSettings(text string) error {
	if syntax.YAML(text) == nil {
		return nil
	}
	return syntax.JSONC(text)
}

func parseNotebook(text string) error {
	_, err := notebook.Parse(text)
	if invalid, ok := errors.AsType[*notebook.Error](err); ok {
		return syntax.At(text, invalid.Offset, invalid.Message)
	}
	return err
}

// parseNotebookMetadata wants the members without which Jupyter opens no notebook.
func parseNotebookMetadata(text string) error {
	var file struct {
		Nbformat int
		Metadata *struct{}
		Cells    []struct{ Metadata *struct{} }
	}
	if err := json.Unmarshal([]byte(text), &file); err != nil || file.Nbformat == 0 || file.Metadata == nil {
		return syntax.At(text, 0, `a notebook needs an "nbformat", and a "metadata" object in itself and in each cell`)
	}
	for i, cell := range file.Cells {
		if cell.Metadata == nil {
			return fmt.Errorf(`cell %d needs a "metadata" object`, i+1)
		}
	}
	return nil
}

// These keep the first line, so that an error names the line of the file. A rule above prose is no front matter.
var (
	yamlFrontMatter = regexp.MustCompile(`^(--- *\n[\w-]+:(?s:.*?)\n)(---|\.\.\.) *(\n|$)`)
	tomlFrontMatter = regexp.MustCompile(`^\+\+\+(\n(?s:.*?)\n)\+\+\+ *(\n|$)`)
)

func parseFrontMatter(text string) error {
	if match := yamlFrontMatter.FindStringSubmatch(text); match != nil {
		return syntax.YAML(match[1])
	}
	if match := tomlFrontMatter.FindStringSubmatch(text); match != nil {
		return syntax.TOML(match[1])
	}
	return nil
}

// tableOf wants closed quotes, and as many fields in each row as in the first.
func tableOf(separator rune) parser {
	return func(text string) error {
		reader := csv.NewReader(strings.NewReader(text))
		reader.Comma, reader.Comment, reader.LazyQuotes = separator, '#', separator == '\t'
		_, err := reader.ReadAll()
		if failed, ok := errors.AsType[*csv.ParseError](err); ok {
			return fmt.Errorf("line %d, column %d: %w", failed.Line, failed.Column, failed.Err)
		}
		return err
	}
}
