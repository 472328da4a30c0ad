package middleware

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"math/rand/v2"
	"slices"
	"strings"
	"time"

	"github.com/tenon-go/tenon/agent"
	"github.com/tenon-go/tenon/metrics"
	"github.com/tenon-go/tenon/runs"
	"github.com/tenon-go/tenon/tool"
	"github.com/tenon-go/tenon/tool/workspace"
)

const (
	retryName          = "tool_retry"
	defaultMaxAttempts = 4
	// argumentError starts the error of a tool.New tool whose arguments do not fit.
	argumentError = "invalid arguments:"
)

// ToolRetryOptions configure [ToolRetry]. The zero value works.
type ToolRetryOptions struct {
	// MaxAttempts counts the first one too: 4 by default.
	MaxAttempts int `toml:"max_attempts" range:"1,100"`
	// FirstWait, 1 s by default, doubles up to MaxWait, 1 min. Each wait is shortened by up to a quarter at random.
	FirstWait time.Duration `toml:"first_wait" range:"0.001,86400"`
	MaxWait   time.Duration `toml:"max_wait" range:"0.001,86400"`
	// Tools, unless empty, names the only tools that are retried. A name may have wildcards.
	Tools []string `toml:"tools"`
	// If, when set, chooses among the errors that would be retried. Use errors.Is: an error from the
	// journal has lost its type.
	If func(error) bool `toml:"-"`
}

// ToolRetry repeats a failed call of a tool that is idempotent or read-only, under the same idempotency key.
// The model sees only the last outcome. A resume does not wait again where the run had waited.
//
// It never repeats a sub-agent, or an error that would only come again: one that is agent.IsFatal, wrong
// arguments, a panic, a denial, or a file that is missing, forbidden or unreadable.
func ToolRetry(opts ToolRetryOptions) agent.Middleware {
	return func(_ context.Context, s *agent.Session) error {
		if opts.MaxAttempts < 0 || opts.FirstWait < 0 || opts.MaxWait < 0 {
			return invalid(retryName, negativeOption)
		}
		next, maxWait := s.Tool, cmp.Or(opts.MaxWait, time.Minute)
		s.Tool = func(ctx context.Context, call agent.ToolCall) (tool.Result, error) {
			wait := min(cmp.Or(opts.FirstWait, time.Second), maxWait)
			for attempt := 1; ; attempt++ {
				result, err := next(ctx, call)
				if err := fatal(ctx, err); err != nil {
					return result, err
				}
				if err == nil || attempt >= cmp.Or(opts.MaxAttempts, defaultMaxAttempts) || !opts.retries(call.Spec, err) {
					return result, err
				}
				failed := metrics.Event{Kind: metrics.Retry, Name: call.Spec.Name, Number: attempt, Duration: wait - rand.N(wait/4+1), Err: err}
				if err := backOff(ctx, failed); err != nil {
					return tool.Result{}, err
				}
				call.Retry, wait = true, wait+min(wait, maxWait-wait)
			}
		}
		return names(opts.Tools).check(retryName)
	}
}

func (opts ToolRetryOptions) retries(spec tool.Spec, err error) bool {
	lasting := []error{
		runs.ErrPanic, runs.ErrDenied, errors.ErrUnsupported, fs.ErrNotExist, fs.ErrPermission, fs.ErrInvalid,
		workspace.ErrOutside, workspace.ErrHidden, workspace.ErrNotRegular, workspace.ErrTooLarge, workspace.ErrBinary,
	}
	return spec.Effect() == runs.Idempotent && (len(opts.Tools) == 0 || names(opts.Tools).match(spec.Name)) &&
		!strings.HasPrefix(err.Error(), argumentError) &&
		!slices.ContainsFunc(lasting, func(kind error) bool { return errors.Is(err, kind) }) && (opts.If == nil || opts.If(err))
}

// backOff waits in a journaled call, which a resume and a replay pass over.
func backOff(ctx context.Context, failed metrics.Event) error {
	_, err := runs.Do(ctx, runs.Call{Name: retryName, Effect: runs.Idempotent}, func(ctx context.Context) (time.Duration, error) {
		runs.Emit(ctx, failed)
		select {
		case <-time.After(failed.Duration):
			return failed.Duration, nil
		case <-ctx.Done():
			return 0, ctx.Err()
		}
	})
	return err
}
