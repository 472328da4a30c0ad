package agent

import (
	"context"
	"encoding/json"
	"reflect"
	"strings"

	"github.com/kaptinlin/jsonrepair"

	"github.com/tenon-go/tenon/internal/markdown"
	"github.com/tenon-go/tenon/internal/schema"
)

// format is how a T is asked for and read.
type format[T any] struct {
	// schema is nil for text.
	schema *schema.Schema
	// boxed is set for a T that is no object, which is all that vendors can be asked for.
	boxed bool
}

type box[T any] struct {
	Value T `json:"value"`
}

func formatOf[T any]() (f format[T], err error) {
	if reflect.TypeFor[T]() == reflect.TypeFor[string]() {
		return f, nil
	}
	if f.schema, err = schema.For[T](); err == nil && !f.schema.IsObject() {
		f.boxed = true
		f.schema, err = schema.For[box[T]]()
	}
	return f, err
}

// decode returns the value in a reply, or what to tell the model.
func (f format[T]) decode(ctx context.Context, text string) (value T, problem string) {
	if target, ok := any(&value).(*string); ok {
		*target = text
		return value, ""
	}
	document, repaired := extractJSON(text)
	var boxed box[T]
	var err error
	if !f.boxed {
		err = f.schema.Decode(document, &boxed.Value)
	} else if err = f.schema.Decode(document, &boxed); err != nil && json.Valid(document) && !isObject(document) {
		err = f.schema.Decode([]byte(`{"value":`+string(document)+"}"), &boxed)
	}
	if err != nil {
		return value, "it must be one JSON object in the required schema: " + err.Error()
	}
	if repaired {
		warn(ctx, "", "the answer was not strict JSON, and its syntax was repaired")
	}
	return boxed.Value, ""
}

// maxRepairBytes bounds the work of the repairer, whose recursion follows its input.
const maxRepairBytes = 64 << 10

// extractJSON finds the document in a reply that may have a fence or a sentence around it.
func extractJSON(text string) (document []byte, repaired bool) {
	text = markdown.Bare(text)
	start, end := strings.IndexByte(text, '{'), strings.LastIndexByte(text, '}')
	if json.Valid([]byte(text)) || start < 0 || end < start || strings.HasPrefix(text, "[") {
		return []byte(text), false
	}
	object := text[start : end+1]
	// The repairer would close what is open, and so pass off part of an answer as the whole.
	balanced := strings.Count(object, "{") == strings.Count(object, "}") && strings.Count(object, "[") == strings.Count(object, "]")
	if !json.Valid([]byte(object)) && balanced && len(object) <= maxRepairBytes {
		if mended, err := jsonrepair.JSONRepair(object); err == nil && isObject([]byte(mended)) {
			return []byte(mended), true
		}
	}
	return []byte(object), false
}
