package viewer

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/tenon-go/tenon/internal/clip"
	"github.com/tenon-go/tenon/internal/media"
	"github.com/tenon-go/tenon/internal/threadfile"
	"github.com/tenon-go/tenon/runs"
)

const (
	maxAskedBytes = 400
	// maxRememberedBytes bounds what is kept of the inputs of all runs.
	maxRememberedBytes = 64 << 20
	entryOverhead      = 200
	// abridgedMark begins what input.json has in place of a large value.
	abridgedMark = `"(too large to repeat here`
)

// asked is what a run was asked: a line to show, and folded text to search.
type asked struct{ line, text string }

// askedOf shows the request in input or, if it has none, all its text.
func askedOf(name string, input []byte) asked {
	if turn, ok := turnOf(name, input); ok {
		line := fmt.Sprintf("Turn %d of thread %s", turn.Turn, turn.Thread)
		return asked{line, fold(line)}
	}
	request, others := splitInput(input)
	shown, all := request, slices.Clone(request)
	for _, other := range others {
		if all = append(all, other.Text); len(request) == 0 {
			shown = append(shown, other.Label+": "+other.Text)
		}
	}
	return asked{
		line: strings.Clone(clip.Line(clip.Short(strings.Join(shown, " · "), 4*maxAskedBytes), maxAskedBytes)),
		text: strings.Clone(fold(clip.Start(strings.Join(all, " "), maxTextBytes))),
	}
}

// splitInput returns the texts of the field that usually holds a request, and those of the other fields.
func splitInput(input []byte) (request []string, others []fact) {
	walkJSON(media.Abridge(input), func(key string, value any) {
		if text, _ := value.(string); strings.TrimSpace(text) != "" && key != "digest" && key != "media_type" {
			others = append(others, fact{strings.ToLower(key), clip.Short(text, maxTextBytes)})
		}
	})
	for _, key := range []string{"", "instruction", "question", "questions", "prompt", "task", "message", "query", "request", "description", "text"} {
		for _, field := range others {
			if field.Label == key {
				request = append(request, field.Text)
			}
		}
		if request != nil {
			return request, slices.DeleteFunc(others, func(field fact) bool { return field.Label == key })
		}
	}
	return nil, others
}

// askedCache reads the input of each run once, since that never changes. The zero value is ready.
type askedCache struct {
	mu    sync.Mutex
	known map[runIdentity]asked
	size  int
}

// runIdentity tells a run from a deleted one that had its id.
type runIdentity struct {
	id      string
	started time.Time
}

func (c *askedCache) get(ctx context.Context, manager *runs.Manager, run runs.State) (asked, error) {
	if run.Name == threadfile.RunName {
		return asked{oneLine(run.Progress), fold(run.Progress)}, nil
	}
	key := runIdentity{run.ID, run.Started.UTC()}
	c.mu.Lock()
	a, ok := c.known[key]
	c.mu.Unlock()
	if ok {
		return a, nil
	}
	input, err := readInput(ctx, manager, run.ID)
	if err != nil && !errors.Is(err, runs.ErrNotFound) && !errors.Is(err, runs.ErrCorrupt) {
		return a, err
	}
	a = askedOf(run.Name, input)
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.known == nil || c.size > maxRememberedBytes {
		c.known, c.size = map[runIdentity]asked{}, 0
	}
	c.known[key], c.size = a, c.size+len(a.line)+len(a.text)+entryOverhead
	return a, nil
}

// readInput reads the journal only if the much shorter input.json does not have the input.
func readInput(ctx context.Context, manager *runs.Manager, id string) ([]byte, error) {
	data, err := manager.Store.ReadFile(ctx, id, "input.json")
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	if saved, _ := decode[struct{ Arguments json.RawMessage }](data); saved.Arguments != nil && !bytes.Contains(data, []byte(abridgedMark)) {
		return compact(saved.Arguments), nil
	}
	run, err := manager.Load(ctx, id)
	if err != nil {
		return nil, err
	}
	return run.Input, nil
}
