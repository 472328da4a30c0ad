package viewer_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tenon-go/tenon/runs"
	"github.com/tenon-go/tenon/runs/viewer"
)

// commands is the run "r", which asks about two commands at once, and about a third when the first is approved.
func commands(t *testing.T, manager *runs.Manager) []runs.Pause {
	ask := func(ctx context.Context, name, command string) error {
		arguments := fmt.Sprintf(`{"command":%q}`, command)
		return runs.Approve(runs.Scope(ctx, name), runs.Question{
			Name: name, Text: "Allow this call of shell?", Detail: arguments, Tool: &runs.ToolCall{ID: "call_" + name, Name: "shell", Arguments: []byte(arguments)},
		})
	}
	var paused *runs.PausedError
	require.ErrorAs(t, execute(t, manager, "r", func(ctx context.Context) error {
		test, clean := ask(ctx, "test", "make test"), ask(ctx, "clean", "rm -rf build")
		if test == nil {
			test = ask(ctx, "push", "git push")
		}
		return errors.Join(test, clean)
	}), &paused)
	return paused.Pauses
}

func card(pause runs.Pause) string { return "#question-" + pause.ID }

func questionsNeverMove(t *testing.T, b *browser) {
	manager := inMemory()
	pauses := commands(t, manager)
	first, second := card(pauses[0]), card(pauses[1])
	base := mount(t, manager, viewer.Options{MayAnswer: anyone})
	b.open(base + "?run=r")
	assert.Contains(t, b.text(first), "Arguments of shell, call call_test")
	places := func() [2]point {
		return [2]point{b.place(first + " [value=approve]"), b.place(second + " [value=approve]")}
	}
	before := places()
	b.eval(`new MutationObserver(changes => window.arrivedInert = changes[0].addedNodes[0].inert).observe(questions, {childList: true})`)

	require.NoError(t, manager.Answer(t.Context(), "r", pauses[0].ID, runs.Decision{Approved: true, Reason: "one\ntwo\nthree\nfour\nfive"}))
	b.awaitText(first+" .badge", "approved")
	assert.Equal(t, before, places(), "after an answer from elsewhere")
	b.clickAt(before[0])

	third := card(commands(t, manager)[1])
	b.awaitText(third, "git push")
	b.awaitText(first, "The run has taken this answer")
	assert.Equal(t, before, places(), "after the run has taken it, and asked anew")
	assert.Equal(t, "true", b.eval("window.arrivedInert"), "a click that was meant for what stood there before does nothing")
	b.clickAt(before[0])
	b.click(third + " [value=deny]")
	b.awaitText(third+" .badge", "denied")
	assert.Equal(t, before, places(), "after an answer from this page")
	answers, err := manager.Store.Answers(t.Context(), "r")
	require.NoError(t, err)
	assert.NotContains(t, answers, pauses[1].ID, "nobody approved rm -rf build")
}

func typedTextSurvives(t *testing.T, b *browser) {
	manager, ship, replicas, note := paused(t)
	ship, replicas, note = "#question-"+ship, "#question-"+replicas, "#question-"+note
	var told atomic.Int32
	base := mount(t, manager, viewer.Options{MayAnswer: anyone, Answered: func(*http.Request, runs.State, runs.Pause) error {
		told.Add(1)
		return nil
	}})
	typed := func(card string) string { return b.eval(element(card+" textarea") + ".value") }
	b.open(base + "?run=r")
	b.click(note + " textarea")
	b.write("多谢 a long note")
	b.click(replicas + " textarea")
	b.write("three")
	b.click(replicas + " button")
	b.awaitText(replicas+" .refusal", "must be JSON")
	assert.Equal(t, "three", typed(replicas), "after a refusal")
	b.open(base + "?run=r")
	assert.Equal(t, "three, 多谢 a long note", typed(replicas)+", "+typed(note), "after a refresh")

	b.eval(`Object.defineProperty(document, "hidden", {value: true})`) // The page now misses what others answer.
	require.NoError(t, manager.Answer(t.Context(), "r", ship[len("#question-"):], runs.Decision{Approved: true}))
	require.NoError(t, manager.Answer(t.Context(), "r", note[len("#question-"):], "another note"))
	b.eval(fmt.Sprintf("(%s.click(), %s.click())", element(ship+" [value=approve]"), element(note+" button")))
	b.awaitText(ship+" .badge", "approved")
	assert.Empty(t, b.text(ship+" .refusal"), "the same answer twice is no error")
	b.awaitText(note+" .refusal", "already answered")
	b.awaitText(note+" .said", "another note")
	assert.Equal(t, "多谢 a long note", typed(note), "after another answer has won")
	assert.Zero(t, told.Load())
}

func anAnswerThatEndsARunIsNoError(t *testing.T, b *browser) {
	manager, ship, _, _ := paused(t)
	cleanUp := func(r *http.Request, run runs.State, _ runs.Pause) error { return manager.Delete(r.Context(), run.ID) }
	b.open(mount(t, manager, viewer.Options{MayAnswer: anyone, Answered: cleanUp}) + "?run=r")
	b.click("[value=approve]")
	b.awaitText("#question-"+ship+" .said", "The answer is saved")
	assert.Empty(t, b.text(".refusal"))
}

func anAnsweredRunSaysSo(t *testing.T, b *browser) {
	manager := inMemory()
	pauses := commands(t, manager)
	base := mount(t, manager, viewer.Options{MayAnswer: anyone})
	b.open(base + "?run=r")
	b.click(card(pauses[0]) + " [value=approve]")
	b.awaitText(card(pauses[0])+" .badge", "approved")
	assert.Contains(t, b.text("#status"), "paused", "one question still waits")
	b.click(card(pauses[1]) + " [value=deny]")
	b.awaitText("#status", "answered")
	assert.Equal(t, "approved:green,denied:red", b.tones(".question h2"))
	assert.Equal(t, "approved:green,denied:red", b.tones("#rows"))
	b.shoot("answered")
	for _, query := range []string{"?run=r", "?run=r&tab=cost", ""} {
		b.open(base + query)
		page := b.eval("document.title + document.querySelector('#status, #runs').innerText + document.querySelector('main').innerText")
		assert.Contains(t, page, "answered", query)
		assert.Contains(t, page, "--resume=r", query)
		assert.NotRegexp(t, "waiting|paused|needs input|a question", page, query)
	}
}

func TestTheSameAnswerTwiceIsNoErrorAndIsFirstOnce(t *testing.T) {
	manager, ship, replicas, _ := paused(t)
	var firsts atomic.Int32
	var senders sync.WaitGroup
	for range 8 {
		senders.Go(func() {
			first, err := manager.AnswerFirst(t.Context(), "r", ship, runs.Decision{Approved: true, Reason: "fine"})
			if assert.NoError(t, err) && first {
				firsts.Add(1)
			}
		})
	}
	senders.Wait()
	assert.EqualValues(t, 1, firsts.Load())
	assert.NoError(t, manager.Answer(t.Context(), "r", ship, runs.Decision{Approved: true}))
	assert.ErrorIs(t, manager.Answer(t.Context(), "r", ship, runs.Decision{Approved: true, Reason: "another"}), runs.ErrAnswered)
	assert.ErrorIs(t, manager.Answer(t.Context(), "r", ship, runs.Decision{Reason: "fine"}), runs.ErrAnswered)
	assert.NoError(t, errors.Join(manager.Answer(t.Context(), "r", replicas, 3), manager.Answer(t.Context(), "r", replicas, json.RawMessage(" 3 "))))
	assert.ErrorIs(t, manager.Answer(t.Context(), "r", replicas, 4), runs.ErrAnswered)
}
