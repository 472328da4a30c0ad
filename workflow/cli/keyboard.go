package cli

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	"golang.org/x/term"

	"github.com/tenon-go/tenon/internal/phrase"
)

const (
	pasteStart, pasteEnd = "\x1b[200~", "\x1b[201~"
	ctrlC, ctrlD, ctrlZ  = "\x03", "\x04", "\x1a"
	// burstGap is a silence that ends what came at once, and pasteGap one that ends a paste whose end is lost.
	burstGap, pasteGap = 20 * time.Millisecond, 2 * time.Second
	// maxInlinePaste keeps a line well within the 4,096 characters at which the editor takes no more keys.
	maxInlinePaste = 2 << 10
)

var errLineTooLong = fmt.Errorf("a line of standard input is longer than %d MiB", maxLineBytes>>20)

// A keyboard edits lines on a terminal. The terminal's own editing would make a message of each pasted line,
// cut a long one without a word, and put the arrow keys into the text.
type keyboard struct {
	in      io.Reader
	out     io.Writer
	columns func() int
	// raw has the terminal pass on each key, so interrupt and suspend must do the work of Ctrl-C and Ctrl-Z.
	raw                func() (restore func(), err error)
	interrupt, suspend func()

	history term.History
	// pastes has the label and then the text of each paste that the editor cannot show.
	pastes []string
	// later was typed ahead for the next prompt.
	later []byte
	// pending is a read that has not returned. A read cannot be cancelled, so it has a goroutine of its own.
	pending chan keystrokes
}

type keystrokes struct {
	data []byte
	err  error
}

// read returns the next input, or nothing once timeout fires.
func (k *keyboard) read(ctx context.Context, timeout <-chan time.Time) ([]byte, error) {
	if k.pending == nil {
		done := make(chan keystrokes, 1)
		go func() {
			data := make([]byte, 32<<10)
			n, err := k.in.Read(data)
			done <- keystrokes{data[:n], err}
		}()
		k.pending = done
	}
	select {
	case <-ctx.Done():
		return nil, ctx.Err()
	case <-timeout:
		return nil, nil
	case got := <-k.pending:
		k.pending = nil
		return got.data, got.err
	}
}

// burst returns begun, and the input that follows it without a pause.
func (k *keyboard) burst(ctx context.Context, begun []byte) ([]byte, error) {
	for size := len(begun); ; {
		gap := burstGap
		if bytes.LastIndex(begun, []byte(pasteStart)) > bytes.LastIndex(begun, []byte(pasteEnd)) {
			gap = pasteGap
		}
		more, err := k.read(ctx, time.After(gap))
		if size += len(more); size <= maxLineBytes { // The rest is still read, or the shell would run it.
			begun = append(begun, more...)
		}
		if size > maxLineBytes && (err != nil || len(more) == 0) {
			return nil, errLineTooLong
		} else if err != nil || len(more) == 0 {
			return begun, err
		}
	}
}

// readLine shows a prompt and returns what is entered. If fresh, what was typed before the prompt is dropped.
func (k *keyboard) readLine(ctx context.Context, prompt string, fresh bool) (string, error) {
	restore, err := k.raw()
	if err != nil {
		return "", err
	}
	l := &lineInput{keyboard: k, ctx: ctx, restore: restore}
	defer func() { l.restore() }()

	ahead, err := k.burst(ctx, k.later)
	if err != nil && !errors.Is(err, io.EOF) {
		return "", err
	}
	// Linux hands over a Ctrl-D that was typed ahead as NUL.
	if ahead, k.later = bytes.ReplaceAll(ahead, []byte{0}, []byte(ctrlD)), nil; !fresh {
		if end := bytes.Index(ahead, []byte("\n"+ctrlD)); end >= 0 { // It is for the prompt after this line's.
			ahead, k.later = ahead[:end+1], ahead[end+1:]
		}
		l.take(string(ahead))
	} else if len(ahead) > 0 {
		_, _ = io.WriteString(k.out, "What you typed before this question is no answer to it, and was dropped.\r\n")
	}
	last := strings.LastIndex(prompt, "\n") + 1
	_, _ = io.WriteString(k.out, strings.ReplaceAll(prompt[:last], "\n", "\r\n"))
	l.editor = term.NewTerminal(l, prompt[last:])
	if !fresh { // The arrow keys bring back earlier lines, and no answers.
		k.history = cmp.Or(k.history, l.editor.History)
		l.editor.History = k.history
	}
	_ = l.editor.SetSize(k.columns(), 0)
	l.editor.SetBracketedPasteMode(true)
	defer l.editor.SetBracketedPasteMode(false)

	line, err := l.editor.ReadLine()
	if err != nil {
		if ctx.Err() == nil { // Whoever reports an interrupt ends its line.
			_, _ = io.WriteString(k.out, "\r\n")
		}
		return "", err
	}
	return strings.NewReplacer(k.pastes...).Replace(line), nil
}

// lineInput is the terminal as the editor of one line sees it.
type lineInput struct {
	*keyboard
	ctx     context.Context
	editor  *term.Terminal
	restore func()
	keys    bytes.Buffer
	// inline counts the pasted bytes that are in the line itself.
	inline int
}

func (l *lineInput) Write(data []byte) (int, error) { return l.out.Write(data) }

func (l *lineInput) Read(into []byte) (int, error) {
	for l.keys.Len() == 0 {
		data, err := l.read(l.ctx, nil)
		if err == nil && len(data) > 1 {
			data, err = l.burst(l.ctx, data)
		}
		if l.take(string(data)); err != nil && (l.keys.Len() == 0 || !errors.Is(err, io.EOF)) {
			return 0, err
		}
		if string(data) == ctrlZ {
			if err := l.pause(); err != nil {
				return 0, err
			}
		}
	}
	return l.keys.Read(into)
}

func (l *lineInput) pause() error {
	l.editor.SetBracketedPasteMode(false)
	l.restore()
	l.suspend()
	restore, err := l.raw()
	if err != nil {
		return err
	}
	l.restore = restore
	l.editor.SetBracketedPasteMode(true)
	_, err = l.editor.Write(nil) // It draws the line again.
	return err
}

// take turns input that came at once into keys.
func (l *lineInput) take(input string) {
	for input != "" {
		var typed, pasted string
		typed, input, _ = strings.Cut(input, pasteStart)
		pasted, input, _ = strings.Cut(input, pasteEnd)
		switch line := strings.TrimSuffix(strings.TrimSuffix(typed, "\n"), "\r"); {
		case strings.Contains(typed, ctrlC):
			_, _ = io.WriteString(l.out, "^C")
			l.interrupt()
			return
		case strings.ContainsAny(line, "\r\n") || len(line) > maxInlinePaste: // The terminal did not mark the paste.
			l.paste(typed)
		default:
			l.keys.WriteString(strings.ReplaceAll(typed, "\t", " "))
		}
		l.paste(pasted)
	}
}

// paste puts text into the line, or a label that stands for it. Only a key ends the line.
func (l *lineInput) paste(text string) {
	text = strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(text)
	plain := !strings.ContainsFunc(text, func(r rune) bool { return unicode.IsControl(r) || r == utf8.RuneError })
	if plain && l.inline+len(text) <= maxInlinePaste {
		l.inline += len(text)
		l.keys.WriteString(text)
		return
	}
	label := fmt.Sprintf("[paste %d: %s]", len(l.pastes)/2+1, phrase.Count(strings.Count(strings.TrimSuffix(text, "\n"), "\n")+1, "line"))
	l.pastes = append(l.pastes, label, text)
	l.keys.WriteString(label)
}
