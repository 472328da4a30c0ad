package workspace

import (
	"bytes"
	"context"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/tenon-go/tenon/internal/secret"
	"github.com/tenon-go/tenon/runs"
)

// WithSecrets returns a context under which the secrets that a command could print are redacted: the
// credentials in tracked secret files, as they are and as they were last committed, and the passwords in
// the URLs of the executor's environment, such as a proxy's. [Workspace.Join] calls it.
func (w *Workspace) WithSecrets(ctx context.Context) context.Context {
	head := w.head()
	secrets := secret.InEnv(head.executorEnv())
	if w.sandbox != nil {
		secrets = append(secrets, secret.InEnv(w.sandbox.Pass)...)
	}
	if top, ok := repositoryTop(head.dir); ok && !runs.Replaying(ctx) {
		secrets = append(secrets, head.secretsTrackedIn(ctx, top, 0)...)
	}
	if len(secrets) == 0 {
		return ctx
	}
	return runs.WithSecrets(ctx, secrets...)
}

// trackedSecrets is what the secret files of one index hold.
type trackedSecrets struct {
	mu        sync.Mutex
	listed    bool
	files     []secretFile
	committed []runs.Secret
}

type secretFile struct {
	name   string
	seen   fs.FileInfo
	values []runs.Secret
}

func (w *Workspace) secretsTrackedIn(ctx context.Context, top string, depth int) []runs.Secret {
	x := w.indexOf(ctx, top)
	secrets := w.secretsOf(ctx, top, x)
	for _, name := range x.submodules {
		if depth < maxSubmoduleDepth {
			secrets = append(secrets, w.secretsTrackedIn(ctx, filepath.Join(top, name), depth+1)...)
		}
	}
	return secrets
}

func (w *Workspace) secretsOf(ctx context.Context, top string, x *index) []runs.Secret {
	known := &x.secrets
	known.mu.Lock()
	defer known.mu.Unlock()
	if !known.listed {
		known.files = nil
		for _, name := range x.paths {
			if w.holdsCredentials(top, name) {
				known.files = append(known.files, secretFile{name: name})
			}
		}
		known.committed = w.committedSecrets(ctx, top, known.files)
		known.listed = ctx.Err() == nil
	}
	secrets := slices.Clone(known.committed)
	for i := range known.files {
		file := &known.files[i]
		name := filepath.Join(top, file.name)
		if info, err := os.Stat(name); err == nil && !unchanged(file.seen, info) {
			content, _ := readRegular(os.OpenFile, name, w.maxFileBytes) // What cannot be read has no values.
			file.seen, file.values = info, secret.InFile(file.name, content)
		}
		secrets = append(secrets, file.values...)
	}
	return secrets
}

// holdsCredentials reports whether a tracked file is secret by convention, and Options.Hide has not lifted
// that. A file that only Hide names may hold anything, such as the answers of an evaluation.
func (w *Workspace) holdsCredentials(top, name string) bool {
	if !anyPart(strings.ToLower(name), false, secret.IsFile) {
		return false
	}
	inside, err := filepath.Rel(w.dir, filepath.Join(top, name))
	return err != nil || !filepath.IsLocal(inside) || w.isSecret(filepath.ToSlash(inside), false)
}

// committedSecrets reads the files as HEAD has them, which is what a scratch copy holds and git diff prints.
func (w *Workspace) committedSecrets(ctx context.Context, top string, files []secretFile) (secrets []runs.Secret) {
	files = slices.DeleteFunc(slices.Clone(files), func(f secretFile) bool { return strings.Contains(f.name, "\n") })
	if len(files) == 0 {
		return nil
	}
	var names strings.Builder
	for _, file := range files {
		names.WriteString("HEAD:" + file.name + "\n")
	}
	cmd := gitIn(top, top, "cat-file", "--batch=%(objectsize)")
	cmd.Stdin = strings.NewReader(names.String())
	out, _ := w.output(ctx, cmd) // What git cannot read, it cannot show to a command either.
	for _, file := range files {
		header, rest, _ := bytes.Cut(out, []byte("\n"))
		out = rest
		if size, err := strconv.Atoi(string(header)); err == nil && size < len(rest) { // Otherwise HEAD lacks it.
			secrets, out = append(secrets, secret.InFile(file.name, rest[:size])...), rest[size+1:]
		}
	}
	return secrets
}
