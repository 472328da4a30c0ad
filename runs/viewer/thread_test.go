package viewer_test

import (
	"context"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tenon-go/tenon/agent"
	"github.com/tenon-go/tenon/agent/thread"
	"github.com/tenon-go/tenon/provider"
	"github.com/tenon-go/tenon/provider/providertest"
	"github.com/tenon-go/tenon/runs"
	"github.com/tenon-go/tenon/runs/viewer"
	"github.com/tenon-go/tenon/tool"
)

func aThreadIsAConversation(t *testing.T, b *browser) {
	manager := inMemory()
	var replies []providertest.Reply
	for number := 1; number <= 21; number++ {
		replies = append(replies, providertest.Say(fmt.Sprintf("Reply %d.", number)))
	}
	model := providertest.Script(append(replies, providertest.Call("refund", "{}"), providertest.Say("Refunded."), providertest.Say("Welcome."))...)
	model.Model.Images, model.Model.Price = true, &provider.Price{Input: 3, Output: 15}
	refund := tool.New(tool.Spec{Name: "refund", Description: "Refunds."}, func(ctx context.Context, _ struct{}) (string, error) {
		return "done", runs.Approve(ctx, runs.Question{Name: "refund", Text: "Refund it?"})
	})
	chat := &thread.Thread{Runs: manager, ID: "support", Agent: &agent.Loop{Prompt: "Help.", Provider: model, Tools: []tool.Tool{refund}}}
	for number := 1; number <= 21; number++ {
		message := thread.Message{Text: fmt.Sprintf("Message %d.", number)}
		if number == 21 {
			message.Text, message.Files = message.Text+markup, []provider.File{picture(t, 300)}
		}
		_, err := chat.Send(t.Context(), message, nil)
		require.NoError(t, err)
	}
	_, err := chat.Send(t.Context(), thread.Message{Text: "I paid twice."}, nil)
	require.ErrorIs(t, err, runs.ErrPaused)
	_, err = chat.Post(t.Context(), thread.Message{Text: "Thank you."})
	require.NoError(t, err)

	base := mount(t, manager, viewer.Options{MayAnswer: anyone})
	b.open(base)
	assert.Equal(t, "Message 1.", b.text("tr:has(#run-support) .asked"))
	assert.Equal(t, "Turn 22 of thread support", b.text("tr.paused .asked"))
	assert.Equal(t, []string{"queued"}, b.texts("tr:has(#run-support) .badge"))
	b.click("#run-support")
	b.awaitPicture("#turns", 300)
	b.shoot("thread")
	assert.Contains(t, b.text("#turns"), "Message 21."+markup)
	assert.Equal(t, "undefined", b.eval("window.ran"))
	assert.Regexp(t, `(?s)I paid twice\..*Thank you\.`, b.text("#waiting"))
	assert.Contains(t, b.text("#facts"), "Model calls21")
	assert.Equal(t, "paused:amber", b.tones("#status"), "a thread stands where its reply does")
	b.click("#waiting a")
	b.click("[value=approve]")
	b.awaitText("#alerts", "when the program next works on the thread")
	b.click("#facts a")
	b.awaitText("#waiting", "answered")
	b.click("#waiting a")
	b.awaitText("#facts", "turn 22")

	// The page of the reply gives way to its thread.
	_, err = chat.Resume(t.Context(), nil)
	require.NoError(t, err)
	b.awaitText("#turns", "Welcome.")
	assert.Regexp(t, `(?s)Turn 22.*I paid twice.*call of refund.*Refunded\.`, b.text("#turns"))
	assert.NotContains(t, b.text("#waiting"), "Thank you.")
	b.press("p")
	b.awaitText("#turns", "Reply 1.")
	assert.Equal(t, "20", b.count("#turns .turn"))

	b.open(exportToFile(t, manager, "support"))
	assert.Equal(t, "23", b.count("#turns .turn"))
	b.awaitPicture("#turns", 300)
}

func aReplyIsShownAsItIsWritten(t *testing.T, b *browser) {
	manager := inMemory()
	words, ended := make(chan string), make(chan error, 1)
	model := providertest.Always(func(_ context.Context, req *provider.Request) (*provider.Response, error) {
		text := ""
		for word := range words {
			req.OnDelta(provider.Delta{Text: word})
			text += word
		}
		req.OnDelta = nil
		return &provider.Response{Message: provider.TextMessage(provider.RoleAssistant, text)}, nil
	})
	model.Model.Images = true
	chat := &thread.Thread{Runs: manager, ID: "chat", Agent: &agent.Loop{Prompt: "Help.", Provider: model}}
	message := thread.Message{Text: "What is this?" + strings.Repeat("\nMore.", 60), Files: []provider.File{picture(t, 300)}}
	go func() {
		_, err := chat.Send(t.Context(), message, func(thread.Delta) {})
		ended <- err
	}()
	words <- "It is "
	b.open(mount(t, manager, viewer.Options{}) + "?run=chat")
	b.awaitPicture("#waiting", 300)
	b.eval("window.picture = " + element("#waiting img"))
	words <- "blue." + markup
	b.awaitText("#waiting .reply", "It is blue."+markup)
	b.shoot("reply")
	assert.Equal(t, "running", b.text("#status .badge"))
	assert.Equal(t, "true true undefined", b.eval(inView("#waiting .reply"))+" "+b.eval(`picture.isConnected + " " + window.ran`))
	close(words)
	require.NoError(t, <-ended)
	b.awaitText("#turns .reply", "It is blue.")
	assert.Empty(t, strings.TrimSpace(b.text("#waiting")))
}

// twoTurns returns a thread in files whose runs are kept, and the folder of those files.
func twoTurns(t *testing.T) (chat *thread.Thread, last *thread.Turn, dir string) {
	model := providertest.Always(providertest.Say("Yes."))
	model.Model.Price, dir = &provider.Price{Input: 1e4, Output: 1e4}, t.TempDir()
	chat = &thread.Thread{Runs: &runs.Manager{Store: runs.NewFileStore(dir)}, ID: "t", KeepRuns: true, Agent: &agent.Loop{Prompt: "Help.", Provider: model}}
	for _, text := range []string{"First?", "Second?"} {
		var err error
		last, err = chat.Send(t.Context(), thread.Message{Text: text}, nil)
		require.NoError(t, err)
	}
	return chat, last, filepath.Join(dir, "t")
}

func TestAKeptReplyNamesItsStoredMessagesAndCountsOnce(t *testing.T) {
	chat, last, _ := twoTurns(t)
	run, err := chat.Runs.Load(t.Context(), last.Run)
	require.NoError(t, err)
	call := slices.IndexFunc(run.Records, func(r runs.Record) bool { return r.Kind == runs.KindModel })
	assert.Regexp(t, `Sent: stored messages 2 earlier messages .* Sent: user Second\?`, read(t, chat.Runs, fmt.Sprintf("?run=%s&call=%d", last.Run, call)))

	cost := regexp.MustCompile(`\$[\d.]+`)
	require.Positive(t, last.Cost.USD)
	assert.Equal(t, cost.FindString(read(t, chat.Runs, "?run=t")), cost.FindString(read(t, chat.Runs, "")))
}

func TestNothingDamagedOfAThreadIsShownAsTrue(t *testing.T) {
	chat, _, dir := twoTurns(t)
	_, err := chat.Post(t.Context(), thread.Message{Text: "Third?"})
	require.NoError(t, err)
	const log, sound, repair = "results/turns-1.jsonl", `queued.*Model calls 2 .*First\?.*Second\?.*Third\?`, "runs repair t"
	for _, damage := range []struct{ file, from, to, want string }{
		{"state.json", `"model_calls":2`, `"model_calls":7`, sound},
		{log, "\n", "\r\n", sound},
		{log, "Second", "Secund", repair},
		{log, `\n.+\n`, "\n", repair},
		{"temp/message-0.json", "Third", "Thard", repair},
		{"results/thread.json", `"turns":2`, `"turns":1`, repair},
	} {
		path := filepath.Join(dir, damage.file)
		data, err := os.ReadFile(path)
		require.NoError(t, err)
		require.Regexp(t, damage.from, string(data))
		require.NoError(t, os.WriteFile(path, regexp.MustCompile(damage.from).ReplaceAll(data, []byte(damage.to)), 0o600))
		page := request(viewer.New(chat.Runs, viewer.Options{}), http.MethodGet, "?run=t", "")
		assert.Regexp(t, damage.want, textOf(page.Body.String()), damage.file)
		require.NoError(t, os.WriteFile(path, data, 0o600))
	}
}
