package runs_test

import (
	"bytes"
	"context"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tenon-go/tenon/internal/plainjson"
	"github.com/tenon-go/tenon/internal/testkit/journaltest"
	"github.com/tenon-go/tenon/runs"
	"github.com/tenon-go/tenon/runs/driver"
	"github.com/tenon-go/tenon/runs/internal/journal"
)

var longText = strings.Repeat("a \"line\" of <code>, é\\\n", 20)

func echo[T any](name string, value T) body {
	return func(ctx context.Context) error {
		_, err := runs.Do(ctx, runs.Call{Name: name, Input: value}, func(context.Context) (T, error) { return value, nil })
		return err
	}
}

func TestEveryChangedByteAndEveryLostLineIsSeen(t *testing.T) {
	f, job := inMemory(t), echo("a", longText[:120])
	require.NoError(t, f.run(job))
	good := f.journal()
	replay := func(journal []byte) error {
		_, err := runs.Replay(t.Context(), journal, asJob(job))
		return err
	}
	for i := range len(good) - 1 { // Without its last newline, a record is a torn one.
		for _, flip := range []byte{1, 3, 0x20} {
			changed := slices.Clone(good)
			changed[i] ^= flip
			require.ErrorIs(t, replay(changed), runs.ErrCorrupt, "byte %d", i)
		}
	}
	lines := slices.Collect(bytes.Lines(good))
	for i := range len(lines) - 1 {
		require.ErrorIs(t, replay(bytes.Join(slices.Delete(slices.Clone(lines), i, i+1), nil)), runs.ErrCorrupt)
	}
	require.NoError(t, replay([]byte("\uFEFF"+strings.ReplaceAll(string(good), "\n", "\r\n\r\n"))))
}

func TestRepairOfAChangedResult(t *testing.T) {
	for _, encrypt := range []bool{false, true} {
		f, dir := onDisk(t)
		if encrypt {
			var err error
			f.Store, err = runs.Encrypt(f.Store, make([]byte, 32))
			require.NoError(t, err)
		}
		job := inOrder(f.call("a", runs.Once), f.call("b", runs.Idempotent), f.call("mail", runs.Once))
		require.NoError(t, f.run(job))
		lines := slices.Collect(bytes.Lines([]byte(readFile(t, dir, "journal.jsonl"))))
		require.NoError(t, os.WriteFile(filepath.Join(dir, "journal.jsonl"), bytes.Join(lines, []byte("\r\n")), 0o600))
		require.Equal(t, runs.Done, f.load().Status, "blank lines are no damage")
		lines[4][40] ^= 1 // The end of b.
		damaged := append(bytes.Join(lines, nil), "torn"...)
		require.NoError(t, os.WriteFile(filepath.Join(dir, "journal.jsonl"), damaged, 0o600))
		require.ErrorContains(t, f.run(job), "cannot be read: line 5: ")

		done, err := f.Repair(t.Context(), "r")
		require.NoError(t, err)
		assert.Equal(t, runs.Repaired{Kept: 4, Cut: 5, Original: done.Original, Forgotten: []string{"mail/1"}}, done)
		original, err := f.Store.ReadFile(t.Context(), "r", done.Original)
		require.NoError(t, err)
		assert.Equal(t, damaged, original)
		states, err := f.List(t.Context())
		require.NoError(t, err)
		assert.Equal(t, runs.Interrupted, states[0].Status)
		for _, made := range [][]string{{"b"}, nil} {
			var refused *runs.RepeatError
			require.ErrorAs(t, f.run(job), &refused)
			assert.Equal(t, &runs.RepeatError{Before: "mail/1", Calls: []runs.SideEffect{{Position: "mail/1", Name: "mail", Unknown: true}}}, refused)
			assert.Equal(t, made, f.made)
		}
		f.opts.RepeatSideEffects = true
		require.NoError(t, f.run(job))
		assert.Equal(t, []string{"mail"}, f.made)
	}
}

func sealed(bodies ...string) (lines []byte) {
	var chain journal.Chain
	for _, body := range bodies {
		lines = append(append(lines, chain.Seal([]byte(body))...), '\n')
	}
	return lines
}

func TestRepairLeavesAloneWhatItCannotMend(t *testing.T) {
	const start = `{"type":"start","version":2,"name":"job","input":"abc"`
	for want, data := range map[string][]byte{
		"checksum":          []byte(start + "}\n"),
		"format 3":          sealed(`{"type":"start","version":3`),
		"unknown type":      sealed(start, `{"type":"new"`),
		"points at nothing": sealed(start, `{"type":"note","input":null,"repeats":[[0,1,2,9]]`),
	} {
		f := withJournal(t, data)
		_, err := f.Repair(t.Context(), "r")
		require.ErrorIs(t, err, runs.ErrCorrupt)
		assert.ErrorContains(t, err, want)
		assert.Equal(t, data, f.journal())
	}
	f := withJournal(t, append(sealed(start), "{\n"...))
	_, err := f.Repair(t.Context(), "absent")
	assert.ErrorIs(t, err, runs.ErrNotFound)
	_, err = (&runs.Manager{Store: &unsyncedStore{Store: f.Store}}).Repair(t.Context(), "r")
	assert.ErrorIs(t, err, errors.ErrUnsupported)
	lease, err := f.Store.Acquire(t.Context(), "r")
	require.NoError(t, err)
	_, err = f.Repair(t.Context(), "r")
	assert.ErrorIs(t, err, runs.ErrBusy)
	require.NoError(t, lease.Release(t.Context()))
}

// The checksums were computed with sha256sum, as docs/runs.md says. Never change this journal.
func TestJournalOfFormatTwoOpens(t *testing.T) {
	run := withJournal(t, []byte(readFile(t, "testdata/format2/journal.jsonl"))).load()
	assert.Equal(t, "acme", run.Tenant)
	assert.JSONEq(t, `{"first":"hello","none":null,"again":["hello"]}`, string(run.Output))
}

func TestRunOfFormatOneGoesOnInFormatOne(t *testing.T) {
	first := inMemory(t)
	require.Error(t, first.run(inOrder(echo("a", longText), fail(errBroken))))
	f := withJournal(t, journaltest.FormatOne(t, first.Store, "r"))
	require.NoError(t, f.run(inOrder(echo("a", longText), echo("b", longText))))
	assert.NotRegexp(t, `"sum"|"repeats"`, string(f.journal()))
	assert.Equal(t, 4, strings.Count(string(f.journal()), strings.Repeat(`a \"line\" of <code>, é\\\n`, 20)))
}

func randomValue(random *rand.Rand, depth int) any {
	switch kind := random.IntN(7); {
	case kind < 2 && depth > 0:
		list := make([]any, random.IntN(5))
		for i := range list {
			list[i] = randomValue(random, depth-1)
		}
		return list
	case kind < 4 && depth > 0:
		return map[string]any{"repeats": randomValue(random, depth-1), longText[:random.IntN(2)*100]: randomValue(random, depth-1)}
	default:
		return []any{nil, 7, "null", `\`, `}]"`, longText, longText[:100], longText + "\xff", "\u2028" + longText}[random.IntN(9)]
	}
}

func TestAnyValueComesBackFromTheJournalAsJSONWouldGiveIt(t *testing.T) {
	f, random := inMemory(t), rand.New(rand.NewPCG(1, 2))
	var values []any
	for range 4 { // Each resume goes on with what the journal holds.
		for range 50 {
			values = append(values, randomValue(random, 4))
		}
		require.ErrorIs(t, f.run(func(ctx context.Context) error {
			for _, value := range values {
				got, err := runs.Do(ctx, runs.Call{Name: "a", Input: value}, func(context.Context) (any, error) { return value, nil })
				var want any
				require.NoError(t, errors.Join(err, plainjson.Convert(value, &want)))
				require.Equal(t, want, got)
				recorded, _ := driver.Latest(ctx, "a")
				data, _ := plainjson.Encode(value)
				require.Equal(t, string(data), string(recorded.Output()))
			}
			return errBroken
		}), errBroken)
	}
	ends := slices.DeleteFunc(f.load().Records, func(r runs.Record) bool { return r.Type != runs.RecordEnd })
	for i, value := range values {
		want, _ := plainjson.Encode(value)
		require.Equal(t, string(want), string(ends[i].Output))
	}
	assert.Equal(t, 1, bytes.Count(f.journal(), []byte(`\u2028`)))
}

func TestAValueThatAStringHoldsAsJSONComesBackWhateverTheString(t *testing.T) {
	f, random := inMemory(t), rand.New(rand.NewPCG(5, 6))
	var values []any
	for i := range 100 {
		value := map[string]any{"own": fmt.Sprint(longText[:100+i], "\\"), "other": randomValue(random, 3)}
		text, _ := plainjson.Encode(value)
		if i%2 == 0 {
			text, _ = json.MarshalIndent(value, "", "\t")
		}
		values = append(values, map[string]any{"arguments": string(text[:len(text)-i%3*random.IntN(len(text)/2)])}, value)
	}
	for _, count := range []int{51, 101, len(values)} {
		require.ErrorIs(t, f.run(func(ctx context.Context) error {
			for _, value := range values[:count] {
				require.NoError(t, echo("a", value)(ctx))
			}
			return errBroken
		}), errBroken)
	}
	require.Regexp(t, `"repeats":\[\[\d+,\d+,\d+,-`, string(f.journal()))
	records := slices.DeleteFunc(f.load().Records, func(r runs.Record) bool { return r.Position == "" })
	for i, value := range values {
		want, _ := plainjson.Encode(value)
		require.Equal(t, []string{string(want), string(want)}, []string{string(records[2*i].Input), string(records[2*i+1].Output)})
	}
}

func TestARepeatInsideAStringIsReadAsDocumented(t *testing.T) {
	const start = `{"type":"start","version":2,"name":"job","input":"{\"k\":\"a\\nb\"}"`
	const finish = `{"type":"finish","status":"done","output":[null],"repeats":[[1,1,8,%d]]`
	assert.Equal(t, `["a\nb"]`, string(withJournal(t, sealed(start, fmt.Sprintf(finish, -9))).load().Output))
	for _, length := range []int{-12, math.MinInt} {
		_, err := withJournal(t, sealed(start, fmt.Sprintf(finish, length))).Load(t.Context(), "r")
		assert.ErrorContains(t, err, "points at nothing")
	}
}

type shouted string

func (s shouted) MarshalText() ([]byte, error) { return []byte(strings.ToUpper(string(s))), nil }

type inner struct{ Promoted string }

type awkward struct {
	inner
	Named   runs.Status
	Pointer *string
	Own     shouted
	Key     runs.Secret
	Skipped *awkward `json:"-"`
	Quoted  string   `json:",string"`
	Raw     json.RawMessage
	ByName  map[string][]string
}

func TestLongTextsOfAResultAreTreatedAsShortOnes(t *testing.T) {
	const secret = "key-0123456"
	f, text := inMemory(t), longText+secret
	f.Secrets = []runs.Secret{secret}
	value := &awkward{inner{text}, runs.Status(text), &text, shouted(longText), runs.Secret(text), nil, text, json.RawMessage(`[1]`), map[string][]string{"a": {"b", text}}}
	value.Skipped = value
	clean := longText + runs.Redacted
	want := &awkward{inner{clean}, runs.Status(clean), &clean, shouted(strings.ToUpper(longText)), runs.Redacted, nil, clean, value.Raw, map[string][]string{"a": {"b", clean}}}
	for range 2 {
		got, err := runs.Execute(t.Context(), f.Manager, f.opts, 0, func(context.Context, int) (*awkward, error) { return value, nil })
		require.NoError(t, err)
		assert.Equal(t, want, got)
	}
	assert.Equal(t, []string{text, text}, []string{*value.Pointer, value.ByName["a"][1]}, "the caller's value is not changed")
	assert.NotContains(t, string(f.journal()), secret)

	cycle := map[string]any{"text": longText}
	cycle["a"], cycle["b"] = cycle, cycle
	_, err := runs.Execute(t.Context(), f.Manager, runs.Options{Name: "cycle"}, 0, func(context.Context, int) (any, error) { return cycle, nil })
	assert.ErrorContains(t, err, "does not survive JSON")
}

func TestRedactionSkipsTheDataOfFilesAndNothingElse(t *testing.T) {
	type file struct {
		MediaType string `json:"media_type"`
		Data      []byte `json:"data"`
	}
	picture := file{"image/png", []byte("\x89PNG\r\n\x1a\n" + longText)}
	secret := base64.StdEncoding.EncodeToString(picture.Data)[40:52]
	for _, others := range []int{0, 40} {
		f := inMemory(t)
		f.Secrets = []runs.Secret{runs.Secret(secret), "pass\"word\n"}
		for i := range others {
			f.Secrets = append(f.Secrets, runs.Secret(fmt.Sprint("another-", i)))
		}
		type result struct {
			File  file
			Other json.RawMessage
		}
		got, err := runs.Execute(t.Context(), f.Manager, f.opts, 0, func(context.Context, int) (result, error) {
			return result{picture, json.RawMessage(`[{"media_type":"image/png","data":"` + secret + `"},"pass\"word\n"]`)}, nil
		})
		require.NoError(t, err)
		assert.Equal(t, result{picture, json.RawMessage(`[{"media_type":"image/png","data":"[REDACTED]"},"[REDACTED]"]`)}, got)
	}
}
