package middleware

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/user"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/tenon-go/tenon/agent"
	"github.com/tenon-go/tenon/internal/secret"
	"github.com/tenon-go/tenon/provider"
	"github.com/tenon-go/tenon/runs"
	"github.com/tenon-go/tenon/runs/driver"
	"github.com/tenon-go/tenon/tool/workspace"
)

const maxProjectFileBytes = 1 << 20

var errOutsideRepository = errors.New("outside the repository")

// A fileSource is a repository's files, as they are or as a commit has them. Names start at its top.
type fileSource interface {
	// resolve follows links. The file need not exist.
	resolve(ctx context.Context, name string) (string, error)
	// read and list take resolved names. list returns the files and links up to depth levels below dir, sorted.
	read(ctx context.Context, name string) ([]byte, error)
	list(ctx context.Context, dir string, depth int) ([]string, error)
}

// A project reads the text that a repository has for agents. Its names start at the top of the repository.
type project struct {
	fileSource
	ws *workspace.Workspace
	// root is the workspace's own folder.
	root string
}

// inProject calls fn with the repository that holds ws or, if there is none, with ws alone.
func inProject[T any](ctx context.Context, ws *workspace.Workspace, commit string, fn func(*project) (T, error)) (none T, err error) {
	p := &project{ws: ws, root: "."}
	if _, err := os.Lstat(filepath.Join(ws.Dir(), ".git")); err != nil {
		prefix, _ := ws.Git(ctx, "rev-parse", "--show-prefix") // Without git or a repository, nothing lies above.
		p.root = path.Clean(strings.TrimRight(string(prefix), "\r\n"))
	}
	switch {
	case commit != "":
		if p.fileSource, err = openCommit(ctx, ws, commit); err != nil {
			return none, err
		}
	case p.root == ".":
		p.fileSource = workingFiles{ws}
	default:
		top, err := workspace.Open(filepath.Join(ws.Dir(), filepath.FromSlash(p.display("."))), workspace.Options{Executor: ws.Host()})
		if err != nil {
			return none, err
		}
		defer top.Close()
		p.fileSource = workingFiles{top}
		if isAccountHome(top.Dir()) { // A repository of dotfiles is not the project.
			p.fileSource, p.root = workingFiles{ws}, "."
		}
	}
	value, err := fn(p)
	if err == nil {
		err = ctx.Err() // Or a read that was cancelled would be journaled as a file that cannot be read.
	}
	return value, err
}

// display returns a name as the model's tools take it, which starts with "../" above the workspace.
func (p *project) display(name string) string {
	relative, _ := filepath.Rel(p.root, name) // Both start at the top.
	return filepath.ToSlash(relative)
}

// upward returns dir and the folders above it, nearest first.
func upward(dir string) []string {
	dirs := []string{dir}
	for dir != "." {
		dir = path.Dir(dir)
		dirs = append(dirs, dir)
	}
	return dirs
}

// locate resolves a name, and refuses one that is secret or outside the repository, before or after.
func (p *project) locate(ctx context.Context, name string) (string, error) {
	if err := p.permit(name); err != nil {
		return "", err
	}
	resolved, err := p.resolve(ctx, name)
	if errors.Is(err, workspace.ErrOutside) {
		return "", errOutsideRepository
	} else if err != nil {
		return "", err
	}
	return resolved, p.permit(resolved)
}

func (p *project) permit(name string) error {
	if !filepath.IsLocal(name) {
		return errOutsideRepository
	}
	for i, part := range upward(name) {
		if part != "." && secret.IsFile(strings.ToLower(part), i > 0) {
			return workspace.ErrHidden
		}
	}
	// The workspace's own patterns of secret files hold above it too.
	if inside := p.display(name); filepath.IsLocal(inside) {
		name = inside
	}
	if _, err := p.ws.Resolve(name); errors.Is(err, workspace.ErrHidden) {
		return workspace.ErrHidden
	}
	return nil
}

// text returns a file's resolved name, and its content with no byte order mark and LF for CRLF.
func (p *project) text(ctx context.Context, name string) (resolved, content string, err error) {
	if resolved, err = p.locate(ctx, name); err != nil {
		return "", "", err
	}
	raw, err := p.read(ctx, resolved)
	if err != nil {
		return "", "", err
	}
	if raw, _, err = transform.Bytes(unicode.BOMOverride(unicode.UTF8.NewDecoder()), raw); err != nil {
		return "", "", err
	}
	if content = strings.ReplaceAll(string(raw), "\r\n", "\n"); strings.Contains(content, "\x00") {
		return "", "", workspace.ErrBinary
	}
	// Before any cut, which could leave half of a secret.
	return resolved, runs.Redact(ctx, strings.ToValidUTF8(content, "\uFFFD")), nil
}

// spelled is text for a file with a name such as "AGENTS.md", in the cases in which people save it.
func (p *project) spelled(ctx context.Context, name string) (resolved, content string, err error) {
	if p.permit(name) != nil {
		return "", "", fs.ErrNotExist // Nobody may learn whether a hidden file is there.
	}
	dir, base := path.Split(name)
	for _, spelling := range []string{base, strings.ToLower(base), base[:1] + strings.ToLower(base[1:]), strings.ToUpper(base)} {
		if resolved, content, err = p.text(ctx, dir+spelling); !absent(err) {
			break
		}
	}
	return resolved, content, err
}

func absent(err error) bool { return errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ENOTDIR) }

type workingFiles struct{ ws *workspace.Workspace }

func (w workingFiles) resolve(_ context.Context, name string) (string, error) {
	return w.ws.Resolve(name)
}

func (w workingFiles) read(_ context.Context, name string) ([]byte, error) {
	entry, err := w.ws.Stat(name)
	switch {
	case err != nil:
		return nil, err
	case entry.IsDir():
		return nil, fs.ErrNotExist
	case entry.Size > maxProjectFileBytes:
		return nil, workspace.ErrTooLarge
	}
	return entry.ReadFile()
}

func (w workingFiles) list(ctx context.Context, dir string, depth int) (names []string, err error) {
	if _, err := w.ws.Stat(dir); err != nil {
		return nil, err
	}
	_, err = w.ws.Walk(ctx, workspace.WalkOptions{Path: dir, Depth: depth, Ignored: true}, func(entry workspace.Entry) error {
		if !entry.IsDir() {
			names = append(names, entry.Path)
		}
		return nil
	})
	slices.Sort(names)
	return names, err
}

// readFirst journals what a middleware reads before the first turn. A request that was recorded without
// the middleware gets the zero value, so that it replays and resumes as it began.
func readFirst[T any](ctx context.Context, name string, fn func(context.Context) (T, error)) (T, error) {
	begun := driver.Begun(ctx, "turn")
	return runs.Do(ctx, runs.Call{Name: name, Effect: runs.Idempotent, Optional: true}, func(ctx context.Context) (none T, err error) {
		if begun {
			return none, nil
		}
		return fn(ctx)
	})
}

// share returns a part of the model's window in bytes, and no more than most.
func share(s *agent.Session, divisor, most int) int {
	if s.Provider == nil || s.Provider.Info().ContextWindow == 0 {
		return most
	}
	return min(most, s.Provider.Info().ContextWindow*provider.BytesPerToken/divisor)
}

func addToSystem(s *agent.Session, text string) {
	if s.System != "" && text != "" {
		s.System += "\n\n"
	}
	s.System += text
}

func leftOut(name string, why error) string {
	return fmt.Sprintf("%q was left out: %v", name, why)
}

func isAccountHome(dir string) bool {
	account, err := user.Current()
	if err != nil {
		return false
	}
	home, err := filepath.EvalSymlinks(account.HomeDir)
	return err == nil && home == dir
}
