package edit_test

import (
	"context"
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/tenon-go/tenon/provider"
	"github.com/tenon-go/tenon/provider/providertest"
	"github.com/tenon-go/tenon/tool/shell"
	"github.com/tenon-go/tenon/tool/workspace"
)

type files map[string]string

// project is a workspace whose executor knows one command besides git: "holds FILE TEXT".
type project struct {
	*testing.T
	ws *workspace.Workspace
	// onCheck, if set, is called as that command starts.
	onCheck func() error
}

func newProject(t *testing.T, tree files) *project { return projectIn(t, t.TempDir(), tree) }

func projectIn(t *testing.T, dir string, tree files) *project {
	p := &project{T: t}
	executor := shell.ExecutorFunc(func(ctx context.Context, cmd shell.Command) (shell.Result, error) {
		if cmd.Args[0] != "holds" {
			return (&shell.Host{}).Run(ctx, cmd)
		}
		if p.onCheck != nil {
			if err := p.onCheck(); err != nil {
				return shell.Result{}, err
			}
		}
		name := filepath.Join(cmd.Dir, cmd.Args[1])
		data, err := os.ReadFile(name)
		if !strings.Contains(string(data), cmd.Args[2]) {
			return shell.Result{ExitCode: 1, Output: name + " lacks " + cmd.Args[2]}, err
		}
		return shell.Result{}, nil
	})
	var err error
	p.ws, err = workspace.Open(dir, workspace.Options{Executor: executor, Protect: []string{"*_test.go"}})
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, p.ws.Close()) })
	p.write(tree)
	return p
}

func holds(file, text string) shell.Command {
	return shell.Command{Args: []string{"holds", file, text}}
}

func (p *project) write(tree files) {
	for name, content := range tree {
		name = filepath.Join(p.ws.Dir(), name)
		require.NoError(p, os.MkdirAll(filepath.Dir(name), 0o755))
		require.NoError(p, os.WriteFile(name, []byte(content), 0o644))
	}
}

func (p *project) read(name string) string {
	data, err := p.ws.ReadFile(name)
	require.NoError(p, err)
	return string(data)
}

func proposes(ops ...workspace.Operation) providertest.Reply {
	data, _ := json.Marshal(map[string]any{"analysis": "Seen.", "operations": append([]workspace.Operation{}, ops...), "summary": "Done."})
	return providertest.Say(string(data))
}

func replace(file, find, with string) workspace.Operation {
	return workspace.Operation{Type: workspace.OpEdit, File: file, Find: find, Replace: with}
}

// said returns the last message of the nth request, counted from 0.
func said(model *providertest.Scripted, n int) string {
	messages := model.Requests()[n].Messages
	last := messages[len(messages)-1]
	if last.Role == provider.RoleTool {
		return last.Parts[len(last.Parts)-1].Result.Text
	}
	return last.Text()
}
