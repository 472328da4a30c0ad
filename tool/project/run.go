package project

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os/exec"
	"path"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/tenon-go/tenon/internal/clip"
	"github.com/tenon-go/tenon/runs"
	"github.com/tenon-go/tenon/tool/shell"
	"github.com/tenon-go/tenon/tool/workspace"
)

const (
	// maxRead bounds the output, and each report file, that results are read from.
	maxRead       = 128 << 20
	maxTestOutput = 4 << 10
)

// RunOptions bounds a run. A zero field takes the given command's value, or else package shell's default.
type RunOptions struct {
	Timeout time.Duration
	// MaxOutput is about how many bytes the report's Output keeps.
	MaxOutput int
}

// Run runs the suite in a scratch copy. It makes no journaled call. Tests that fail, time out or cannot start are
// in the report: the error is for cancellation, shell.ErrNoSandbox, or an executor that fails.
func (s Suite) Run(ctx context.Context, scratch *workspace.Workspace, opts RunOptions) (Report, error) {
	failed := Report{Result: shell.Result{ExitCode: -1}, End: NotStarted}
	if len(s.Args) == 0 || opts.Timeout < 0 || opts.MaxOutput < 0 {
		return failed, errors.New("project: a suite needs a command, and bounds that are not negative")
	}
	contained, err := scratch.Containment(ctx)
	if err != nil {
		return failed, err
	}
	args, found := s.present(ctx, scratch)
	if !found {
		return Report{Result: shell.Result{Output: "None of these tests is in this copy.\n"}, End: Finished}, ctx.Err()
	}
	ctx = scratch.WithSecrets(ctx)
	r := &reading{suite: s, scratch: scratch, contained: contained, line: parseCommand(args)}
	defer r.close()
	cmd := shell.Command{
		Args: args, Dir: s.Dir, Env: slices.Clone(s.Env), Shares: slices.Clone(s.Shares), Network: s.Network,
		Timeout: cmp.Or(opts.Timeout, s.Timeout, shell.DefaultTimeout), MaxOutput: maxRead,
	}
	report, started := failed, time.Now()
	if err = r.prepare(ctx, &cmd); err == nil {
		if bin := path.Dir(args[0]); s.detected() && strings.HasSuffix(bin, "node_modules/.bin") && runtime.GOOS != "windows" {
			// A runner finds its neighbours, such as tsc, on the PATH that npm would give it.
			cmd.Args = slices.Concat([]string{"sh", "-c", `PATH="$PWD/$0:$PATH" exec "$@"`, bin}, cmd.Args)
		}
		started = time.Now()
		report.Result, err = scratch.Run(ctx, cmd)
	}
	report.Duration = time.Since(started)
	switch {
	case ctx.Err() != nil:
		return failed, ctx.Err()
	case errors.Is(err, shell.ErrTimeout):
		report.End, report.ExitCode = TimedOut, -1
	case err == nil:
		report.End = Finished
	case cannotStart(err):
		report.ExitCode, report.Output = -1, err.Error()
	default:
		return failed, err
	}
	if report.End != NotStarted {
		r.read(&report)
	}

	tidy := r.tidier(ctx)
	for i := range report.Tests {
		test := &report.Tests[i]
		test.ID, test.Name, test.Selector = tidy(test.ID), tidy(test.Name), tidy(test.Selector)
		if test.Status != Failed {
			test.Output = ""
		}
		test.Output = clip.Ends(strings.Trim(tidy(test.Output), "\n"), maxTestOutput)
	}
	report.Tests = merged(report.Tests)
	slices.SortFunc(report.Tests, func(a, b Test) int { return strings.Compare(a.ID, b.ID) })
	output, limit := tidy(report.Output), cmp.Or(opts.MaxOutput, s.MaxOutput, shell.DefaultMaxOutput)
	report.Output, report.Omitted = clip.Ends(output, limit), report.Omitted+int64(max(0, len(output)-limit))
	if report.End == TimedOut {
		report.Output += fmt.Sprintf("\n[stopped after %v]", cmd.Timeout)
	}
	return report, nil
}

func cannotStart(err error) bool {
	causes := []error{exec.ErrNotFound, fs.ErrNotExist, fs.ErrPermission, syscall.ENOEXEC, syscall.ENOSPC}
	return !errors.Is(err, shell.ErrNoSandbox) && slices.ContainsFunc(causes, func(cause error) bool { return errors.Is(err, cause) })
}

var colour = regexp.MustCompile(`\x1b(\[[0-9;?]*[A-Za-z]|\(B)`)

func plainText(text string) string {
	if strings.Contains(text, "\x1b") {
		text = colour.ReplaceAllString(text, "")
	}
	return strings.ReplaceAll(text, "\r\n", "\n")
}

// tidier returns what makes text fit to show. It redacts anew, since JSON, XML or colour may have hidden a secret.
func (r *reading) tidier(ctx context.Context) func(string) string {
	inCopy, inSandbox := relativeTo(r.scratch.Dir()), relativeTo(r.contained.Dir)
	return func(text string) string {
		return strings.ToValidUTF8(inSandbox(inCopy(runs.Redact(ctx, plainText(text)))), "\uFFFD")
	}
}

// relativeTo returns what shortens the paths under dir in a command's output. A dir such as /src may also be a
// part of other paths, which stay.
func relativeTo(dir string) func(output string) string {
	const name = `\pL\pN_.-`
	dir = strings.ToValidUTF8(dir, "\uFFFD")
	start := `(^|[^` + name + `])` + regexp.QuoteMeta(dir)
	under, itself := regexp.MustCompile(start+regexp.QuoteMeta(string(filepath.Separator))), regexp.MustCompile(start+`($|[^`+name+`])`)
	return func(output string) string {
		if !strings.Contains(output, dir) {
			return output
		}
		return itself.ReplaceAllString(under.ReplaceAllString(output, "$1"), "${1}.${2}")
	}
}
