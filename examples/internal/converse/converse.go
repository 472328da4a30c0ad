// Package converse holds a thread's conversation in a terminal, for `chat` and `edit -i`.
package converse

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"io"
	"slices"
	"strings"

	"github.com/tenon-go/tenon/agent/thread"
	"github.com/tenon-go/tenon/runs"
	"github.com/tenon-go/tenon/workflow/cli"
)

// Terminal joins a thread to the standard streams.
type Terminal struct {
	Env    *cli.Env
	Thread *thread.Thread
	// Again is the command that goes on with the thread.
	Again string
	// Help, if set, says what can be typed.
	Help string
	// IsCommand, if set, picks out the lines that no model is sent, so that attachments wait for the next.
	IsCommand func(text string) bool
	// Filter, if set, returns a function that gives the part of each delta to show. The text of each turn is
	// then shown when it ends.
	Filter func() func(thread.Delta) string

	midLine bool
	// streamed is the text of the latest model call, as it was shown.
	streamed strings.Builder
}

// jobLabel names the command that began a thread. Another could not go on with its open reply, and would end it.
const jobLabel = "job"

// Open returns what the thread holds, or nil for a new one. Unless job is empty, it refuses a thread that another began.
func (t *Terminal) Open(ctx context.Context, job string) (*thread.Transcript, error) {
	t.Thread.Labels = map[string]string{jobLabel: job}
	transcript, err := t.Thread.Load(ctx)
	if errors.Is(err, runs.ErrInvalid) {
		return nil, cli.Usagef("--thread: %w", err)
	} else if err != nil && !errors.Is(err, runs.ErrNotFound) {
		return nil, err
	}
	run, err := t.Env.Runs.Load(ctx, t.Thread.ID)
	switch {
	case errors.Is(err, runs.ErrNotFound):
		return nil, nil
	case err != nil:
		return nil, err
	case run.Name != thread.RunName:
		return nil, cli.Usagef("--thread: %s is a run of %s, and not a thread", run.ID, run.Name)
	case job != "" && cmp.Or(run.Labels[jobLabel], job) != job:
		return nil, cli.Usagef("thread %s was begun by %s, so go on with it there", run.ID, run.Labels[jobLabel])
	}
	return transcript, nil
}

// Message puts what was typed before the attachments, since its first line is what a list shows of the thread.
func Message(typed string, attached cli.Attachments) thread.Message {
	return thread.Message{Text: strings.TrimSpace(typed + "\n\n" + attached.Text), Files: attached.Files}
}

// Split takes the text of a [Message] apart again.
func Split(text string) (typed, attached string) {
	if at := strings.Index(text, "\n\nThe user attached "); at >= 0 {
		return text[:at], text[at+len("\n\n"):]
	}
	return text, ""
}

// Loop sends first, unless it is empty, and then each line of standard input until that ends. The attachments go
// with the first message. Ctrl-C stops a reply, and at the prompt ends the program.
func (t *Terminal) Loop(ctx context.Context, first string, attached cli.Attachments) (err error) {
	t.Env.Notef("Thread %s. Ctrl-C stops a reply, and Ctrl-D leaves. To come back: %s", t.Thread.ID, t.Again)
	if t.Help != "" {
		t.Env.Notef("%s", t.Help)
	}
	defer func() {
		if errors.Is(err, runs.ErrPaused) {
			t.Env.Notef("The question stays open. To come back to it: %s", t.Again)
		}
	}()
	if err := t.catchUp(ctx); err != nil {
		return err
	}
	for typed := first; ; typed = "" {
		for typed == "" {
			if typed, err = t.Env.ReadLine(ctx, "> "); errors.Is(err, io.EOF) {
				return nil
			} else if err != nil {
				return err
			}
		}
		message := thread.Message{Text: typed}
		if t.IsCommand == nil || !t.IsCommand(typed) {
			message, attached = Message(typed, attached), cli.Attachments{}
		}
		if err := t.converse(ctx, message); err != nil {
			return err
		}
	}
}

// catchUp finishes what an earlier process left waiting.
func (t *Terminal) catchUp(ctx context.Context) error {
	transcript, err := t.Thread.Load(ctx)
	if errors.Is(err, runs.ErrNotFound) {
		return nil
	} else if err != nil {
		return err
	}
	for _, message := range transcript.Waiting {
		typed, _ := Split(message.Text)
		t.Env.Notef("Still to be answered: %.200s", typed)
		if err := t.converse(ctx, message); err != nil {
			return err
		}
	}
	return nil
}

// converse has one turn. Its error is one that ends the conversation.
func (t *Terminal) converse(ctx context.Context, message thread.Message) (err error) {
	asking, interrupt := context.WithCancel(ctx)
	defer interrupt()
	defer t.Env.TrapInterrupt(interrupt)()
	if message.ID, err = t.Thread.Post(ctx, withID(message)); err != nil {
		return err
	}
	stopped := make(chan error, 1)
	dismiss := context.AfterFunc(asking, func() {
		_, err := t.Thread.Stop(ctx)
		stopped <- err
	})
	turn, err := t.exchange(ctx, asking, message, true)
	if !dismiss() {
		if t.Env.Process.Interactive && ctx.Err() == nil {
			t.Env.Notef("\n") // The terminal shows ^C.
		}
		if stopErr := <-stopped; turn == nil && stopErr == nil && ctx.Err() == nil { // It was waiting for an answer.
			turn, err = t.exchange(ctx, ctx, message, true)
		}
	}
	if turn == nil && HoldsUp(err) {
		t.Env.Notef("The unfinished reply cannot go on, so it is ended: %v", err)
		if turn, err = t.Thread.Stop(ctx); turn != nil && turn.ID != message.ID {
			return t.converse(ctx, message)
		}
	}
	switch {
	case turn == nil || errors.Is(err, runs.ErrBudget) || err != nil && !t.Env.Process.Interactive: // A script's next line may build on this one.
		return err
	case err != nil:
		t.Env.Notef("Error: %v", err)
	case turn.Stopped:
		t.Env.Notef("Stopped.")
	}
	return nil
}

// HoldsUp reports whether err is that of a reply which holds up its thread until it is stopped.
func HoldsUp(err error) bool {
	return errors.Is(err, runs.ErrDiverged) || errors.Is(err, runs.ErrRepeat)
}

// Send has one turn, for a program that then exits. An interrupt stops the reply, and keeps its text so far.
func (t *Terminal) Send(ctx context.Context, message thread.Message) (*thread.Turn, error) {
	message = withID(message)
	turn, err := t.exchange(ctx, ctx, message, t.Env.Process.Interactive && !t.Env.JSON)
	if turn != nil || ctx.Err() == nil {
		return turn, err
	}
	ctx = context.WithoutCancel(ctx)
	transcript, loadErr := t.Thread.Load(ctx)
	if loadErr != nil {
		return nil, err
	}
	if at := slices.IndexFunc(transcript.Waiting, func(m thread.Message) bool { return m.ID == message.ID }); at != 0 {
		if at > 0 { // The reply under way is someone else's.
			t.Env.Notef("Your message stays in the queue, so do not send it again. To have it answered: %s", t.Again)
		}
		return nil, err
	}
	turn, stopErr := t.Thread.Stop(ctx)
	return turn, errors.Join(err, stopErr)
}

// withID lets the message be sent again after each pause.
func withID(message thread.Message) thread.Message {
	if message.ID == "" {
		message.ID = strings.ToLower(rand.Text()[:16])
	}
	return message
}

// exchange sends a message, again and again while a person answers the pauses of its reply.
func (t *Terminal) exchange(ctx, asking context.Context, message thread.Message, mayAsk bool) (*thread.Turn, error) {
	for {
		turn, err := t.Thread.Send(ctx, message, t.Stream())
		t.EndLine()
		if turn != nil && t.Filter != nil && !turn.Stopped && strings.TrimSpace(turn.Text()) != strings.TrimSpace(t.streamed.String()) {
			t.print(turn.Text())
		}
		paused, ok := errors.AsType[*runs.PausedError](err)
		if !ok || !mayAsk {
			return turn, err
		}
		for _, pause := range paused.Pauses {
			if askErr := t.ask(asking, pause); errors.Is(askErr, io.EOF) {
				return nil, err
			} else if askErr != nil {
				return nil, askErr
			}
		}
	}
}

func (t *Terminal) ask(ctx context.Context, pause runs.Pause) error {
	t.print(pause.Detail)
	t.Env.Notef("%s", pause.Text)
	prompt := "Answer: "
	if pause.Approval {
		prompt = `yes, no or "no: REASON": `
	}
	for {
		text, err := t.Env.ReadAnswer(ctx, prompt)
		if err != nil {
			return err
		}
		answer, err := cli.ParseAnswer(pause, text)
		if err == nil {
			err = t.Thread.Answer(ctx, pause.ID, answer)
		}
		switch {
		case errors.Is(err, runs.ErrAnswered) || errors.Is(err, runs.ErrNotFound):
			t.Env.Notef("That question has been settled elsewhere, so your answer was not used.")
			return nil
		case !errors.Is(err, runs.ErrInvalid):
			return err
		case !t.Env.Process.Interactive: // The lines that follow were not written for this question.
			return cli.Usagef("the line %.100q does not answer the question, which stays open: %w", text, err)
		case !pause.Approval: // An approval's prompt says it all.
			t.Env.Notef("%v", err)
		}
	}
}

// Stream returns a function that shows a reply. Call [Terminal.EndLine] after it.
func (t *Terminal) Stream() func(thread.Delta) {
	filter := func(d thread.Delta) string { return d.Text }
	if t.Filter != nil {
		filter = t.Filter()
	}
	t.streamed.Reset()
	return func(d thread.Delta) {
		if d.Begins {
			t.streamed.Reset()
		}
		if d.Retract > 0 {
			t.EndLine()
			t.Env.Notef("That text broke off, and the model is starting it again.")
		}
		t.show(filter(d))
	}
}

// print shows whole lines, in which a diff is coloured. They are set apart from the text that was streamed.
func (t *Terminal) print(text string) {
	if text != "" && t.streamed.Len() > 0 {
		text = "\n" + text
	}
	t.Env.Print(text)
}

func (t *Terminal) show(text string) {
	if text != "" {
		t.Env.Stream(text)
		t.streamed.WriteString(text)
		t.midLine = !strings.HasSuffix(text, "\n")
	}
}

// EndLine ends a line that has been begun.
func (t *Terminal) EndLine() {
	if t.midLine {
		t.show("\n")
	}
}
