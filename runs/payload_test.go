package runs_test

import (
	"bytes"
	"context"
	"encoding/base64"
	"encoding/json"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tenon-go/tenon/internal/plainjson"
	"github.com/tenon-go/tenon/runs"
)

// hugeText makes a result large enough to be decoded without being filled in.
var hugeText = strings.Repeat("a \"quoted\" line\\\n", 5000)

// requireSurvives checks that a result is what JSON makes of it: fresh, from a call's record, and from the run's.
func requireSurvives[T any](t *testing.T, value T) {
	t.Helper()
	data, err := plainjson.Encode(value)
	require.NoError(t, err)
	var want T
	require.NoError(t, plainjson.Decode(data, &want))
	f := inMemory(t)
	for _, failure := range []error{errBroken, nil, nil} {
		got, err := runs.Execute(t.Context(), f.Manager, f.opts, 0, func(ctx context.Context, _ int) (T, error) {
			got, err := runs.Do(ctx, runs.Call{Name: "a", Input: value}, func(context.Context) (T, error) { return value, nil })
			require.NoError(t, err)
			return got, failure
		})
		require.ErrorIs(t, err, failure)
		require.Equal(t, want, got)
	}
	data, err = plainjson.Encode(want)
	require.NoError(t, err)
	require.Equal(t, string(data), string(f.load().Output))
}

type blob []byte

// measured would remember a marker's length.
type measured struct{ Length int }

func (measured) MarshalJSON() ([]byte, error) { return json.Marshal(hugeText) }

func (m *measured) UnmarshalJSON(data []byte) error {
	m.Length = len(data)
	return nil
}

func TestLargeResultsComeBackAsJSONWouldGiveThem(t *testing.T) {
	data, raw := []byte(hugeText), json.RawMessage(`{"a":"`+strings.Repeat(`\u0041`, 20_000)+`","b":[1.50,"c"]}`)
	type usual struct {
		Texts  []string
		Data   []byte
		Named  *blob
		Raw    []json.RawMessage
		ByName map[string]any
	}
	requireSurvives(t, usual{
		[]string{hugeText, "", hugeText, hugeText + "\xff", base64.StdEncoding.EncodeToString(data)}, data, new(blob(data)),
		[]json.RawMessage{raw, raw}, map[string]any{hugeText: 1500000, "text": hugeText},
	})
	requireSurvives(t, data)
	requireSurvives(t, raw)
	requireSurvives[any](t, []any{data, raw})
	requireSurvives(t, []measured{{}, {}})
	requireSurvives(t, [2]string{hugeText, hugeText})
	requireSurvives(t, awkward{inner: inner{hugeText}, Own: shouted(hugeText), Quoted: hugeText, Raw: raw})
	random := rand.New(rand.NewPCG(3, 4))
	for range 10 {
		requireSurvives[any](t, []any{randomValue(random, 4), hugeText, randomValue(random, 4)})
	}
}

func TestTheResultOfACallSharesNoBytes(t *testing.T) {
	f := inMemory(t)
	for range 2 {
		require.ErrorIs(t, f.run(func(ctx context.Context) error {
			buffer := []byte(hugeText)
			got, err := runs.Do(ctx, runs.Call{Name: "a"}, func(context.Context) ([][]byte, error) { return [][]byte{buffer, buffer}, nil })
			require.NoError(t, err)
			clear(buffer)
			clear(got[0])
			assert.Equal(t, hugeText, string(got[1]))
			return errBroken
		}), errBroken)
	}
}

func TestASecretInTheBase64OfOtherBytesIsNotStored(t *testing.T) {
	f, data := inMemory(t), []byte(longText)
	secret := base64.StdEncoding.EncodeToString(data)[40:52]
	f.Secrets = []runs.Secret{runs.Secret(secret)}
	_, err := runs.Execute(t.Context(), f.Manager, f.opts, 0, func(context.Context, int) ([]byte, error) { return data, nil })
	require.ErrorContains(t, err, "does not survive JSON")
	assert.NotContains(t, string(f.journal()), secret)
}

func TestResumeFindsBothEndsOfAJournal(t *testing.T) {
	for _, torn := range []int{0, 1, 32<<10 - 1, 32 << 10, 100 << 10} {
		store := runs.NewFileStore(t.TempDir())
		manager, opts := &runs.Manager{Store: store}, runs.Options{Name: "job", ID: "r"}
		_, err := runs.Execute(t.Context(), manager, opts, "in", func(context.Context, string) (string, error) { return "", errBroken })
		require.ErrorIs(t, err, errBroken)
		journal, err := store.Read(t.Context(), "r")
		require.NoError(t, err)
		saved := "\uFEFF\r\n" + string(bytes.ReplaceAll(journal, []byte("\n"), []byte("\r\n"))) + strings.Repeat("x", torn)
		require.NoError(t, os.WriteFile(filepath.Join(store.Dir("r"), "journal.jsonl"), []byte(saved), 0o600))
		for range 2 {
			got, err := runs.Resume(t.Context(), manager, opts, func(_ context.Context, in string) (string, error) { return in, nil })
			require.NoError(t, err)
			assert.Equal(t, "in", got)
		}
	}
}
