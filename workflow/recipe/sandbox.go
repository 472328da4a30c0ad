package recipe

import (
	"context"
	"os"
	"path/filepath"

	"github.com/tenon-go/tenon/runs"
	"github.com/tenon-go/tenon/tool/shell"
	"github.com/tenon-go/tenon/tool/workspace"
)

// inEmptyWorkspace serves commands that need no repository.
func inEmptyWorkspace(executor shell.Executor, use func(*workspace.Workspace) error) error {
	return withFiles(nil, func(dir string) error {
		ws, err := workspace.Open(dir, workspace.Options{Executor: executor})
		if err != nil {
			return err
		}
		defer ws.Close()
		return use(ws)
	})
}

// contained returns an executor whose commands see no repository. They start in an empty directory.
func contained(executor shell.Executor) shell.Executor {
	return shell.ExecutorFunc(func(ctx context.Context, cmd shell.Command) (shell.Result, error) {
		result := shell.Result{ExitCode: -1}
		err := inEmptyWorkspace(executor, func(ws *workspace.Workspace) (err error) {
			result, err = ws.Executor().Run(ctx, cmd)
			return err
		})
		return result, err
	})
}

// checkContainment keeps a model from being paid for a recipe that could not be run.
func checkContainment(ctx context.Context, executor shell.Executor) error {
	if runs.Replaying(ctx) {
		return nil
	}
	return inEmptyWorkspace(executor, func(ws *workspace.Workspace) error {
		_, err := ws.Containment(ctx)
		return err
	})
}

// withFiles keeps an engine's files out of the repository, where a recipe would see them.
func withFiles(files map[string]string, use func(dir string) error) error {
	dir, err := os.MkdirTemp("", "tenon-recipe-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	for name, text := range files {
		if err := os.WriteFile(filepath.Join(dir, name), []byte(text), 0o600); err != nil {
			return err
		}
	}
	return use(dir)
}
