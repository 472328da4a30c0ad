package explainsuite

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/tenon-go/tenon/agent/eval"
	"github.com/tenon-go/tenon/agent/explain"
	"github.com/tenon-go/tenon/tool/code"
	"github.com/tenon-go/tenon/tool/workspace"
)

// Answer is what the scorers see of an answer.
type Answer struct {
	Text      string             `json:"text"`
	Citations []explain.Citation `json:"citations,omitempty"`
	// Invented are the citations whose file or lines do not exist.
	Invented []code.Span `json:"invented,omitempty"`
}

func (a Answer) String() string { return a.Text }

// Repos are the repositories that a suite asks about.
type Repos struct {
	// CacheDir, if set, keeps the search index of your own repository. The fixtures, which are temporary, have none.
	CacheDir string

	temp string
	// open is by fixture, and has the user's own under "".
	open map[string]*workspace.Workspace
}

// Open copies the fixtures that suite uses to a temporary directory. Its other cases are about dir, which
// may be empty if there are none. The agent cannot see the files and directories in hide: name the suite's
// file there, and any report on it. Close the result.
func Open(suite Suite, dir string, hide ...string) (*Repos, error) {
	temp, err := os.MkdirTemp("", "tenon-fixtures-")
	if err != nil {
		return nil, err
	}
	r := &Repos{temp: temp, open: map[string]*workspace.Workspace{}}
	for _, c := range suite.Cases {
		name := c.Input.fixture()
		var ws *workspace.Workspace
		switch {
		case r.open[name] != nil:
			continue
		case name != "":
			ws, err = r.openFixture(name)
		case dir == "":
			err = fmt.Errorf("%w: case %s names no fixture, so it needs a repository", eval.ErrInvalid, c.ID)
		default:
			ws, err = workspace.Open(dir, workspace.Options{Hide: patterns(dir, hide)})
		}
		if err != nil {
			return nil, errors.Join(err, r.Close())
		}
		r.open[name] = ws
	}
	return r, nil
}

func (r *Repos) openFixture(name string) (*workspace.Workspace, error) {
	project, err := fs.Sub(files, "testdata/"+name)
	if err != nil {
		return nil, err
	}
	dir := filepath.Join(r.temp, name)
	if err := os.CopyFS(dir, project); err != nil {
		return nil, err
	}
	return workspace.Open(dir, workspace.Options{})
}

// patterns returns a .gitignore pattern for each of paths that is inside dir.
func patterns(dir string, paths []string) (hidden []string) {
	literal := strings.NewReplacer(`\`, `\\`, "*", `\*`, "?", `\?`, "[", `\[`, " ", `\ `)
	for _, path := range paths {
		if inside, err := filepath.Rel(realPath(dir), realPath(path)); err == nil && inside != "." && filepath.IsLocal(inside) {
			hidden = append(hidden, "/"+literal.Replace(filepath.ToSlash(inside)))
		}
	}
	return hidden
}

func realPath(path string) string {
	if absolute, err := filepath.Abs(path); err == nil {
		path = absolute
	}
	if target, err := filepath.EvalSymlinks(path); err == nil {
		return target
	}
	return path
}

// Close removes the copies.
func (r *Repos) Close() (err error) {
	for _, ws := range r.open {
		err = errors.Join(err, ws.Close())
	}
	return errors.Join(err, os.RemoveAll(r.temp))
}

// Subject returns what is evaluated: explainer, in a new session for each trial.
func (r *Repos) Subject(explainer explain.Explainer) eval.Subject[Question, Answer] {
	return func(ctx context.Context, q Question) (Answer, error) {
		ws := r.open[q.fixture()]
		if ws == nil {
			return Answer{}, fmt.Errorf("%w: the question is not from the suite that was opened", eval.ErrInvalid)
		}
		explainer := explainer
		if q.fixture() != "" {
			explainer.Search.NoCache = true
		} else if explainer.Search.CacheDir == "" {
			explainer.Search.CacheDir = r.CacheDir
		}
		said, err := explainer.Open(ws).Ask(ctx, q.Question)
		answer := Answer{Text: said.Text, Citations: said.Citations}
		for _, citation := range said.Unverified() {
			text, err := ws.ReadText(citation.Path)
			if err != nil || citation.Start < 1 || citation.End < citation.Start || citation.End > len(text.Lines()) {
				answer.Invented = append(answer.Invented, citation.Span)
			}
		}
		return answer, err
	}
}
