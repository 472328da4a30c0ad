package runs

import "context"

// Redo is [Do] for a result that can go out of date, such as the outcome of a test run. A resume passes the
// recorded result to valid. If that reports false, the call is made again and its new outcome replaces the
// old one. A replay does not call valid. The call's effect is [Idempotent], and valid must make no calls.
//
// Later calls are still answered from the journal as long as their input is the same, so no model is paid
// twice. From the first one that differs they are made again, which does not count as [ErrDiverged].
//
// A resume does not enter a call that has finished, so it does not reach a Redo inside one.
func Redo[T any](ctx context.Context, call Call, valid func(context.Context, T) (bool, error), fn func(context.Context) (T, error)) (T, error) {
	call.Effect = Idempotent
	return do(ctx, call, valid, fn)
}

// outdated reports whether a resume has to make a finished call again.
func outdated[T any](s *callScope, past entry, valid func(context.Context, T) (bool, error)) (bool, error) {
	if valid == nil || s.run.replay || past.end == nil || past.end.Error != nil || past.retry {
		return false, nil
	}
	recorded, err := outcome[T](s, past.end, nil)
	if err != nil {
		return false, err
	}
	current, err := valid(&s.ctx, recorded)
	return !current, err
}

// applyRedo works out what it means for later calls that e begins again with the record r.
func (h *history) applyRedo(e *entry, r *Record) {
	differs := e.revisable && e.begin.Hash != r.Hash
	if redone := e.end != nil && !e.retry && e.begin.Hash == r.Hash; !redone && !differs {
		return
	}
	for position, later := range h.calls {
		switch {
		case later.begin == nil || later.order <= e.order || h.concurrent(r.Position, position):
		case differs: // Their inputs need not show that they now follow from something else.
			*later = entry{generation: h.records}
		default:
			later.revisable = true
		}
	}
}
