package runs

import (
	"bytes"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"reflect"
	"slices"
	"strings"

	"github.com/tenon-go/tenon/internal/plainjson"
	"github.com/tenon-go/tenon/runs/internal/lift"
	"github.com/tenon-go/tenon/runs/internal/redact"
)

// encode is json.Marshal without the HTML escapes, which would make journaled code unreadable.
func encode(value any) ([]byte, error) { return plainjson.Encode(value) }

// decode keeps the digits of a number that lands in an interface: 1500000 must not become 1.5e+06.
func decode[T any](data []byte) (T, error) {
	var value T
	err := plainjson.Decode(data, &value)
	return value, err
}

func hashOf(data []byte) string {
	sum := sha256.Sum256(data)
	return hex.EncodeToString(sum[:16])
}

// roundTrip returns value as the journal holds it, and as it comes back from there.
func roundTrip[T any](value T, secrets *redact.Set) (json.RawMessage, T, error) {
	data, err := encode(value)
	if err != nil {
		return nil, value, err
	}
	if string(data) == "{}" && isOpaque(reflect.ValueOf(value)) {
		return nil, value, fmt.Errorf("%T has no exported field, so all of it would be lost", value)
	}
	data = secrets.JSON(data)
	decoded, err := decode[T](data)
	if err != nil {
		return nil, value, err
	}
	return data, decoded, nil
}

// maxCloned is the most text that a result is given copies of. A part of a string keeps all of that in memory,
// but a result larger than this is a conversation, whose texts are held anyway.
const maxCloned = 1 << 20

// setOutput is roundTrip for the result that a record is about to store. Its long strings and bytes do not go through JSON.
func setOutput[T any](record *Record, value T, secrets *redact.Set) (decoded T, err error) {
	if lean, texts := lift.Out(value); len(texts.List) > 0 && redactTexts(texts.List, secrets) {
		if record.Type != RecordFinish { // The next call may reuse a buffer that this one returned.
			for i, text := range texts.List {
				texts.List[i].Bytes = bytes.Clone(text.Bytes)
			}
		}
		if data, lean, err := roundTrip(lean, secrets); err == nil {
			if decoded, ok := lift.Back(lean, data, texts); ok {
				record.Output, record.texts = data, texts
				return decoded, nil
			}
		}
	}
	record.Output, decoded, err = roundTrip(value, secrets)
	return decoded, err
}

// redactTexts takes the secrets out of strings. It reports false if the base64 of any bytes has one, since only
// the JSON around them says whether they are a file, which is left as it is.
func redactTexts(texts []lift.Text, secrets *redact.Set) bool {
	var buf bytes.Buffer
	size := 0
	for i, text := range texts {
		if text.Bytes != nil && secrets.MayBeIn(text.JSON(&buf)) {
			return false
		}
		if size += len(text.String); size <= maxCloned {
			text.String = strings.Clone(text.String)
		}
		texts[i].String = secrets.Text(text.String)
	}
	return true
}

// isOpaque reports a struct that holds something, and only in fields that JSON cannot see.
func isOpaque(value reflect.Value) bool {
	if value = reflect.Indirect(value); value.Kind() != reflect.Struct || value.IsZero() {
		return false
	}
	return !reflect.PointerTo(value.Type()).Implements(reflect.TypeFor[json.Marshaler]()) &&
		!slices.ContainsFunc(reflect.VisibleFields(value.Type()), reflect.StructField.IsExported)
}

// indented is encode for people.
func indented(value any) ([]byte, error) {
	data, err := encode(value)
	if err != nil {
		return nil, err
	}
	var buf bytes.Buffer
	err = json.Indent(&buf, append(data, '\n'), "", "  ")
	return buf.Bytes(), err
}
