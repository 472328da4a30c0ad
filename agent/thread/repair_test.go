package thread_test

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tenon-go/tenon/agent"
	"github.com/tenon-go/tenon/agent/thread"
	"github.com/tenon-go/tenon/metrics"
	"github.com/tenon-go/tenon/provider"
	"github.com/tenon-go/tenon/provider/providertest"
	"github.com/tenon-go/tenon/runs"
)

const (
	headFile = "results/thread.json"
	logFile  = "results/turns-1.jsonl"
	lost     = "[This message was lost to damage in storage.]"
)

// damage changes a file of a run, or its journal if name is empty, and returns what it then holds.
func damage(t *testing.T, store runs.Store, id, name string, change func([]byte) []byte) []byte {
	t.Helper()
	ctx := t.Context()
	lease, err := store.Acquire(ctx, id)
	require.NoError(t, err)
	defer func() { require.NoError(t, lease.Release(ctx)) }()
	if name == "" {
		data, err := store.Read(ctx, id)
		require.NoError(t, err)
		data = change(data)
		require.NoError(t, lease.(runs.Cutter).Cut(ctx, 0, bytes.TrimSuffix(data, []byte("\n"))))
		return data
	}
	data, err := store.ReadFile(ctx, id, name)
	require.NoError(t, err)
	data = change(data)
	require.NoError(t, lease.WriteFile(ctx, name, data))
	return data
}

func replacing(old, with string) func([]byte) []byte {
	return func(data []byte) []byte { return bytes.Replace(data, []byte(old), []byte(with), 1) }
}

// repair has no agent, as the command has none.
func repair(t *testing.T, store runs.Store) thread.Repaired {
	t.Helper()
	chat := &thread.Thread{Runs: &runs.Manager{Store: store}, ID: "t"}
	done, err := chat.Repair(t.Context())
	require.NoError(t, err)
	again, err := chat.Repair(t.Context())
	require.NoError(t, err)
	require.Empty(t, again.Damaged)
	return done
}

// threeTurns leaves "four" and "five" waiting, and returns the tokens spent.
func threeTurns(t *testing.T, store runs.Store) (chat *thread.Thread, script *providertest.Scripted, spent int) {
	script = providertest.Always(echo)
	chat, ctx := open(store, script), metrics.WithTenant(t.Context(), "acme")
	chat.Labels = map[string]string{"user": "ada"}
	for i, text := range []string{"one", "two", "three", "four", "five"} {
		_, err := chat.Post(ctx, thread.Message{ID: text, Text: text})
		require.NoError(t, err)
		if i < 3 {
			turns, err := chat.Resume(ctx, nil)
			require.NoError(t, err)
			spent += turns[0].Usage.Total()
		}
	}
	return chat, script, spent
}

func TestOneChangedByteCostsAtMostOneTurnOrMessage(t *testing.T) {
	t.Parallel()
	random := rand.New(rand.NewPCG(1, 2))
	for _, encrypted := range []bool{false, true} {
		for _, name := range []string{headFile, logFile, "temp/message-0.json", "temp/message-1.json", "state.json", ""} {
			for range 12 {
				raw := runs.NewMemoryStore()
				store := runs.Store(raw)
				if encrypted {
					var err error
					store, err = runs.Encrypt(raw, bytes.Repeat([]byte{7}, 32))
					require.NoError(t, err)
				}
				chat, script, spent := threeTurns(t, store)
				var where string
				stored := damage(t, raw, "t", name, func(data []byte) []byte {
					at := random.IntN(len(data) - 2)
					if bytes.IndexByte(data[at:at+2], '\n') >= 0 { // A line end, and the last bits of base64, hold no content.
						at -= 2
					}
					data[at] ^= 1
					where = fmt.Sprintf("encrypted %v, %q at %d: %s", encrypted, name, at, data)
					return data
				})
				ledger := newLedger()
				if err := chat.Runs.Charge(t.Context(), "t", ledger); err != nil {
					require.ErrorIs(t, err, runs.ErrCorrupt, where)
				} else {
					require.Equal(t, spent, ledger.Balance().Spent.Tokens, where)
				}

				done := repair(t, store)
				require.Len(t, done.Originals, 1, where)
				original, err := store.ReadFile(t.Context(), "t", done.Originals[0])
				require.NoError(t, err)
				require.Equal(t, stored, original, where)
				require.Len(t, done.LostTurns, strings.Count(name, "turns-"), where)
				require.Len(t, done.LostMessages, strings.Count(name, "message-"), where)
				require.Equal(t, 3-len(done.LostTurns), done.Kept)
				require.Equal(t, spent, chargeAll(t, chat.Runs, ledger), where)
				page, err := chat.Runs.Find(t.Context(), runs.Query{Name: thread.RunName, Tenant: "acme", Labels: chat.Labels, Statuses: []runs.Status{runs.Queued}})
				require.NoError(t, err)
				require.Len(t, page.Runs, 1, where)
				require.Equal(t, spent, page.Runs[0].Summary.Usage.Total(), where)

				var want []string
				for i, text := range []string{"one", "two", "three", "four", "five", "six"} {
					if slices.Contains(done.LostTurns, i+1) || slices.Contains(done.LostMessages, text) {
						want = append(want, lost)
					} else {
						want = append(want, text, "re "+text)
					}
				}
				_, err = chat.Resume(t.Context(), nil)
				require.NoError(t, err, where)
				send(t, chat, "six")
				require.Equal(t, want, transcript(t, chat), where)
				want = slices.DeleteFunc(want, func(text string) bool { return text == lost })
				require.Equal(t, want[:len(want)-1], texts(lastRequest(script).Messages), where)
			}
		}
	}
}

func TestARepairLosesNothingThatIsStillThere(t *testing.T) {
	for name, change := range map[string]func([]byte) []byte{
		"two lines joined": replacing("}\n", "}x"),
		"a blank line":     replacing("\n", "\n\n"),
		"no last line end": bytes.TrimSpace,
		"lines moved and repeated": func(data []byte) []byte {
			lines := slices.Collect(bytes.Lines(data))
			return slices.Concat(lines[2], lines[0], lines[0], lines[1])
		},
	} {
		store := runs.NewMemoryStore()
		chat, _, _ := threeTurns(t, store)
		damage(t, store, "t", logFile, change)
		_, err := chat.Load(t.Context())
		require.ErrorContains(t, err, "runs repair t", name)
		assert.Equal(t, 3, repair(t, store).Kept, name)
		assert.Equal(t, []string{"one", "re one", "two", "re two", "three", "re three"}, transcript(t, chat), name)
	}
}

func TestAMissingHeadIsDamageAndAHalfDeletedThreadIsNot(t *testing.T) {
	store := runs.NewFileStore(t.TempDir())
	chat, _, spent := threeTurns(t, store)
	require.NoError(t, os.Remove(filepath.Join(store.Dir("t"), headFile)))
	_, err := chat.Post(t.Context(), thread.Message{Text: "six"})
	require.ErrorIs(t, err, runs.ErrCorrupt)
	require.ErrorIs(t, chat.Runs.Charge(t.Context(), "t", newLedger()), runs.ErrCorrupt)
	_, err = chat.Repair(metrics.WithTenant(t.Context(), "globex"))
	require.ErrorIs(t, err, runs.ErrInvalid)
	assert.Equal(t, thread.Repaired{Damaged: []string{headFile}, Kept: 3}, repair(t, store))
	assert.Equal(t, spent, chargeAll(t, chat.Runs, newLedger()))
	_, err = chat.Post(t.Context(), thread.Message{ID: "four", Text: "another"})
	require.ErrorIs(t, err, runs.ErrDiverged)

	for _, folder := range []string{"results", "temp"} {
		require.NoError(t, os.RemoveAll(filepath.Join(store.Dir("t"), folder)))
	}
	assert.Equal(t, 1, send(t, chat, "anew").Number)
	damage(t, store, "t", headFile, replacing("turns", "burns"))
	require.NoError(t, chat.Delete(t.Context()))
	assert.NoDirExists(t, store.Dir("t"))
}

func TestARebuiltQueueKeepsALostMessageInItsPlace(t *testing.T) {
	store := runs.NewMemoryStore()
	chat, _, _ := threeTurns(t, store)
	for _, name := range []string{"temp/message-1.json", headFile} {
		damage(t, store, "t", name, replacing("key", "x"))
		repair(t, store)
	}
	loaded, err := chat.Load(t.Context())
	require.NoError(t, err)
	assert.Equal(t, []thread.Message{{ID: "four", Text: "four"}, {ID: "five", Text: lost}}, loaded.Waiting)
}

func TestDamageToTheStateIsNotShownAsTrue(t *testing.T) {
	store := runs.NewMemoryStore()
	chat, _, spent := threeTurns(t, store)
	damage(t, store, "t", "state.json", replacing(`"input_tokens":`, `"input_tokens":9`))
	damage(t, store, "t", "state.json", replacing(`"queued"`, `"done"`))
	states, err := chat.Runs.List(t.Context())
	require.NoError(t, err)
	assert.Equal(t, runs.Queued, states[0].Status)
	assert.Equal(t, spent, states[0].Summary.Usage.Total())
}

func TestStopEndsADamagedMessageAndKeepsItsBytes(t *testing.T) {
	store := runs.NewFileStore(t.TempDir())
	chat, script, _ := threeTurns(t, store)
	damage(t, store, "t", "temp/message-0.json", replacing(`"text":"four"`, `"text":"sour"`))
	_, err := chat.Resume(t.Context(), nil)
	require.ErrorIs(t, err, runs.ErrCorrupt)
	turn, err := chat.Stop(t.Context())
	require.NoError(t, err)
	require.ErrorIs(t, turn.Err(), runs.ErrCorrupt)
	assert.Contains(t, string(readAll(t, store.Dir("t"))), "sour")
	send(t, chat, "six")
	assert.Equal(t, []string{"re three", "five", "re five", "six"}, texts(lastRequest(script).Messages)[5:])
}

func TestARepairKeepsAPausedReplyUnlessItLostWhatItBuildsOn(t *testing.T) {
	for name, c := range map[string]struct {
		file, old   string
		reply, ends bool
	}{
		"the head":          {file: headFile, old: "turns"},
		"an earlier turn":   {file: logFile, old: "re one", ends: true},
		"its message":       {file: "temp/message-0.json", old: "text", ends: true},
		"its journal":       {reply: true, old: "Allow this", ends: true},
		"its journal's top": {reply: true, old: "thread-turn", ends: true},
	} {
		store, calls := runs.NewMemoryStore(), new(atomic.Int32)
		chat := approving(store, calls)
		send(t, chat, "one")
		_, err := chat.Send(t.Context(), thread.Message{ID: "m", Text: "mail"}, nil)
		paused, ok := errors.AsType[*runs.PausedError](err)
		require.True(t, ok, name)
		require.NoError(t, chat.Answer(t.Context(), paused.Pauses[0].ID, runs.Decision{Approved: true}))
		spent := chargeAll(t, chat.Runs, newLedger())
		damage(t, store, map[bool]string{false: "t", true: paused.RunID}[c.reply], c.file, replacing(c.old, "x"))

		done := repair(t, store)
		assert.Equal(t, c.ends, done.Ended == "m", name)
		assert.Len(t, done.Originals, 1, name)
		assert.Equal(t, spent, chargeAll(t, chat.Runs, newLedger()), name)
		assert.Equal(t, 3, send(t, chat, "next").Number, name)
		assert.Equal(t, c.ends, calls.Load() == 0, name)
	}
}

func TestAnEncryptedLogThatWasWrittenWholeStillLosesOneTurn(t *testing.T) {
	raw := runs.NewMemoryStore()
	store, err := runs.Encrypt(raw, bytes.Repeat([]byte{7}, 32))
	require.NoError(t, err)
	threeTurns(t, store)
	damage(t, store, "t", logFile, bytes.Clone) // As the commit after a kill does.
	damage(t, raw, "t", logFile, func(data []byte) []byte { data[9] ^= 1; return data })
	assert.Equal(t, []int{1}, repair(t, store).LostTurns)
}

func TestStopEndsAReplyThatWasRepairedAsARun(t *testing.T) {
	store, calls := runs.NewMemoryStore(), new(atomic.Int32)
	chat := approving(store, calls)
	_, err := chat.Send(t.Context(), thread.Message{Text: "mail"}, nil)
	paused, ok := errors.AsType[*runs.PausedError](err)
	require.True(t, ok)
	require.NoError(t, chat.Answer(t.Context(), paused.Pauses[0].ID, runs.Decision{Approved: true}))
	damage(t, store, paused.RunID, "", replacing("Allow this", "x"))
	_, err = chat.Runs.Repair(t.Context(), paused.RunID)
	require.NoError(t, err)
	_, err = chat.Resume(t.Context(), nil)
	require.ErrorIs(t, err, runs.ErrRepeat)
	_, err = chat.Stop(t.Context())
	require.NoError(t, err)
	assert.Equal(t, 2, send(t, chat, "next").Number)
	assert.Zero(t, calls.Load())
}

func TestARepairKeepsAFinishedReplyAndSurvivesAKill(t *testing.T) {
	for writes, died := int64(0), true; died; writes++ {
		store := runs.NewMemoryStore()
		chat, _, _ := threeTurns(t, store)
		// The reply to "four" finishes, and its process dies before it is in the log.
		_, err := open(&refusing{Store: store}, providertest.Always(echo)).Resume(t.Context(), nil)
		require.ErrorIs(t, err, errDead)
		spent := chargeAll(t, chat.Runs, newLedger())
		stored := damage(t, store, "t", logFile, replacing("re two", "re too"))

		mortal := dieAfter(store, writes)
		_, _ = open(mortal, nil).Repair(t.Context()) // It fails wherever it is killed.
		died = mortal.died()
		repair(t, store)
		require.Equal(t, []string{"one", "re one", lost, "three", "re three", "four", "re four"}, transcript(t, chat), "write %d", writes)
		require.Equal(t, spent, chargeAll(t, chat.Runs, newLedger()), "write %d", writes)
		names, err := store.Files(t.Context(), "t")
		require.NoError(t, err)
		require.True(t, slices.ContainsFunc(names, func(name string) bool {
			data, _ := store.ReadFile(t.Context(), "t", name)
			return name != logFile && bytes.Equal(data, stored)
		}), "write %d", writes)
	}
}

// refusing lets a reply begin, and then lets nobody write to the thread.
type refusing struct {
	runs.Store
	leases atomic.Int32
}

func (r *refusing) Acquire(ctx context.Context, id string) (runs.Lease, error) {
	if id == "t" && r.leases.Add(1) > 1 {
		return nil, errDead
	}
	return r.Store.Acquire(ctx, id)
}

func TestAReplyWhoseRunWasPrunedDoesNotActAgain(t *testing.T) {
	store, calls := runs.NewMemoryStore(), new(atomic.Int32)
	mailing := func(store runs.Store) *thread.Thread {
		chat := approving(store, calls)
		chat.Agent.(*agent.Loop).Middleware = nil
		return chat
	}
	chat := mailing(store)
	_, err := chat.Post(t.Context(), thread.Message{Text: "mail"})
	require.NoError(t, err)
	_, err = mailing(&refusing{Store: store}).Resume(t.Context(), nil)
	require.ErrorIs(t, err, errDead)
	pruned, err := chat.Runs.Prune(t.Context(), func(run runs.State) bool { return run.Status == runs.Done })
	require.NoError(t, err)
	require.Len(t, pruned, 1)

	turns, err := chat.Resume(t.Context(), nil)
	require.NoError(t, err)
	require.ErrorContains(t, turns[0].Err(), "may have acted")
	assert.True(t, turns[0].Cost.Unknown)
	assert.EqualValues(t, 1, calls.Load())
	assert.Equal(t, "re next", send(t, chat, "next").Text())
}

func TestARepairOfACompactedThreadLeavesAValidHistory(t *testing.T) {
	t.Parallel()
	for _, segment := range []string{logFile, "results/turns-2.jsonl"} {
		store := runs.NewMemoryStore()
		script := providertest.Always(func(ctx context.Context, req *provider.Request) (*provider.Response, error) {
			if req.System != "You help." {
				return providertest.Say("NOTES")(ctx, req)
			}
			if err := agent.CheckHistory(req.Messages); err != nil || req.Messages[len(req.Messages)-1].Role == provider.RoleTool {
				return &provider.Response{Message: provider.TextMessage(provider.RoleAssistant, "ok"), Stop: provider.StopEnd}, err
			}
			return providertest.Calls(provider.ToolCall{ID: "same", Name: "mail", Arguments: "{}"})(ctx, req)
		})
		script.Model.ContextWindow = 16_000
		chat := open(store, script, counting("mail", new(atomic.Int32)))
		for i := range 28 {
			send(t, chat, fmt.Sprint(i, strings.Repeat(" word", 1500)))
		}
		before := lastRequest(script).Messages
		damage(t, store, "t", segment, replacing(`"text":"ok"`, `"text":"no"`))
		damage(t, store, "t", segment, replacing(`{"turn":{"number"`, `{"turn":{"lumber"`))
		done := repair(t, store)
		require.Len(t, done.LostTurns, 1)

		chat.Compaction.TriggerTokens, script.Model.ContextWindow = 1_000_000, 0
		send(t, chat, "next")
		after := lastRequest(script).Messages
		if segment == logFile { // A later snapshot has the history as it was.
			assert.Equal(t, before, after[:len(before)])
		}
		assert.Contains(t, strings.Join(texts(after), ""), "27 word")
		assert.Len(t, transcript(t, chat), 4*28+1)
	}
}

func TestARepairLeavesAloneWhatItCannotJudge(t *testing.T) {
	raw := runs.NewMemoryStore()
	store, err := runs.Encrypt(raw, bytes.Repeat([]byte{7}, 32))
	require.NoError(t, err)
	chat, _, _ := threeTurns(t, store)
	otherKey, err := runs.Encrypt(raw, bytes.Repeat([]byte{8}, 32))
	require.NoError(t, err)
	_, err = open(otherKey, nil).Repair(t.Context())
	require.ErrorIs(t, err, runs.ErrCorrupt)
	assert.Equal(t, thread.Repaired{Kept: 3}, repair(t, store))

	require.NoError(t, runs.Create(t.Context(), chat.Runs, runs.Options{Name: "other", ID: "run"}, 1))
	for _, chat.ID = range []string{"run", "absent"} {
		_, err = chat.Repair(t.Context())
		require.ErrorIs(t, err, runs.ErrNotFound)
	}
}
