package runs

import (
	"reflect"
	"slices"
)

// Outcome is what a run's checks found, where [Status] says how far the run got. It is empty for a run that
// has not ended, and for one that was stored without an outcome.
type Outcome string

// The outcomes.
const (
	// OutcomePassed means that the checks covered the whole result, and found nothing wrong.
	OutcomePassed Outcome = "passed"
	// OutcomeFailed means that a check found something.
	OutcomeFailed Outcome = "failed"
	// OutcomeNotChecked means that no check ran, or that the checks did not cover the whole result.
	OutcomeNotChecked Outcome = "not_checked"
	// OutcomeNeedsInput means that a person has to answer or decide something before the work can be done.
	OutcomeNeedsInput Outcome = "needs_input"
)

// Outcomes returns every outcome.
func Outcomes() []Outcome {
	return []Outcome{OutcomePassed, OutcomeFailed, OutcomeNotChecked, OutcomeNeedsInput}
}

// NeedsAttention reports whether o is [OutcomeFailed] or [OutcomeNeedsInput].
func (o Outcome) NeedsAttention() bool { return o == OutcomeFailed || o == OutcomeNeedsInput }

// An OutcomeReporter is the result of a run that says what its checks found. [Execute] records the answer
// when the run ends. The method should depend only on fields that survive JSON.
type OutcomeReporter interface {
	RunOutcome() Outcome
}

// OutcomeOf returns the outcome that result declares as an [OutcomeReporter], with either kind of receiver.
// It is [OutcomeNotChecked] for a nil pointer, and for a result that declares none of [Outcomes].
func OutcomeOf(result any) (outcome Outcome) {
	value := reflect.ValueOf(result)
	if !value.IsValid() || value.Kind() == reflect.Pointer && value.IsNil() {
		return OutcomeNotChecked
	}
	if value.Kind() != reflect.Pointer {
		pointer := reflect.New(value.Type())
		pointer.Elem().Set(value)
		result = pointer.Interface()
	}
	if embedsNil(reflect.Indirect(value)) { // The method may be promoted from a part that is absent.
		defer func() {
			if recover() != nil {
				outcome = OutcomeNotChecked
			}
		}()
	}
	if reporter, ok := result.(OutcomeReporter); ok {
		return reporter.RunOutcome().orNotChecked()
	}
	return OutcomeNotChecked
}

// embedsNil reports whether value is a struct that embeds a nil pointer to an OutcomeReporter.
func embedsNil(value reflect.Value) bool {
	return value.Kind() == reflect.Struct && slices.ContainsFunc(reflect.VisibleFields(value.Type()), func(field reflect.StructField) bool {
		part, err := value.FieldByIndexErr(field.Index)
		return err == nil && field.Anonymous && part.Kind() == reflect.Pointer && part.IsNil() &&
			field.Type.Implements(reflect.TypeFor[OutcomeReporter]())
	})
}

func (o Outcome) orNotChecked() Outcome {
	if slices.Contains(Outcomes(), o) {
		return o
	}
	return OutcomeNotChecked
}

// judge returns the outcome of a run that ended with out and runErr. Its error is a panic in the user's code.
func judge[Out any](opts Options, out Out, runErr error) (outcome Outcome, err error) {
	outcome = OutcomeNotChecked
	if runErr != nil && reflect.ValueOf(&out).Elem().IsZero() {
		return outcome, nil
	}
	defer Recover(&err)
	declared := OutcomeOf
	if opts.Outcome != nil {
		declared = opts.Outcome
	}
	if outcome = declared(out).orNotChecked(); runErr != nil && outcome == OutcomePassed {
		outcome = OutcomeNotChecked // The work is incomplete.
	}
	return outcome, nil
}
