package code

import (
	"errors"
	"fmt"
	"io/fs"
	"path"
	"regexp"
	"strings"

	"github.com/tenon-go/tenon/internal/textfile"
	"github.com/tenon-go/tenon/runs"
	"github.com/tenon-go/tenon/tool/workspace"
)

// ErrSyntax is the error of a change that would leave a file that does not parse.
var ErrSyntax = runs.NewError("broken_syntax", "the change would leave a file that does not parse")

// These match a path in lower case.
var (
	testDataPath = regexp.MustCompile(`(^|[/._-])((tests?|test_?data|specs?|fixtures?|corpus|golden)_*/|(invalid|broken|malformed|bad)[/._-])`)
	templatePath = regexp.MustCompile(`(^|[/._-])(templates?|tmpl|tpl|j2|jinja2?)[/._-]|\{\{`)
)

var (
	// placeholder leaves out ${{ }}, which is plain text to the YAML of a CI workflow.
	placeholder = regexp.MustCompile(`(^|[^$])\{\{[-~#/]?\s*[.$\w].*\}\}|\{%.*%\}|<%.*%>`)
	directive   = regexp.MustCompile(`(?m)^\s*(\{\{.*\}\}|\{%.*%\}|<%.*%>)\s*$`)
)

// CheckSyntax refuses a change that leaves a structured file, such as JSON, a notebook, YAML, TOML, XML or Go,
// that does not parse. The error matches [ErrSyntax], and names each such file and the place. A file that did not
// parse before is not checked, and nor is a new one that looks like a template or a test's data.
//
// ws must have the files as they are before the change. CheckSyntax makes no journaled call.
func CheckSyntax(ws *workspace.Workspace, diff workspace.Diff) error {
	var problems []error
	for _, change := range diff.Changes {
		name := strings.ToLower(change.Path)
		format := formatOf(name)
		if format.parsers == nil || !change.After.Exists() || change.After.Mode&fs.ModeSymlink != 0 {
			continue
		}
		rawBefore, rawAfter, err := ws.Contents(change)
		if err != nil {
			return err
		}
		after, isNew := asText(rawAfter), !change.Before.Exists()
		if isNew {
			origin, renamed := originOf(change, diff)
			if needNotParse(name, after) || format.loose && !renamed {
				continue
			}
			if renamed {
				isNew = false
				if rawBefore, _, err = ws.Contents(origin); err != nil {
					return err
				}
			}
		}
		before := asText(rawBefore)
		for _, parse := range format.parsers {
			if err := parse(after); err != nil && (isNew || parse(before) == nil && !isTemplate(name, before, after)) {
				problems = append(problems, fmt.Errorf("%w: %s: %w", ErrSyntax, printable(change.Path), err))
				break
			}
		}
	}
	return errors.Join(problems...)
}

// originOf returns the deleted file that a new one may have been: one with its content, or else with its extension.
func originOf(made workspace.Change, diff workspace.Diff) (origin workspace.Change, found bool) {
	for _, gone := range diff.Changes {
		switch {
		case gone.After.Exists():
		case gone.Before.Hash == made.After.Hash:
			return gone, true
		case path.Base(gone.Path) == path.Base(made.Path) || !found && path.Ext(gone.Path) == path.Ext(made.Path):
			origin, found = gone, true
		}
	}
	return origin, found
}

// needNotParse reports whether a new file is empty, a template or a test's data.
func needNotParse(name, text string) bool {
	return text == "" || testDataPath.MatchString(name) || templatePath.MatchString(name) || path.Ext(name) != ".go" && placeholder.MatchString(text)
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
