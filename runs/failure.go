package runs

import (
	"context"
	"errors"
	"io/fs"
	"slices"

	"github.com/tenon-go/tenon/runs/internal/redact"
)

// Failure is an error as the journal keeps it. It matches, under errors.Is, the sentinels that the
// original matched. It does not bring back the original's type.
type Failure struct {
	Message string `json:"message"`
	// Codes are those of the sentinels made by [NewError].
	Codes []string `json:"codes,omitempty"`
	// Sentinels are the texts of the other errors in the chain.
	Sentinels []string `json:"sentinels,omitempty"`
	// Causes are the positions of the failed calls that led to this failure.
	Causes []string `json:"causes,omitempty"`
}

func (f *Failure) Error() string { return f.Message }

// Is reports whether the original error matched target.
func (f *Failure) Is(target error) bool {
	if coded, ok := target.(*codedError); ok {
		return slices.Contains(f.Codes, coded.code)
	}
	return f.Message == target.Error() || slices.Contains(f.Sentinels, target.Error())
}

// callError ties an error to the call that returned it, so that a resume knows what to retry.
type callError struct {
	err     error
	message string
	causes  []string
}

func (e *callError) Error() string { return e.message }
func (e *callError) Unwrap() error { return e.err }

// FailureOf returns err in a form that survives JSON, with the secrets known to ctx redacted, for a
// result that holds an error which the code has handled. It returns nil for a nil err.
func FailureOf(ctx context.Context, err error) *Failure {
	if err == nil {
		return nil
	}
	failure := failureOf(err, redact.From(ctx))
	failure.Causes = nil
	return failure
}

func failureOf(err error, secrets *redact.Set) *Failure {
	f := &Failure{Message: secrets.Text(err.Error())}
	f.collect(err, secrets)
	// System errors match these through an Is method, which a text cannot carry.
	for _, standard := range [...]error{
		fs.ErrNotExist, fs.ErrExist, fs.ErrPermission, errors.ErrUnsupported, context.Canceled, context.DeadlineExceeded,
	} {
		if errors.Is(err, standard) {
			f.Sentinels = append(f.Sentinels, standard.Error())
		}
	}
	f.Sentinels = slices.DeleteFunc(f.Sentinels, func(text string) bool { return text == f.Message })
	for _, list := range []*[]string{&f.Codes, &f.Sentinels, &f.Causes} {
		slices.Sort(*list)
		*list = slices.Compact(*list)
	}
	return f
}

// A longer text is a message and not a sentinel, and need not be stored twice.
const maxSentinelBytes = 200

func (f *Failure) collect(err error, secrets *redact.Set) {
	switch e := err.(type) { //nolint:errorlint // This is the walk of the chain.
	case nil:
	case *codedError:
		f.Codes = append(f.Codes, e.code)
	case *Failure:
		f.Codes = append(f.Codes, e.Codes...)
		f.Sentinels = append(f.Sentinels, e.Sentinels...)
		f.addSentinel(e, secrets)
	case *redact.Error:
		f.collect(e.Unwrap(), secrets)
	case *callError:
		f.Causes = append(f.Causes, e.causes...)
		f.collect(e.err, secrets)
	case interface{ Unwrap() error }:
		f.addSentinel(err, secrets) // One sentinel may wrap another.
		f.collect(e.Unwrap(), secrets)
	case interface{ Unwrap() []error }:
		for _, inner := range e.Unwrap() {
			f.collect(inner, secrets)
		}
	default:
		f.addSentinel(err, secrets)
	}
}

func (f *Failure) addSentinel(err error, secrets *redact.Set) {
	if text := err.Error(); len(text) <= maxSentinelBytes {
		f.Sentinels = append(f.Sentinels, secrets.Text(text))
	}
}

// at returns what the call at position gives its caller for this failure. err is the original, or f.
func (f *Failure) at(position string, err error) *callError {
	return &callError{err: err, message: f.Message, causes: append(slices.Clone(f.Causes), position)}
}
