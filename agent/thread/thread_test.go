package thread_test

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"image"
	"image/png"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tenon-go/tenon/agent"
	"github.com/tenon-go/tenon/agent/middleware"
	"github.com/tenon-go/tenon/agent/thread"
	"github.com/tenon-go/tenon/metrics"
	"github.com/tenon-go/tenon/provider"
	"github.com/tenon-go/tenon/provider/providertest"
	"github.com/tenon-go/tenon/runs"
	"github.com/tenon-go/tenon/tool"
)

// open returns a new value each time, as another process would have.
func open(store runs.Store, model provider.Provider, tools ...tool.Tool) *thread.Thread {
	return &thread.Thread{
		Runs: &runs.Manager{Store: store}, ID: "t", Poll: 2 * time.Millisecond,
		Agent: &agent.Loop{Prompt: "You help.", Provider: model, Tools: tools},
	}
}

func echo(ctx context.Context, req *provider.Request) (*provider.Response, error) {
	return providertest.Say("re "+req.Messages[len(req.Messages)-1].Text())(ctx, req)
}

// model streams as a test says, which a script cannot.
type model struct{ reply providertest.Reply }

func (model) Info() provider.Info { return provider.Info{Name: "test", Model: "test"} }

func (m model) Generate(ctx context.Context, req *provider.Request) (*provider.Response, error) {
	return m.reply(ctx, req)
}

// stalling streams some words for the message "long", and then waits to be cancelled.
func stalling(started chan<- struct{}) model {
	return model{func(ctx context.Context, req *provider.Request) (*provider.Response, error) {
		if req.Messages[len(req.Messages)-1].Text() != "long" {
			return echo(ctx, req)
		}
		req.OnDelta(provider.Delta{Text: "Once upon"})
		started <- struct{}{}
		<-ctx.Done()
		return nil, ctx.Err()
	}}
}

func send(t *testing.T, chat *thread.Thread, text string) *thread.Turn {
	t.Helper()
	turn, err := chat.Send(t.Context(), thread.Message{Text: text}, nil)
	require.NoError(t, err)
	return turn
}

type sent struct {
	turn     *thread.Turn
	streamed string
	err      error
}

func sendAside(ctx context.Context, chat *thread.Thread, message thread.Message) <-chan sent {
	done := make(chan sent, 1)
	go func() {
		var s sent
		s.turn, s.err = chat.Send(ctx, message, func(d thread.Delta) { s.streamed = s.streamed[:len(s.streamed)-d.Retract] + d.Text })
		done <- s
	}()
	return done
}

func texts(messages []provider.Message) (all []string) {
	for _, message := range messages {
		all = append(all, message.Text())
	}
	return all
}

func transcript(t *testing.T, chat *thread.Thread) (all []string) {
	t.Helper()
	loaded, err := chat.Load(t.Context())
	require.NoError(t, err)
	for _, turn := range loaded.Turns {
		all = append(all, texts(turn.Messages)...)
	}
	return all
}

func lastRequest(script *providertest.Scripted) provider.Request {
	requests := script.Requests()
	return requests[len(requests)-1]
}

func picture(t *testing.T) provider.File {
	var data bytes.Buffer
	require.NoError(t, png.Encode(&data, image.NewGray(image.Rect(0, 0, 8, 8))))
	file, err := provider.NewFile("a.png", data.Bytes())
	require.NoError(t, err)
	return file
}

func counting(name string, calls *atomic.Int32) tool.Tool {
	return tool.New(tool.Spec{Name: name, Description: "It acts."}, func(context.Context, struct{}) (string, error) {
		calls.Add(1)
		return "done", nil
	})
}

func TestAThreadStreamsKeepsFilesAndGoesOnElsewhere(t *testing.T) {
	store, script, file := runs.NewMemoryStore(), providertest.Always(echo), picture(t)
	script.Model.Images = true
	first := <-sendAside(t.Context(), open(store, script), thread.Message{Text: "what is this", Files: []provider.File{file}})
	require.NoError(t, first.err)
	assert.Equal(t, "re what is this", first.streamed)

	assert.Equal(t, 2, send(t, open(store, script), "more").Number)
	messages := lastRequest(script).Messages
	assert.Equal(t, []string{first.turn.Messages[0].Text(), "re what is this", "more"}, texts(messages))
	assert.Equal(t, []provider.File{file}, messages[0].Files())

	states, err := (&runs.Manager{Store: store}).List(t.Context())
	require.NoError(t, err)
	require.Len(t, states, 1, "the runs of the replies are gone")
	assert.Equal(t, []any{thread.RunName, runs.Done, 4, 2, "what is this"},
		[]any{states[0].Name, states[0].Status, states[0].Messages, states[0].Summary.ModelCalls, states[0].Progress})
}

func TestTheStreamHasOnlyTheReplyAndRetractsAFailedAttempt(t *testing.T) {
	helper := &agent.Loop{Name: "helper", Prompt: "Help.", Provider: providertest.Always(providertest.Say("private"))}
	ask := tool.New(tool.Spec{Name: "ask", Description: "Asks."}, func(ctx context.Context, _ struct{}) (string, error) {
		res, err := helper.Run(ctx, agent.Request{Prompt: "?"})
		return res.Text, err
	})
	flaky := model{func(ctx context.Context, req *provider.Request) (*provider.Response, error) {
		if len(req.Messages) == 1 {
			req.OnDelta(provider.Delta{Text: "Asking."})
			parts := []provider.Part{{Text: "Asking."}, {Call: &provider.ToolCall{ID: "1", Name: "ask", Arguments: "{}"}}}
			return &provider.Response{Message: provider.Message{Role: provider.RoleAssistant, Parts: parts}}, nil
		}
		req.OnDelta(provider.Delta{Text: "wrong"})
		if err := req.OnRetry(provider.Retry{Attempt: 1, Err: provider.ErrUnavailable}); err != nil {
			return nil, err
		}
		return providertest.Say("Right.")(ctx, req)
	}}
	got := <-sendAside(t.Context(), open(runs.NewMemoryStore(), flaky, ask), thread.Message{Text: "hi"})
	require.NoError(t, got.err)
	assert.Equal(t, "Asking.\n\nRight.", got.streamed)
}

func TestStopKeepsTheTextThatWasSeen(t *testing.T) {
	for _, owner := range []string{"at work", "interrupted"} {
		t.Run(owner, func(t *testing.T) {
			store, started := runs.NewMemoryStore(), make(chan struct{}, 1)
			ctx, interrupt := context.WithCancel(t.Context())
			defer interrupt()
			done := sendAside(ctx, open(store, stalling(started)), thread.Message{Text: "long"})
			<-started
			if owner == "interrupted" {
				interrupt()
				require.ErrorIs(t, (<-done).err, context.Canceled)
			}
			turn, err := open(store, stalling(started)).Stop(t.Context())
			require.NoError(t, err)
			assert.True(t, turn.Stopped)
			assert.Equal(t, "Once upon", turn.Text())
			if owner == "at work" {
				assert.Equal(t, sent{turn: turn, streamed: "Once upon"}, <-done)
			}

			script := providertest.Always(echo)
			send(t, open(store, script), "go on")
			assert.Equal(t, []string{"long", "Once upon", "go on"}, texts(lastRequest(script).Messages))
			turn, err = open(store, script).Stop(t.Context())
			require.NoError(t, err)
			assert.Nil(t, turn)
		})
	}
}

func TestMessagesDuringAReplyAreQueuedAndSteeringGoesFirst(t *testing.T) {
	store, started := runs.NewMemoryStore(), make(chan struct{}, 1)
	chat := open(store, stalling(started))
	first := sendAside(t.Context(), chat, thread.Message{Text: "long"})
	<-started
	queued := thread.Message{ID: "q", Text: "later"}
	_, err := chat.Post(t.Context(), queued)
	require.NoError(t, err)
	loaded, err := chat.Load(t.Context())
	require.NoError(t, err)
	assert.True(t, loaded.Replying)
	assert.Equal(t, queued, loaded.Waiting[1])

	second := sendAside(t.Context(), chat, queued)
	steered := <-sendAside(t.Context(), chat, thread.Message{Text: "shorter", Steer: true})
	assert.Equal(t, "re shorter", steered.streamed)
	assert.True(t, (<-first).turn.Stopped)
	assert.Equal(t, "re later", (<-second).streamed)
	assert.Equal(t, []string{"long", "Once upon", "shorter", "re shorter", "later", "re later"}, transcript(t, chat))

	again := <-sendAside(t.Context(), chat, queued)
	assert.Equal(t, 3, again.turn.Number)
	assert.Equal(t, "re later", again.streamed)
	_, err = chat.Post(t.Context(), thread.Message{ID: "q", Text: "other"})
	require.ErrorIs(t, err, runs.ErrDiverged)
}

func approving(store runs.Store, calls *atomic.Int32) *thread.Thread {
	chat := open(store, providertest.Always(func(ctx context.Context, req *provider.Request) (*provider.Response, error) {
		if req.Messages[len(req.Messages)-1].Text() == "mail" {
			return providertest.Call("mail", "{}")(ctx, req)
		}
		return echo(ctx, req)
	}), counting("mail", calls))
	chat.Agent.(*agent.Loop).Middleware = []agent.Middleware{middleware.Approval("mail")}
	return chat
}

func TestAnApprovalHoldsTheThreadUntilItIsAnswered(t *testing.T) {
	store, calls := runs.NewMemoryStore(), new(atomic.Int32)
	_, err := approving(store, calls).Send(t.Context(), thread.Message{Text: "mail"}, nil)
	paused, ok := errors.AsType[*runs.PausedError](err)
	require.True(t, ok, "%v", err)
	assert.Equal(t, "mail", paused.Pauses[0].Tool.Name)
	_, err = approving(store, calls).Send(t.Context(), thread.Message{Text: "thanks"}, nil)
	require.ErrorIs(t, err, runs.ErrPaused)

	chat := approving(store, calls)
	require.NoError(t, chat.Answer(t.Context(), paused.Pauses[0].ID, runs.Decision{Approved: true}))
	streamed := map[string]string{}
	turns, err := chat.Resume(t.Context(), func(d thread.Delta) { streamed[d.ID] += d.Text })
	require.NoError(t, err)
	require.Len(t, turns, 2)
	assert.Equal(t, map[string]string{turns[0].ID: "re ", turns[1].ID: "re thanks"}, streamed)
	err = chat.Answer(t.Context(), paused.Pauses[0].ID, runs.Decision{Approved: true})
	require.ErrorIs(t, err, runs.ErrNotFound)
	require.ErrorContains(t, err, "waits for nothing")
	assert.Equal(t, "re thanks", turns[1].Text())
	assert.EqualValues(t, 1, calls.Load())
}

func TestStopEndsAReplyThatWaitsForApproval(t *testing.T) {
	calls := new(atomic.Int32)
	chat := approving(runs.NewMemoryStore(), calls)
	_, err := chat.Send(t.Context(), thread.Message{Text: "mail"}, nil)
	require.ErrorIs(t, err, runs.ErrPaused)
	turn, err := chat.Stop(t.Context())
	require.NoError(t, err)
	assert.Contains(t, turn.Messages[2].Results()[0].Text, "The user stopped the reply")
	assert.Equal(t, "re next", send(t, chat, "next").Text())
	assert.Zero(t, calls.Load())
}

func TestStopEndsAReplyThatNoLongerFitsTheCode(t *testing.T) {
	chat, version := open(runs.NewMemoryStore(), nil), 1
	chat.Agent = agent.Func(func(ctx context.Context, req agent.Request) (*agent.Result, error) {
		if req.Prompt == "next" {
			return &agent.Result{Text: fmt.Sprint(texts(req.History))}, nil
		}
		return nil, runs.Approve(ctx, runs.Question{Name: "q", Text: fmt.Sprint(version)})
	})
	_, err := chat.Send(t.Context(), thread.Message{Text: "first"}, nil)
	require.ErrorIs(t, err, runs.ErrPaused)
	version++
	_, err = chat.Resume(t.Context(), nil)
	require.ErrorIs(t, err, runs.ErrDiverged)
	turn, err := chat.Stop(t.Context())
	require.NoError(t, err)
	require.ErrorIs(t, turn.Err(), runs.ErrDiverged)
	assert.Equal(t, []string{"next", "[first]"}, texts(send(t, chat, "next").Messages))
}

func TestABudgetHoldsOverTheWholeThread(t *testing.T) {
	store := runs.NewMemoryStore()
	script := providertest.Always(providertest.Respond(provider.Response{
		Message: provider.TextMessage(provider.RoleAssistant, "ok"), Usage: metrics.Usage{Input: 400, Output: 100},
	}))
	shared := runs.NewMemoryLedger(runs.Amount{Tokens: 1_000_000})
	var err error
	var chat *thread.Thread
	for i := 0; i < 20 && err == nil; i++ {
		chat = open(store, script)
		chat.Budget = runs.Budget{Tokens: 3000, Parent: shared}
		_, err = chat.Send(t.Context(), thread.Message{Text: "hi"}, nil)
	}
	require.ErrorIs(t, err, runs.ErrBudget)
	spent := 500 * len(script.Requests())
	assert.True(t, 1000 <= spent && spent <= 3000, "%d", spent)
	assert.Equal(t, spent, shared.Balance().Spent.Tokens)

	restarted := runs.NewMemoryLedger(runs.Amount{})
	require.NoError(t, chat.Runs.Charge(t.Context(), chat.ID, restarted))
	assert.Equal(t, spent, restarted.Balance().Spent.Tokens)

	chat.Budget, chat.ReplyBudget = runs.Budget{}, runs.Budget{Tokens: 10}
	_, err = chat.Send(t.Context(), thread.Message{Text: "hi"}, nil)
	require.ErrorIs(t, err, runs.ErrBudget)
	chat.ReplyBudget = runs.Budget{}
	assert.Equal(t, "ok", send(t, chat, "now").Text())
}

func TestAHandoffIsNoErrorAndLasts(t *testing.T) {
	store, billing := runs.NewMemoryStore(), providertest.Always(providertest.Say("Refunded."))
	triage := providertest.Script(providertest.Call("hand_to_billing", "{}"))
	var trace metrics.Trace
	for range 2 {
		chat := open(store, triage, thread.Handoff("billing", "For refunds."))
		chat.Runs.Observer, chat.Agents = &trace, map[string]agent.Agent{"billing": &agent.Loop{Prompt: "Bill.", Provider: billing}}
		got := <-sendAside(t.Context(), chat, thread.Message{Text: "refund"})
		require.NoError(t, got.err)
		assert.Equal(t, []string{"billing", "Refunded."}, []string{got.turn.Agent, got.streamed})
	}
	assert.Len(t, triage.Requests(), 1)
	assert.Equal(t, []string{"refund", "", "", "Refunded.", "refund"}, texts(lastRequest(billing).Messages))
	for _, e := range trace.Events() {
		require.NoError(t, e.Err, e.Kind)
	}

	loop := open(runs.NewMemoryStore(), providertest.Always(providertest.Call("hand_to_self", "{}")), thread.Handoff("self", "Always."))
	_, err := loop.Send(t.Context(), thread.Message{Text: "hi"}, nil)
	require.ErrorIs(t, err, agent.ErrInvalid)
	loop.Agents = map[string]agent.Agent{"self": loop.Agent}
	_, err = loop.Send(t.Context(), thread.Message{Text: "hi"}, nil)
	require.ErrorIs(t, err, agent.ErrStuck)
}

func TestALongThreadIsCompactedAndKeepsItsTranscript(t *testing.T) {
	store := &meter{Store: runs.NewMemoryStore()}
	script := providertest.Always(func(ctx context.Context, req *provider.Request) (*provider.Response, error) {
		if req.System != "You help." {
			return providertest.Say("NOTES")(ctx, req)
		}
		return echo(ctx, req)
	})
	script.Model.ContextWindow = 16_000
	var want []string
	for i := range 60 {
		text := fmt.Sprint(i, strings.Repeat(" word", 800))
		store.reset()
		got := <-sendAside(t.Context(), open(store, script), thread.Message{ID: fmt.Sprint("m", i), Text: text})
		require.NoError(t, got.err)
		require.Equal(t, "re "+text, got.streamed, "a summary is not streamed")
		want = append(want, text, "re "+text)
	}
	chat := open(store, script)
	assert.Equal(t, want, transcript(t, chat))
	last := lastRequest(script)
	assert.Less(t, provider.EstimateTokens(&last), 16_000)
	assert.Contains(t, strings.Join(texts(last.Messages), ""), "NOTES")
	assert.Equal(t, want[len(want)-3], last.Messages[len(last.Messages)-2].Text())

	files, err := store.Files(t.Context(), "t")
	require.NoError(t, err)
	assert.Contains(t, files, "results/turns-2.jsonl")
	turn, err := chat.Send(t.Context(), thread.Message{ID: "m0", Text: want[0]}, nil)
	require.NoError(t, err)
	assert.Equal(t, 1, turn.Number)
}

func TestAFailedReplyDoesNotHoldUpTheThread(t *testing.T) {
	script := providertest.Script(providertest.Fail(provider.ErrUnavailable), echo)
	script.Model.Images = false
	chat := open(runs.NewMemoryStore(), script)
	_, err := chat.Send(t.Context(), thread.Message{Text: "look", Files: []provider.File{picture(t)}}, nil)
	require.ErrorIs(t, err, errors.ErrUnsupported)
	turn, err := chat.Send(t.Context(), thread.Message{Text: "hello"}, nil)
	require.ErrorIs(t, err, provider.ErrUnavailable)
	assert.Equal(t, 2, turn.Number)
	send(t, chat, "again")
	assert.Equal(t, []string{"hello", "again"}, texts(lastRequest(script).Messages))

	chat.Agent = agent.Func(func(context.Context, agent.Request) (*agent.Result, error) { panic("oops") })
	turn, err = chat.Send(t.Context(), thread.Message{Text: "boom"}, nil)
	require.ErrorIs(t, err, runs.ErrPanic)
	assert.Equal(t, 4, turn.Number)
}

func TestBadInputIsRefusedAndStoresNothing(t *testing.T) {
	chat := open(runs.NewMemoryStore(), providertest.Always(echo))
	for _, message := range []thread.Message{{Text: " \n"}, {ID: "a b", Text: "x"}, {Files: []provider.File{{MediaType: "image/png", Data: []byte("x")}}}} {
		_, err := chat.Send(t.Context(), message, nil)
		require.ErrorIs(t, err, agent.ErrInvalid)
	}
	_, err := chat.Load(t.Context())
	require.ErrorIs(t, err, runs.ErrNotFound)

	for range 64 {
		_, err = chat.Post(t.Context(), thread.Message{Text: "x"})
		require.NoError(t, err)
	}
	_, err = chat.Post(t.Context(), thread.Message{Text: "x"})
	require.ErrorIs(t, err, thread.ErrQueueFull)

	require.NoError(t, runs.Create(t.Context(), chat.Runs, runs.Options{Name: "other", ID: "run"}, 1))
	for _, id := range []string{"run", "", "../x", strings.Repeat("a", 101)} {
		chat.ID = id
		_, err = chat.Send(t.Context(), thread.Message{Text: "x"}, nil)
		require.ErrorIs(t, err, runs.ErrInvalid, id)
	}
}

func readAll(t *testing.T, dir string) (all []byte) {
	require.NoError(t, filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() {
			var data []byte
			data, err = os.ReadFile(path)
			all = append(all, data...)
		}
		return err
	}))
	return all
}

func TestAThreadIsRedactedAndDeletedAsRunsAre(t *testing.T) {
	dir := t.TempDir()
	chat := approving(runs.NewFileStore(dir), new(atomic.Int32))
	chat.Runs.Secrets = []runs.Secret{"hunter2hunter2"}
	send(t, chat, "it is hunter2hunter2")
	_, err := chat.Send(t.Context(), thread.Message{Text: "mail"}, nil)
	require.ErrorIs(t, err, runs.ErrPaused)
	_, err = chat.Post(t.Context(), thread.Message{Text: "again hunter2hunter2"})
	require.NoError(t, err)
	assert.NotContains(t, string(readAll(t, dir)), "hunter2")
	require.NoError(t, chat.Delete(t.Context()))
	assert.Empty(t, readAll(t, dir))
}

func TestPruningAThreadTakesItsOpenReplyAlong(t *testing.T) {
	dir := t.TempDir()
	chat := approving(runs.NewFileStore(dir), new(atomic.Int32))
	_, err := chat.Send(t.Context(), thread.Message{Text: "mail"}, nil)
	require.ErrorIs(t, err, runs.ErrPaused)
	_, err = chat.Runs.Prune(t.Context(), func(run runs.State) bool { return run.ID == chat.ID })
	require.NoError(t, err)
	assert.Empty(t, readAll(t, dir))
}

func TestDamageToTheLogIsSeen(t *testing.T) {
	store := runs.NewFileStore(t.TempDir())
	chat := open(store, providertest.Always(echo))
	send(t, chat, "pay 100")
	path := filepath.Join(store.Dir("t"), "results", "turns-1.jsonl")
	data, err := os.ReadFile(path)
	require.NoError(t, err)
	require.NoError(t, os.WriteFile(path, bytes.ReplaceAll(data, []byte("\n"), []byte("\r\n")), 0o600))
	assert.Equal(t, []string{"pay 100", "re pay 100"}, transcript(t, chat))
	require.NoError(t, os.WriteFile(path, bytes.Replace(data, []byte("pay 100"), []byte("pay 900"), 1), 0o600))
	_, err = chat.Send(t.Context(), thread.Message{Text: "more"}, nil)
	require.ErrorIs(t, err, runs.ErrCorrupt)
}

func TestDamageOutsideALineOfTheLogIsSeen(t *testing.T) {
	for name, damage := range map[string]func(string) string{
		"temp/message-0.json": strings.NewReplacer("pay 100", "pay 900").Replace,
		"results/thread.json": strings.NewReplacer(`"turns":2`, `"turns":1`).Replace,
		"results/turns-1.jsonl": func(log string) string {
			first, second, _ := strings.Cut(log, "\n")
			return second + first + "\n"
		},
	} {
		store := runs.NewFileStore(t.TempDir())
		chat := open(store, providertest.Always(echo))
		send(t, chat, "one")
		send(t, chat, "two")
		_, err := chat.Post(t.Context(), thread.Message{Text: "pay 100"})
		require.NoError(t, err)
		path := filepath.Join(store.Dir("t"), name)
		data, err := os.ReadFile(path)
		require.NoError(t, err)
		require.NoError(t, os.WriteFile(path, []byte(damage(string(data))), 0o600))
		_, err = chat.Resume(t.Context(), nil)
		require.ErrorIs(t, err, runs.ErrCorrupt, name)

		require.NoError(t, os.WriteFile(path, append([]byte("\uFEFF"), bytes.ReplaceAll(data, []byte("\n"), []byte("\r\n"))...), 0o600))
		turns, err := chat.Resume(t.Context(), nil)
		require.NoError(t, err, name)
		assert.Equal(t, "re pay 100", turns[0].Text())
	}
}

func TestTheManagerLoadsAThreadAsItStands(t *testing.T) {
	chat := open(runs.NewMemoryStore(), providertest.Always(echo))
	turn := send(t, chat, "one")
	_, err := chat.Post(t.Context(), thread.Message{Text: "two"})
	require.NoError(t, err)
	run, err := chat.Runs.Load(t.Context(), "t")
	require.NoError(t, err)
	assert.Equal(t, runs.Queued, run.Status)
	assert.Positive(t, run.Summary.Usage.Total())
	assert.Equal(t, turn.Usage, run.Summary.Usage)
}

func TestAThreadStaysWithItsTenant(t *testing.T) {
	chat, trace := open(runs.NewMemoryStore(), providertest.Always(echo)), new(metrics.Trace)
	chat.Runs.Observer = trace
	_, err := chat.Post(metrics.WithTenant(t.Context(), "acme"), thread.Message{Text: "hi"})
	require.NoError(t, err)
	_, err = chat.Load(metrics.WithTenant(t.Context(), "globex"))
	require.ErrorIs(t, err, runs.ErrInvalid)
	_, err = chat.Resume(t.Context(), nil)
	require.NoError(t, err)
	assert.Equal(t, "acme", trace.Events(metrics.RunStart)[0].Tenant)

	chat.ID = "nobodys"
	send(t, chat, "hi")
	_, err = chat.Post(metrics.WithTenant(t.Context(), "acme"), thread.Message{Text: "Erase would miss this."})
	require.ErrorIs(t, err, runs.ErrInvalid)

	chat.ID = "half-made" // A kill left only its first record.
	require.NoError(t, runs.Create(metrics.WithTenant(t.Context(), "globex"), chat.Runs, runs.Options{Name: thread.RunName, ID: chat.ID}, ""))
	_, err = chat.Post(metrics.WithTenant(t.Context(), "acme"), thread.Message{Text: "Erase would miss this too."})
	require.ErrorIs(t, err, runs.ErrInvalid)
}

func TestTheModelGetsNoMessageThatWasTurnedAwayAndNoneTwice(t *testing.T) {
	down := providertest.Fail(provider.ErrUnavailable)
	script := providertest.Script(providertest.Fail(provider.ErrAuth), down, down, echo, echo)
	chat := open(runs.NewMemoryStore(), script)
	fails := func(text string, kind error) {
		turn, err := chat.Send(t.Context(), thread.Message{Text: text}, nil)
		require.ErrorIs(t, err, kind)
		assert.Equal(t, []string{text}, texts(turn.Messages))
	}
	chat.ReplyBudget.Tokens = 10
	fails("costly", runs.ErrBudget)
	chat.ReplyBudget.Tokens = 0
	fails("no key", provider.ErrAuth)
	fails("hi", provider.ErrUnavailable)
	fails("hi", provider.ErrUnavailable)
	send(t, chat, "hi")
	send(t, chat, "hi")
	assert.Equal(t, []string{"hi", "re hi", "hi"}, texts(lastRequest(script).Messages))
	assert.Equal(t, []string{"costly", "no key", "hi", "hi", "hi", "re hi", "hi", "re hi"}, transcript(t, chat))
}

func TestAKeptRunOutlivesAProcessThatKeepsNone(t *testing.T) {
	store, script := runs.NewMemoryStore(), providertest.Always(echo)
	keeper, other := open(store, script), open(store, script)
	keeper.KeepRuns = true
	kept := send(t, keeper, "a").Run
	_, err := other.Resume(t.Context(), nil)
	require.NoError(t, err)
	send(t, other, "b")
	states, err := other.Runs.List(t.Context())
	require.NoError(t, err)
	require.Len(t, states, 2)
	assert.ElementsMatch(t, []string{"t", kept}, []string{states[0].ID, states[1].ID})
}
