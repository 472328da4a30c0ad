package recipe

import (
	"bytes"
	"context"
	"os"
	"path/filepath"

	"github.com/tenon-go/tenon/tool/project"
	"github.com/tenon-go/tenon/tool/workspace"
)

// formatChanges runs the project's formatter on what a recipe changed in scratch, and reports whether that changed more.
func formatChanges(ctx context.Context, base, scratch *workspace.Workspace, files []workspace.FileChange) (changed bool, _ error) {
	root, err := os.OpenRoot(scratch.Dir())
	if err != nil {
		return false, err
	}
	defer root.Close()
	for _, file := range files {
		if file.Deleted || file.Binary || !file.Regular {
			continue
		}
		var before []byte
		after, err := scratch.ReadFile(file.Path)
		if err == nil && !file.Created {
			before, err = base.ReadFile(file.OldPath)
		}
		if err != nil { // It is too large, and stays as the engine left it.
			continue
		}
		formatted, err := formatEdit(ctx, scratch, file.Path, before, after)
		if err == nil && !bytes.Equal(formatted, after) {
			changed, err = true, root.WriteFile(file.Path, formatted, 0o644)
		}
		if err != nil {
			return changed, err
		}
	}
	return changed, nil
}

// formatEdit formats after, but for the lines that were already unformatted in before. Line ends and a byte order
// mark stay. If the edit touches such lines, or there is no formatter, it returns after.
func formatEdit(ctx context.Context, scratch *workspace.Workspace, name string, before, after []byte) ([]byte, error) {
	lf, crlf, mark := []byte("\n"), []byte("\r\n"), []byte("\uFEFF")
	allCRLF := bytes.Contains(before, crlf) && bytes.Count(before, crlf) == bytes.Count(before, lf)
	plain := func(text []byte) []byte {
		if allCRLF {
			text = bytes.ReplaceAll(text, crlf, lf)
		}
		return bytes.TrimPrefix(text, mark)
	}
	result, ok, err := project.Format(ctx, scratch, name, plain(after))
	if !ok {
		return after, err
	}
	if old := plain(before); len(old) > 0 {
		oldFormatted, ok, err := project.Format(ctx, scratch, name, old)
		if ok && !bytes.Equal(old, oldFormatted) {
			result, ok, err = merge(ctx, scratch, old, oldFormatted, result)
		}
		if !ok {
			return after, err
		}
	}
	if allCRLF {
		result = bytes.ReplaceAll(result, lf, crlf)
	}
	if bytes.HasPrefix(after, mark) {
		result = append(mark, result...)
	}
	return result, nil
}

// merge makes in text the edits that lead from one version to another, and reports false on a conflict.
func merge(ctx context.Context, scratch *workspace.Workspace, text, from, to []byte) (merged []byte, ok bool, err error) {
	err = withFiles(map[string]string{"text": string(text), "from": string(from), "to": string(to)}, func(dir string) (err error) {
		merged, err = scratch.Git(ctx, "merge-file", "--stdout", filepath.Join(dir, "text"), filepath.Join(dir, "from"), filepath.Join(dir, "to"))
		return err
	})
	if refusedByGit(err) { // There is a conflict.
		return nil, false, nil
	}
	return merged, err == nil, err
}
