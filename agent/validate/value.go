package validate

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"reflect"
	"regexp"
	"strings"

	"github.com/tenon-go/tenon/agent"
	"github.com/tenon-go/tenon/internal/clip"
	"github.com/tenon-go/tenon/internal/schema"
)

// NotEmpty refuses a string with only white space or an empty code fence, a slice or map with no items,
// and the zero value of any other type. It looks through pointers and interfaces.
func NotEmpty[T any]() agent.Validator[T] {
	return func(_ context.Context, value T) error {
		v := reflect.ValueOf(value)
		for v.Kind() == reflect.Pointer || v.Kind() == reflect.Interface {
			v = v.Elem()
		}
		switch kind := v.Kind(); {
		case kind == reflect.String && strings.TrimSpace(Document(v.String())) == "":
			return errors.New("the text is empty; give some content")
		case (kind == reflect.Slice || kind == reflect.Map) && v.Len() == 0:
			return errors.New("there are no items; give at least one")
		case !v.IsValid() || v.IsZero():
			return errors.New("the value is empty; fill it in")
		}
		return nil
	}
}

// Pattern wants a match of pattern in the text, as it stands or without a surrounding fence; white space at
// its ends does not count. Anchor the pattern to match all of it. Want says in words what is wanted, such as
// "a version like v1.2.3", and may be empty.
func Pattern(pattern *regexp.Regexp, want string) agent.Validator[string] {
	if want == "" {
		want = "text that does"
	}
	return func(_ context.Context, text string) error {
		body := strings.TrimSpace(Document(text))
		if pattern.MatchString(body) || pattern.MatchString(strings.TrimSpace(clean(text))) {
			return nil
		}
		return fmt.Errorf("%q does not match the pattern `%s`; give %s", clip.Short(body, maxExcerptBytes), pattern, want)
	}
}

// JSONSchema wants a value that conforms to a schema of draft 2020-12 or draft-07. A string is read as a JSON
// document; any other value is judged by its JSON form. The error is for a schema that cannot be used, so that
// no model is asked to correct it. References to other documents are not loaded.
func JSONSchema[T any](source []byte) (agent.Validator[T], error) {
	compiled, err := schema.Compile([]byte(clean(string(source))))
	if err != nil {
		return nil, fmt.Errorf("validate: %w", err)
	}
	return func(ctx context.Context, value T) error {
		if text, ok := any(value).(string); ok {
			if err := JSON()(ctx, text); err != nil {
				return err
			}
			return compiled.Check([]byte(Document(text)))
		}
		data, err := json.Marshal(value)
		if err != nil {
			return fmt.Errorf("the value has no JSON form: %w", err)
		}
		return compiled.Check(data)
	}, nil
}

// Must returns validator, and panics if err is not nil. It is for a [JSONSchema] that is part of the program.
func Must[T any](validator agent.Validator[T], err error) agent.Validator[T] {
	if err != nil {
		panic(err)
	}
	return validator
}
