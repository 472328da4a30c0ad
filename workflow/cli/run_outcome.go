package cli

import (
	"encoding/json"
	"reflect"

	"github.com/tenon-go/tenon/runs"
)

// outcomeOf returns the outcome of a result, and whether the flow or the result declares one. Found has the
// last word on exit code 3, so that it still counts in a type that embeds a result with a RunOutcome. If
// it finds nothing, that alone does not say that anything was checked.
func (f *Flow[In, Out]) outcomeOf(out Out) (outcome runs.Outcome, declared bool) {
	outcome = runs.OutcomeOf(out)
	var found bool
	if f.Found != nil {
		found = f.Found(out)
	} else if finder, ok := withMethods(out).(interface{ Found() bool }); ok {
		found = finder.Found()
	} else {
		_, declared = withMethods(out).(runs.OutcomeReporter)
		return outcome, declared
	}
	switch {
	case found == outcome.NeedsAttention():
		return outcome, true
	case found:
		return runs.OutcomeFailed, true
	}
	return runs.OutcomeNotChecked, true
}

// outcomeToRecord is runs.Options.Outcome.
func (f *Flow[In, Out]) outcomeToRecord(result any) runs.Outcome {
	out, _ := result.(Out) // It fails only for a nil interface.
	outcome, _ := f.outcomeOf(out)
	return outcome
}

// document returns the result's JSON, with the outcome as one more key. Only an object can take one, and
// a map that is the result itself does not, since its keys are data.
func (r *result) document() ([]byte, error) {
	data, err := encodeJSON(r.json)
	var fields map[string]json.RawMessage
	if err != nil || r.outcome == "" || r.keysAreData || json.Unmarshal(data, &fields) != nil || fields == nil {
		return data, err
	}
	value := `"` + string(r.outcome) + `"`
	for _, key := range []string{"outcome", "run_outcome"} {
		switch own, taken := fields[key]; {
		case string(own) == value:
			return data, nil
		case !taken && len(fields) == 0:
			return encodeJSON(map[string]runs.Outcome{key: r.outcome})
		case !taken:
			return append([]byte("{\n  \""+key+"\": "+value+","), data[1:]...), nil
		}
	}
	return data, nil
}

func isMap(value any) bool { return reflect.Indirect(reflect.ValueOf(value)).Kind() == reflect.Map }
