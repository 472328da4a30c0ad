package code

import (
	"errors"
	"fmt"
	"io/fs"
	"path"
	"regexp"
	"strings"

	"github.com/tenon-go/tenon/internal/syntax"
	"github.com/tenon-go/tenon/internal/textfile"
	"github.com/tenon-go/tenon/runs"
	"github.com/tenon-go/tenon/tool/internal/notebook"
	"github.com/tenon-go/tenon/tool/workspace"
)

// ErrSyntax is the error of a change that would leave a file that does not parse.
var ErrSyntax = runs.NewError("broken_syntax", "the change would leave a file that does not parse")

// These match a path in lower case.
var (
	allowsComments = regexp.MustCompile(`(^|/)(\.vscode/.*|\.devcontainer/.*|\.zed/.*|([tj]sconfig|appsettings|launchsettings)[^/]*|[^/]*\.tsconfig|` +
		`\.?(devcontainer|eslintrc|babelrc|oxlintrc|swcrc|markdownlint|cspell|deno|tslint|typedoc|turbo|nx|rush|renovate|pyrightconfig|api-extractor|language-configuration))\.json$`)
	templatePath = regexp.MustCompile(`(^|[/._-])(templates?|tmpl|tpl|j2|jinja2?)[/._-]|\{\{`)
)

var (
	// placeholder leaves out ${{ }}, which is plain text to the YAML of a CI workflow.
	placeholder = regexp.MustCompile(`(^|[^$])\{\{[-~#/]?\s*[.$\w].*\}\}|\{%.*%\}|<%.*%>`)
	directive   = regexp.MustCompile(`(?m)^\s*(\{\{.*\}\}|\{%.*%\}|<%.*%>)\s*$`)
)

// CheckSyntax refuses a change that turns a JSON, notebook, YAML, TOML, XML or Go file that parses into one
// that does not. The error matches [ErrSyntax], and names each such file and the place. A file that is new, or
// that did not parse before, is not checked: it may be a template or a test's data.
//
// ws must have the files as they are before the change. CheckSyntax makes no journaled call.
func CheckSyntax(ws *workspace.Workspace, diff workspace.Diff) error {
	var problems []error
	for _, change := range diff.Changes {
		name := strings.ToLower(change.Path)
		parsers := parsersOf(name)
		if parsers == nil || !change.Before.Exists() || !change.After.Exists() || change.After.Mode&fs.ModeSymlink != 0 {
			continue
		}
		rawBefore, rawAfter, err := ws.Contents(change)
		if err != nil {
			return err
		}
		before, after := asText(rawBefore), asText(rawAfter)
		for _, parse := range parsers {
			if err := parse(after); err != nil && parse(before) == nil && !isTemplate(name, before, after) {
				problems = append(problems, fmt.Errorf("%w: %s: %w", ErrSyntax, printable(change.Path), err))
				break
			}
		}
	}
	return errors.Join(problems...)
}

// parsersOf returns the checks for a path in lower case, the most basic first.
func parsersOf(name string) []func(string) error {
	switch path.Ext(name) {
	case ".json":
		if allowsComments.MatchString(name) {
			return []func(string) error{syntax.JSONC}
		}
		return []func(string) error{syntax.JSON}
	case ".jsonc":
		return []func(string) error{syntax.JSONC}
	case ".ipynb":
		return []func(string) error{syntax.JSON, parseNotebook}
	case ".yaml", ".yml":
		return []func(string) error{syntax.YAML}
	case ".toml":
		return []func(string) error{syntax.TOML}
	case ".xml", ".xsd", ".xsl", ".xslt", ".svg", ".xaml", ".resx", ".csproj", ".fsproj", ".vbproj":
		return []func(string) error{syntax.XML}
	case ".go":
		return []func(string) error{syntax.Go}
	}
	return nil
}

func parseNotebook(text string) error {
	_, err := notebook.Parse(text)
	if invalid, ok := errors.AsType[*notebook.Error](err); ok {
		return syntax.At(text, invalid.Offset, invalid.Message)
	}
	return err
}

// isTemplate reports whether a file parsed only by luck. Go has {{ }} of its own, and code in folders named template.
func isTemplate(name, before, after string) bool {
	return path.Ext(name) != ".go" &&
		(templatePath.MatchString(name) && placeholder.MatchString(after) || placeholder.MatchString(before) && directive.MatchString(after))
}

// asText decodes a file as ReadText does, but with a letter for bytes that are not UTF-8, which may be in a name.
func asText(raw []byte) string {
	return strings.ToValidUTF8(strings.ReplaceAll(string(textfile.Decode(raw)), "\r\n", "\n"), "é")
}
