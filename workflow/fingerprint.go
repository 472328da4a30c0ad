package workflow

import (
	"context"
	"crypto/sha256"
	"encoding"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"reflect"
	"strings"

	"github.com/tenon-go/tenon/runs"
	"github.com/tenon-go/tenon/runs/driver"
)

func digest(parts ...string) string {
	hash := sha256.New()
	for _, part := range parts {
		fmt.Fprintf(hash, "%d:%s", len(part), part)
	}
	return hex.EncodeToString(hash.Sum(nil)[:12])
}

func digestOf(ctx context.Context, hash string, value any, set variables) (string, error) {
	data, err := json.Marshal(record[any]{value, set})
	return digest(hash, runs.Redact(ctx, string(data))), err
}

// hashOf stands for a step's input, which the journal holds already as the results of other steps.
func (x *execution) hashOf(n *node) string {
	digests := make([]string, len(n.inputs))
	for i, input := range n.inputs {
		digests[i] = x.states[input.index].digest
	}
	return n.fingerprint + "-" + digest(digests...)
}

type stepInput struct {
	Fingerprint string `json:"fingerprint"`
}

var _ driver.Differ = stepInput{}

// Difference tells package runs why a hash is not the recorded one.
func (in stepInput) Difference(recordedHash string) string {
	if strings.HasPrefix(recordedHash, in.Fingerprint) {
		return "the step's input has changed"
	}
	return "the step's prompt, version or result type has changed"
}

// layoutOf changes when the JSON form of t does, so that an old result is never read as a new type.
func layoutOf(t reflect.Type) string {
	var layout strings.Builder
	seen := map[reflect.Type]int{}
	var describe func(reflect.Type)
	describe = func(t reflect.Type) {
		if number, ok := seen[t]; ok {
			fmt.Fprintf(&layout, "#%d", number)
			return
		}
		// The insides of a type that marshals itself say nothing, and change with Go's releases.
		if p := reflect.PointerTo(t); p.Implements(reflect.TypeFor[json.Marshaler]()) || p.Implements(reflect.TypeFor[encoding.TextMarshaler]()) {
			layout.WriteString("opaque")
			return
		}
		if t.Name() != "" && t.PkgPath() != "" {
			seen[t] = len(seen)
		}
		layout.WriteString(t.Kind().String() + "(")
		switch t.Kind() {
		case reflect.Map, reflect.Pointer, reflect.Slice, reflect.Array:
			describe(t.Elem())
		case reflect.Struct:
			for field := range t.Fields() {
				if tag := field.Tag.Get("json"); tag != "-" && (field.IsExported() || field.Anonymous) {
					name, _, _ := strings.Cut(tag, ",")
					if name == "" {
						name = field.Name
					}
					layout.WriteString(name + ":")
					describe(field.Type)
				}
			}
		}
		layout.WriteString(")")
	}
	describe(t)
	return digest(layout.String())[:8]
}
