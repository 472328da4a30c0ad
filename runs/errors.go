package runs

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"runtime/debug"
	"strings"
)

// The states of a call or a run, for errors.Is.
var (
	// ErrOutcomeUnknown is a call with the effect [Once] that began and was never seen to end.
	ErrOutcomeUnknown = NewError("outcome_unknown", "the call was interrupted, and may or may not have taken effect")
	// ErrDiverged is a run whose code, messages or input no longer match its journal. It can be resumed by code that does.
	ErrDiverged = NewError("diverged", "the run differs from its journal")
	// ErrRepeat matches a [RepeatError].
	ErrRepeat = NewError("repeat", "side effects would be repeated")
	// ErrOverlap is two calls of one name at once in one scope. Give each goroutine a [Scope].
	ErrOverlap = NewError("overlap", "calls of one name overlap in one scope")
	// ErrPaused is a run that waits for an answer. Return it, and resume after [Manager.Answer].
	ErrPaused = NewError("paused", "the run is waiting for an answer")
	// ErrDenied is an approval that was refused.
	ErrDenied = NewError("denied", "approval was denied")
	// ErrBudget is a call that a budget cannot pay for.
	ErrBudget = NewError("budget", "the budget is used up")
	// ErrNoPrice is a call of a model without a price under a limit in dollars.
	ErrNoPrice = NewError("no_price", "a limit in dollars needs the model's price")
	// ErrStore is a store that failed. The run makes no further call, and can be resumed.
	ErrStore = NewError("store", "the run's store failed")
	// ErrBusy is a run that has another owner.
	ErrBusy = NewError("busy", "the run is owned by another process or goroutine")
	// ErrNotFound is a run or a pause that does not exist.
	ErrNotFound = NewError("not_found", "not found")
	// ErrAnswered is a pause that already has its answer.
	ErrAnswered = NewError("answered", "the pause was already answered")
	// ErrInvalid is an id, a name, an option or an answer that cannot be used.
	ErrInvalid = NewError("invalid_option", "invalid argument")
	// ErrCorrupt is a journal that cannot be read.
	ErrCorrupt = NewError("corrupt", "the journal cannot be read")
	// ErrNoRun is something that works only inside [Execute].
	ErrNoRun = NewError("no_run", "there is no run in the context")
	// ErrPanic matches a [PanicError].
	ErrPanic = NewError("panic", "panic")
)

type codedError struct{ code, message string }

// NewError returns a sentinel error whose code is journaled, so that errors.Is still recognises it
// after a resume, even if the message has been reworded. The error has a method Code() string.
func NewError(code, message string) error { return &codedError{code, message} }

func (e *codedError) Error() string { return e.message }
func (e *codedError) Code() string  { return e.code }

// BudgetError is the [ErrBudget] of a call that was not sent.
type BudgetError struct {
	// Balance is that of the budget which was short.
	Balance Balance
	// Least is what the call had to reserve for the shortest reply. With Most left, it can have the longest.
	Least, Most Amount
}

func (e *BudgetError) Error() string {
	return fmt.Sprintf("%v: %v, and the next call may need %v and %d tokens", ErrBudget, e.Balance, e.Least.USD, e.Least.Tokens)
}

// Unwrap returns [ErrBudget].
func (e *BudgetError) Unwrap() error { return ErrBudget }

// RepeatError refuses a rerun that would make a [SideEffect] again, or stops a resume that may be about to.
// Nothing is lost. Set Options.RepeatSideEffects to consent.
type RepeatError struct {
	// From is Options.RerunFrom.
	From string
	// Before is set in place of From for a resume. It is the position of the call that was not made.
	Before string
	// Calls are in the order in which they were made. After a repair they are those that the cut lines still show.
	Calls []SideEffect
}

// SideEffect is a call with the effect [Once] that has acted, or may have.
type SideEffect struct {
	Position string          `json:"position"`
	Name     string          `json:"name"`
	Input    json.RawMessage `json:"input,omitempty"`
	// Unknown says that the call was interrupted, timed out or cut by a repair, so check what it did.
	Unknown bool `json:"unknown,omitempty"`
}

func (e *RepeatError) Error() string {
	const consent = "consent with Options.RepeatSideEffects or --repeat-side-effects"
	if e.Before != "" {
		return fmt.Sprintf("%s may repeat a side effect; check what %s did, then %s", e.Before, cmp.Or(listCalls(e.Calls), "the damaged lines"), consent)
	}
	return fmt.Sprintf("%v: a rerun from %s makes %s again; rerun from a later step, or %s", ErrRepeat, e.From, listCalls(e.Calls), consent)
}

// Unwrap returns [ErrRepeat].
func (e *RepeatError) Unwrap() error { return ErrRepeat }

// maxListedCalls bounds the calls that a message names.
const maxListedCalls = 10

func listCalls(calls []SideEffect) string {
	var positions []string
	for _, call := range calls[:min(len(calls), maxListedCalls)] {
		positions = append(positions, call.Position)
	}
	if more := len(calls) - len(positions); more > 0 {
		return fmt.Sprintf("%s and %d more", strings.Join(positions, ", "), more)
	}
	return strings.Join(positions, ", ")
}

// PanicError is a panic that was caught, so that it ends one call and not the process.
type PanicError struct {
	// Value is what was passed to panic, as text.
	Value string
	stack []byte
}

func (e *PanicError) Error() string { return "panic: " + e.Value }

// Stack returns the stack of the goroutine at the panic.
func (e *PanicError) Stack() string { return string(e.stack) }

// Unwrap returns [ErrPanic].
func (e *PanicError) Unwrap() error { return ErrPanic }

// Recover turns a panic into a [PanicError] in *err. Call it with defer.
func Recover(err *error) {
	if value := recover(); value != nil {
		*err = &PanicError{Value: fmt.Sprint(value), stack: debug.Stack()}
	}
}

func guarded[T any](ctx context.Context, fn func(context.Context) (T, error)) (value T, err error) {
	defer Recover(&err)
	return fn(ctx)
}
