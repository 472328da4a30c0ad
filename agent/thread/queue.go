package thread

import (
	"cmp"
	"context"
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/tenon-go/tenon/agent"
	"github.com/tenon-go/tenon/internal/media"
	"github.com/tenon-go/tenon/internal/threadfile"
	"github.com/tenon-go/tenon/provider"
	"github.com/tenon-go/tenon/runs"
)

const (
	maxWaiting   = 64
	maxTextBytes = 4 << 20
	maxTitle     = 100
	// courtesyPolls is how long a message is left to its own sender, who would stream the reply.
	courtesyPolls = 3
)

// ErrQueueFull is a message that was not stored, since too many wait already.
var ErrQueueFull = runs.NewError("queue_full", "too many messages are waiting for a reply")

// errMovedOn says that another process has finished the turn.
var errMovedOn = errors.New("the thread has moved on")

// Post stores a message without answering it, and returns its id. [Thread.Resume] or a later Send answers it.
func (t *Thread) Post(ctx context.Context, message Message) (id string, err error) {
	if err := t.check(); err != nil {
		return "", err
	}
	if message, err = t.admit(t.withSecrets(ctx), message); err != nil {
		return "", err
	}
	waiting := entry{ID: message.ID, Steer: message.Steer}
	if message.ID != "" {
		waiting.Digest = digestOf(message)
	} else {
		message.ID = strings.ToLower(rand.Text()[:16])
		waiting.ID = message.ID
	}
	if err := t.create(ctx); err != nil {
		return "", err
	}
	err = t.change(ctx, func(ctx context.Context, lease runs.Lease, h *head) error {
		if repeated, err := t.isRepeat(ctx, h, waiting); repeated || err != nil {
			return err
		}
		if len(h.Queue) >= maxWaiting {
			return fmt.Errorf("%w: thread %s has %d", ErrQueueFull, t.ID, len(h.Queue))
		}
		for slices.ContainsFunc(h.Queue, func(e entry) bool { return e.Slot == waiting.Slot }) {
			waiting.Slot++
		}
		stored := &waitingMessage{Message: message, Key: h.Key, Digest: waiting.Digest, Arrival: h.Turns + len(h.Queue)}
		h.enqueue(waiting)
		if err := writeJSON(ctx, lease, threadfile.Slot(waiting.Slot), stored); err != nil {
			return err
		}
		// The state comes first, so that no thread with a message waiting is listed as done.
		if err := t.saveState(ctx, lease, h, titleOf(message)); err != nil {
			return err
		}
		return writeJSON(ctx, lease, threadfile.Head, h)
	})
	if err != nil {
		return "", err
	}
	return message.ID, nil
}

func (h *head) enqueue(waiting entry) {
	at := len(h.Queue)
	if waiting.Steer && at > 0 {
		h.Queue[0].Stop = true
		for at = 1; at < len(h.Queue) && h.Queue[at].Steer; {
			at++
		}
	}
	h.Queue = slices.Insert(h.Queue, at, waiting)
}

// admit returns the message as it may be stored.
func (t *Thread) admit(ctx context.Context, message Message) (Message, error) {
	redact := func(text string) string { return runs.Redact(ctx, text) }
	switch {
	case strings.TrimSpace(message.Text) == "" && len(message.Files) == 0:
		return message, fmt.Errorf("%w: a message needs text or a file", agent.ErrInvalid)
	case len(message.Text) > maxTextBytes:
		return message, fmt.Errorf("%w: a message may have %d MiB of text", agent.ErrInvalid, maxTextBytes>>20)
	case message.ID != "" && (runs.CheckID(message.ID) != nil || redact(message.ID) != message.ID):
		return message, fmt.Errorf("%w: the id of a message has up to 128 letters, digits, underscores, hyphens and dots, and no secret", agent.ErrInvalid)
	}
	// Which model will answer is not known yet, so a kind of file that it does not take fails the turn.
	if err := agent.CheckFiles(provider.Info{Images: true, PDFs: true}, message.Files...); err != nil {
		return message, err
	}
	message.Text, message.Files = redact(message.Text), slices.Clone(message.Files)
	for i := range message.Files {
		f := &message.Files[i]
		f.Name = redact(f.Name)
		if err := media.File(*f).CheckSecrets(redact); err != nil {
			return message, fmt.Errorf("%w: %s cannot be attached: %w", agent.ErrInvalid, media.File(*f).Label(), err)
		}
	}
	return message, nil
}

func digestOf(message Message) string {
	hash := sha256.New()
	_ = json.NewEncoder(hash).Encode(Message{Text: message.Text, Files: message.Files}) // A hash takes all.
	return hex.EncodeToString(hash.Sum(nil)[:8])
}

func titleOf(message Message) string {
	line, _, _ := strings.Cut(strings.TrimSpace(message.Text), "\n")
	return fmt.Sprintf("%.*s", maxTitle, strings.TrimSpace(line))
}

func (t *Thread) isRepeat(ctx context.Context, h *head, waiting entry) (bool, error) {
	if waiting.Digest == "" {
		return false, nil
	}
	var digest string
	if at := h.place(waiting.ID); at >= 0 {
		digest = h.Queue[at].Digest
	} else if earlier, err := t.find(ctx, h, waiting.ID); err == nil {
		digest = earlier.Digest
	} else if errors.Is(err, runs.ErrNotFound) {
		return false, nil
	} else {
		return false, err
	}
	if digest != "" && digest != waiting.Digest { // One whose id Post made up has no digest.
		return true, fmt.Errorf("%w: thread %s has another message with the id %s", runs.ErrDiverged, t.ID, waiting.ID)
	}
	return true, nil
}

// waitingMessage is what a slot holds. Key, Digest and Arrival let a repair make the queue again.
type waitingMessage struct {
	Message
	Key     string `json:"key"`
	Digest  string `json:"digest,omitempty"`
	Arrival int    `json:"arrival"`
	// Lost marks the stand-in for a message that was damaged.
	Lost bool `json:"lost,omitempty"`
}

// readMessage gives errMovedOn if the slot has been emptied or reused since the head was read.
func (t *Thread) readMessage(ctx context.Context, waiting entry) (waitingMessage, error) {
	name := threadfile.Slot(waiting.Slot)
	data, err := t.readFile(ctx, name)
	if err != nil {
		return waitingMessage{}, err
	}
	message, damage := parse[waitingMessage](data)
	if damage == nil && message.ID == waiting.ID {
		return message, nil
	}
	if h, err := t.readAnyHead(ctx); err == nil && h.place(waiting.ID) < 0 {
		return waitingMessage{}, errMovedOn
	} else if err != nil && !errors.Is(err, runs.ErrCorrupt) {
		return waitingMessage{}, err
	}
	return waitingMessage{}, t.corrupt(name, cmp.Or(damage, errors.New("it holds another message")))
}

// await returns the turn of a message that has been stored, and meanwhile answers those that nobody else does.
func (t *Thread) await(ctx context.Context, id string, stream func(Delta)) (*Turn, error) {
	own := &outlet{id: id, stream: stream}
	for waitedAt, polls := -1, 0; ; polls++ {
		h, err := t.readHead(ctx)
		if err != nil {
			return nil, err
		}
		at := h.place(id)
		if at < 0 {
			finished, err := t.find(ctx, h, id)
			if err != nil {
				return nil, err
			}
			return own.finish(finished.Turn), nil
		}
		if h.Turns != waitedAt {
			waitedAt, polls = h.Turns, 0
		}
		if at == 0 || polls >= courtesyPolls {
			to := own
			if at > 0 {
				to = &outlet{}
			}
			switch turn, err := t.reply(ctx, h, to); {
			case err == nil && at == 0:
				return own.finish(turn), nil
			case err == nil || errors.Is(err, errMovedOn):
				continue
			case !errors.Is(err, runs.ErrBusy):
				return nil, err
			}
		}
		if err := sleep(ctx, t.poll()); err != nil {
			return nil, err
		}
	}
}
