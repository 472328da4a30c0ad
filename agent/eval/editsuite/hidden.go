package editsuite

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path"
	"slices"
	"strings"

	"github.com/tenon-go/tenon/agent/eval"
	"github.com/tenon-go/tenon/internal/cmdline"
	"github.com/tenon-go/tenon/internal/testfile"
	"github.com/tenon-go/tenon/tool/project"
	"github.com/tenon-go/tenon/tool/shell"
	"github.com/tenon-go/tenon/tool/workspace"
)

const maxTestOutput = 2 << 10

// errPatch is a change that cannot be put beside the hidden tests.
var errPatch = errors.New("the patch does not apply")

// A hiddenFile is a test as the judge needs it. With no mode, it is deleted.
type hiddenFile struct {
	content []byte
	mode    fs.FileMode
}

// A bench runs the hidden tests of one case on patches.
type bench struct {
	repos  *Repos
	base   *workspace.Workspace
	suite  project.Suite
	hidden map[string]hiddenFile
	// fix is the patch of the case's fix, without its test files.
	fix string
}

func isTestFile(name string) bool { return testfile.RoleOf(name) != testfile.None }

// withBench calls use with the bench of a case, and then removes it.
func withBench[T any](ctx context.Context, r *Repos, c Case, use func(*bench) (T, error)) (result T, err error) {
	b := &bench{repos: r, hidden: map[string]hiddenFile{}}
	if b.base, err = r.checkOut(ctx, c.Input); err != nil {
		return result, err
	}
	defer func() { err = errors.Join(err, b.base.Close()) }()
	if c.Want.Fix != "" {
		if err := b.readFix(ctx, workspace.ChangeSource{Repo: r.Source(c.Input), Base: plainID(c.Input.Commit), Head: plainID(c.Want.Fix)}); err != nil {
			return result, err
		}
	}
	for name, content := range c.Want.Files {
		b.hidden[name] = hiddenFile{[]byte(content), 0o666}
	}
	if strings.TrimSpace(c.Want.Command) != "" {
		b.suite = project.Given(shell.Command{Args: cmdline.Args(c.Want.Command)})
		return use(b)
	}
	var found bool
	if b.suite, found, err = project.Detect(ctx, b.base, slices.Sorted(maps.Keys(b.hidden))...); err != nil {
		return result, err
	} else if !found {
		return result, fmt.Errorf("%w: no test command was found at commit %.12s; give one", eval.ErrInvalid, c.Input.Commit)
	}
	return use(b)
}

func (b *bench) readFix(ctx context.Context, source workspace.ChangeSource) (err error) {
	view, err := workspace.OpenChange(ctx, source, workspace.Options{Executor: b.repos.Executor})
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, view.Close()) }()
	if view.MergeBase != source.Base {
		return fmt.Errorf("%w: the fix does not descend from input.commit", eval.ErrInvalid)
	}
	fixed, err := view.AtHead(ctx)
	if err != nil {
		return err
	}
	// The view's own diff is for reading: it has no binary files, and no fixture that looks like a secret.
	diff := func(args ...string) (string, error) {
		out, err := fixed.Git(ctx, slices.Concat([]string{"diff-tree", "-r", "--no-renames", source.Base, view.Head}, args)...)
		return string(out), err
	}
	changes, err := diff("--raw", "-z", "--no-abbrev")
	if err != nil {
		return err
	}
	modes := map[string]fs.FileMode{"100644": 0o666, "100755": 0o777, "120000": fs.ModeSymlink}
	var code []string
	for record := range slices.Chunk(strings.Split(changes, "\x00"), 2) {
		if len(record) < 2 {
			break
		}
		fields, name := strings.Fields(record[0]), record[1] // Two modes, two objects and a status.
		if !isTestFile(name) {
			code = append(code, name)
			continue
		}
		file := hiddenFile{mode: modes[fields[1]]}
		if file.mode != 0 {
			if file.content, err = fixed.Git(ctx, "cat-file", "blob", fields[3]); err != nil {
				return err
			}
		}
		b.hidden[name] = file
	}
	if code != nil {
		b.fix, err = diff(append([]string{"--patch", "--binary", "--"}, code...)...)
	}
	return err
}

// run runs the tests in a contained copy that has the hidden tests, and the code of patch without its tests.
func (b *bench) run(ctx context.Context, patch string) (report project.Report, err error) {
	scratch, err := b.base.Scratch(ctx, workspace.ScratchOptions{Transient: true})
	if err != nil {
		return report, err
	}
	defer func() { err = errors.Join(err, scratch.Close()) }()
	code, err := b.codeOf(ctx, scratch, patch)
	if err != nil {
		return report, err
	}
	if err := b.layTests(scratch.Dir()); err != nil {
		return report, fmt.Errorf("write the hidden tests: %w", err)
	}
	if !code.Empty() {
		if _, err := scratch.ApplyDiff(ctx, code); err != nil {
			return report, errors.Join(ctx.Err(), fmt.Errorf("%w: %w", errPatch, err))
		}
	}
	return b.suite.Run(ctx, scratch, project.RunOptions{Timeout: b.repos.timeout(), MaxOutput: maxTestOutput})
}

// codeOf returns what patch does to anything but tests and their configuration. It leaves scratch as it was.
func (b *bench) codeOf(ctx context.Context, scratch *workspace.Workspace, patch string) (code workspace.Diff, err error) {
	if strings.TrimSpace(patch) == "" {
		return code, nil
	}
	diff, err := scratch.ApplyPatch(ctx, patch)
	if err != nil {
		return code, errors.Join(ctx.Err(), fmt.Errorf("%w: %w", errPatch, err))
	}
	if _, err := scratch.Undo(ctx, diff); err != nil {
		return code, err
	}
	split, err := project.SplitTests(ctx, b.base, diff, b.suite)
	split.Code.Changes = slices.DeleteFunc(split.Code.Changes, func(change workspace.Change) bool {
		_, hidden := b.hidden[change.Path]
		return hidden || isTestFile(change.Path)
	})
	return split.Code, err
}

// layTests writes past the workspace, whose transactions refuse a fixture that is named like a secret.
func (b *bench) layTests(dir string) error {
	root, err := os.OpenRoot(dir)
	if err != nil {
		return err
	}
	defer root.Close()
	for name := range b.hidden {
		_ = root.RemoveAll(name) // If a file is in the way of its folder, that is hidden too.
	}
	for name, file := range b.hidden {
		switch file.mode {
		case 0:
		case fs.ModeSymlink:
			err = errors.Join(err, root.MkdirAll(path.Dir(name), 0o777), root.Symlink(string(file.content), name))
		default:
			err = errors.Join(err, root.MkdirAll(path.Dir(name), 0o777), root.WriteFile(name, file.content, file.mode))
		}
	}
	return err
}

// results has how each test of a run ended, by its id.
type results map[string]project.Status

func resultsOf(report project.Report) results {
	all := results{}
	for _, test := range report.Tests {
		all[test.ID] = test.Status
	}
	return all
}

// with returns the sorted ids of the tests that ended so.
func (r results) with(status project.Status) []string {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(r)), func(id string) bool { return r[id] != status })
}

// notPassing returns those of ids that failed, were skipped or did not run.
func (r results) notPassing(ids []string) []string {
	return slices.DeleteFunc(slices.Clone(ids), func(id string) bool { return r[id] == project.Passed })
}

func isBroken(test project.Test) bool { return test.Broken }
