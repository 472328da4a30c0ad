package verify

import (
	"context"
	"path"
	"regexp"
	"slices"

	"github.com/tenon-go/tenon/internal/textfile"
	"github.com/tenon-go/tenon/tool/outline"
	"github.com/tenon-go/tenon/tool/project"
	"github.com/tenon-go/tenon/tool/workspace"
)

var (
	pythonExample = regexp.MustCompile(`(?m)^[ \t]*>>> .*(\n[ \t]*\S.*)*`)
	docstringEnd  = regexp.MustCompile(`(?s)\s*("""|''').*`)
	vitestBlock   = regexp.MustCompile(`\bif\s*\(\s*import\.meta\.vitest\s*\)\s*\{`)
)

// checkInlineTests rejects a patch that edits or removes a test in a file that it may otherwise change.
func (s *site) checkInlineTests(ctx context.Context, original *workspace.Workspace, diff workspace.Diff) error {
	split, err := project.SplitTests(ctx, original, diff, project.Suite{})
	if err != nil {
		return err
	}
	byDefault, err := Verifier{}.Guard(original)
	if err != nil {
		return err
	}
	for _, change := range diff.Changes {
		if s.lifted(change.Path) || byDefault.Writable(change.Path) != nil { // Only a pattern of the user's lets a patch get here.
			continue
		}
		before, after, err := original.Contents(change)
		if err != nil {
			return err
		}
		kept := embeddedTests(change.Path, after)
		lost := slices.ContainsFunc(embeddedTests(change.Path, before), func(test string) bool { return !slices.Contains(kept, test) })
		if lost || slices.Contains(split.Doubtful, change.Path) {
			return reject(ProtectedPath, "", "the patch changes or removes tests in %s; leave them as they are", change.Path)
		}
	}
	return nil
}

// embeddedTests returns Python's doctests and Vitest's in-source blocks. Package project finds those of Rust.
func embeddedTests(name string, content []byte) (tests []string) {
	content = textfile.CleanBytes(content)
	if path.Ext(name) == ".py" {
		for _, example := range pythonExample.FindAll(content, -1) {
			tests = append(tests, string(docstringEnd.ReplaceAll(example, nil)))
		}
		return tests
	}
	if !vitestBlock.Match(content) {
		return nil
	}
	code := outline.Blank(name, content)
	for _, m := range vitestBlock.FindAllIndex(code, -1) {
		end := m[1]
		for depth := 1; depth > 0 && end < len(code); end++ {
			switch code[end] {
			case '{':
				depth++
			case '}':
				depth--
			}
		}
		tests = append(tests, string(content[m[0]:end]))
	}
	return tests
}
