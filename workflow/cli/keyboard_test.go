package cli

import (
	"context"
	"io"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// typist presses keys on a fake clock: ahead before the prompt, and then each of keys after a pause.
func typist(t *testing.T, fresh bool, ahead string, keys ...string) (line string, err error) {
	synctest.Test(t, func(t *testing.T) {
		in, hands := io.Pipe()
		ctx, cancel := context.WithCancel(t.Context())
		defer cancel()
		raw := 0
		k := &keyboard{
			in: in, out: io.Discard, columns: func() int { return 80 }, interrupt: cancel,
			raw:     func() (func(), error) { raw++; return func() { raw-- }, nil },
			suspend: func() { assert.Zero(t, raw, "the shell gets the terminal as it was") },
		}
		go func() {
			defer hands.Close()
			for _, text := range append([]string{ahead}, keys...) {
				if text != "" {
					_, _ = io.WriteString(hands, text)
				}
				time.Sleep(time.Second)
			}
		}()
		line, err = k.readLine(ctx, "> ", fresh)
		assert.Zero(t, raw)
		_, _ = io.Copy(io.Discard, in)
	})
	return line, err
}

func TestALineIsEditedAndAPasteIsOneMessage(t *testing.T) {
	long := strings.Repeat("é", 6000)
	for want, keys := range map[string][]string{
		"ba":                     {"a", "\x1b[D", "b", "\r"},
		"ab":                     {"a", ctrlZ, "b", "\r"},
		"Why: a\n\n\tb\nthanks":  {"Why: ", pasteStart + "a\r\r\tb\r" + pasteEnd, "thanks", "\r"},
		"marked\nin two reads":   {pasteStart + "marked\r\n", "in two reads" + pasteEnd, "\r"},
		"not\nmarked\nthen this": {"not\rmarked\r", "then this", "\r"},
		long:                     {pasteStart + long + pasteEnd, "\r"},
		long + "!":               {long, "!", "\r"},
		"short":                  {pasteStart + "shorts" + pasteEnd, "\x7f", "\r"},
	} {
		line, err := typist(t, false, "", keys...)
		require.NoError(t, err)
		assert.Equal(t, want, line)
	}
	_, err := typist(t, false, "", strings.Repeat("a", maxLineBytes+1), "\r")
	assert.ErrorIs(t, err, errLineTooLong)
	_, err = typist(t, false, "", "a", ctrlC)
	assert.ErrorIs(t, err, context.Canceled)
	_, err = typist(t, false, "", "\x04", "a\r")
	assert.ErrorIs(t, err, io.EOF)
}

func TestWhatWasTypedAheadAnswersNoQuestion(t *testing.T) {
	line, _ := typist(t, true, "y\n", "n", "\r")
	assert.Equal(t, "n", line)
	line, _ = typist(t, false, "next\n", "n", "\r")
	assert.Equal(t, "next", line)
}

func TestCtrlDAfterALineThatWasTypedAheadEndsTheNextPrompt(t *testing.T) {
	k := &keyboard{
		in: strings.NewReader("thanks\n\x00more\r"), out: io.Discard, columns: func() int { return 80 },
		raw: func() (func(), error) { return func() {}, nil },
	}
	synctest.Test(t, func(t *testing.T) {
		line, err := k.readLine(t.Context(), "> ", false)
		require.NoError(t, err)
		assert.Equal(t, "thanks", line)
		_, err = k.readLine(t.Context(), "> ", false)
		assert.ErrorIs(t, err, io.EOF)
	})
}
