package runs

import (
	"encoding/json"

	"github.com/tenon-go/tenon/runs/internal/journal"
	"github.com/tenon-go/tenon/runs/internal/lift"
)

// maxDecodedWhole is the largest output that is filled in and then decoded, which copies it several times.
const maxDecodedWhole = 64 << 10

// payload returns the field whose content may be shared with other records, and how it starts in a line.
func (r *Record) payload() (field *json.RawMessage, key string) {
	if len(r.Input) > 0 {
		return &r.Input, `,"input":`
	}
	return &r.Output, `,"output":`
}

// mayStayPacked reports a result or a request to a model, which between them repeat a whole conversation.
func (r *Record) mayStayPacked() bool {
	return len(r.Input) == 0 || r.Kind == KindModel && r.Effect != Once
}

func (r *Record) setPayload(payload journal.Payload) {
	if field, _ := r.payload(); len(payload.Repeats) > 0 && r.mayStayPacked() {
		*field, r.packed = payload.Stored, new(payload)
	} else {
		*field = payload.Whole()
	}
}

// unpack fills in the record's repeats, for a reader outside this package.
func (r *Record) unpack() { r.Input, r.Output, r.packed = r.input(), r.output(), nil }

// input returns the whole Input.
func (r *Record) input() json.RawMessage {
	switch {
	case r == nil:
		return nil
	case r.packed != nil && len(r.Input) > 0:
		return r.packed.Whole()
	}
	return r.Input
}

// output returns the whole Output.
func (r *Record) output() json.RawMessage {
	switch {
	case r == nil:
		return nil
	case r.packed != nil && len(r.Input) == 0:
		return r.packed.Whole()
	}
	return r.Output
}

// decodeOutput returns the result that a record holds.
func decodeOutput[T any](r *Record) (T, error) {
	output := journal.Payload{Stored: r.Output}
	if r.packed != nil && len(r.Input) == 0 {
		output = *r.packed
	}
	if output.Size() > maxDecodedWhole {
		if value, ok := lift.Decode[T](output.Parts); ok {
			return value, nil
		}
	}
	return decode[T](output.Whole())
}
