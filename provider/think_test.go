package provider

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestReasoningIsKeptApartFromTheAnswer(t *testing.T) {
	for text, want := range map[string][2]string{
		`<think>maybe {"ok":false}</think>{"ok":true}`: {`maybe {"ok":false}`, `{"ok":true}`},
		`maybe {"ok":false}</think>{"ok":true}`:        {`maybe {"ok":false}`, `{"ok":true}`},
		"\r\n<think>\r\nhm\r\n</think>\r\n\r\nYes":     {"hm", "Yes"},
		"hm\n</think>\n\nWrite `</think>` there":       {"hm", "Write `</think>` there"},
	} {
		resp := &Response{Message: TextMessage(RoleAssistant, text)}
		separateThinking(resp)
		assert.Equal(t, []Part{{Reasoning: &Reasoning{Text: want[0]}}, {Text: want[1]}}, resp.Message.Parts)
	}
	cut := &Response{Message: TextMessage(RoleAssistant, "<think>so far"), Stop: StopLength}
	separateThinking(cut)
	assert.Equal(t, []Part{{Reasoning: &Reasoning{Text: "so far"}}}, cut.Message.Parts)
}

func TestAnAnswerThatMentionsTheTagIsUntouched(t *testing.T) {
	for _, text := range []string{
		"Models write <think>like this</think> before they answer.",
		"The closer is `</think>`.", "The tag </think> ends it.", `It strips "</think>" too.`,
		"```\nplan\n</think>\n```", `{"tag":"a</think>b"}`, "<think> is an opening tag.",
	} {
		resp := &Response{Message: TextMessage(RoleAssistant, text), Stop: StopEnd}
		separateThinking(resp)
		assert.Equal(t, []Part{{Text: text}}, resp.Message.Parts)
	}
}

func FuzzDeltasAddUpToTheAnswer(f *testing.F) {
	for _, text := range []string{" <think>a < b</think>\n\nc", "<think>open", "<th", "plain </think>", "<think></think>"} {
		f.Add(text, uint8(0))
		f.Add(text, uint8(4))
	}
	f.Fuzz(func(t *testing.T, text string, size uint8) {
		var streamed string
		stream := &thinkStream{emit: func(delta Delta) { streamed += delta.Text }}
		for rest := text; rest != ""; {
			n := min(int(size)+1, len(rest))
			stream.write(Delta{Text: rest[:n]})
			rest = rest[n:]
		}
		resp := &Response{Message: TextMessage(RoleAssistant, text)}
		separateThinking(resp)
		stream.finish(resp.Message)
		if strings.HasPrefix(strings.TrimLeft(text, blanks), thinkOpen) {
			assert.Equal(t, resp.Message.Text(), streamed)
		} else {
			assert.True(t, strings.HasSuffix(streamed, resp.Message.Text()))
		}
	})
}
