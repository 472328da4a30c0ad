package edit

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"iter"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/aymanbagabas/go-udiff"

	"github.com/tenon-go/tenon/internal/clip"
	"github.com/tenon-go/tenon/internal/phrase"
	"github.com/tenon-go/tenon/provider"
	"github.com/tenon-go/tenon/runs"
	"github.com/tenon-go/tenon/tool"
	"github.com/tenon-go/tenon/tool/code"
	"github.com/tenon-go/tenon/tool/search"
	"github.com/tenon-go/tenon/tool/workspace"
)

const (
	maxInlineBytes = 200 << 10
	// assumedWindow stands for a window that is unknown.
	assumedWindow = 32_000
	// fixedTokens stands for the system prompt and the tools.
	fixedTokens = 1500
	maxListed   = 50
	treeBytes   = 2 << 10
	// excerptBytes is enough for a few functions and their tests, which often saves a turn of searching.
	excerptBytes  = 8 << 10
	maxQueryBytes = 32 << 10
)

// material is what the model is shown for one request. All that depends on the files or on the model
// is decided here, in one journaled call.
type material struct {
	Text string `json:"text"`
	// Paths are those that were asked for and exist.
	Paths []string `json:"paths,omitempty"`
	// Named has those of Paths that the user gave as files.
	Named []string `json:"named,omitempty"`
	// Shown has the hash of each file that the model knows from Text and the history, and Texts its text.
	Shown map[string]string `json:"shown,omitempty"`
	Texts map[string]string `json:"texts,omitempty"`
	// Changed has the files of State.Seen that now differ, as Text tells the model.
	Changed []string `json:"changed,omitempty"`
	// Forget says that the history has to give way to its brief form.
	Forget bool `json:"forget,omitempty"`
	// Complete says that the model gets no tools: it is marked as small, and it is shown all that was named.
	Complete bool `json:"complete,omitempty"`
}

// gather shows the files under paths. Unless this request named them, it only says what has changed in those
// that the model knows.
func (s *Session) gather(ctx context.Context, request string, paths []string, named bool) (material, error) {
	info := s.editor.Provider.Info()
	window := cmp.Or(info.ContextWindow, assumedWindow)
	m := material{Shown: map[string]string{}, Texts: map[string]string{}}
	if !named {
		m.Named = s.state.Named
	}
	history, earlier := s.state.History, s.state.Shown
	if m.Forget = provider.EstimateTokens(&provider.Request{Messages: history}) > window/3; m.Forget {
		history, earlier = s.state.Brief, nil
		runs.Warnf(ctx, "to fit the window, only the earlier requests and summaries are kept, not what was read for them")
	}
	if attached := provider.UserMessage(s.attachedText, s.attachedFiles...); len(attached.Parts) > 0 {
		window -= provider.EstimateTokens(&provider.Request{Messages: []provider.Message{attached}})
	}
	// The other half is for reading on, for the reply and for repairs.
	spare := (window-fixedTokens-provider.EstimateTokens(&provider.Request{Messages: history}))*provider.BytesPerToken - len(request)
	room := min(spare/2, maxInlineBytes)

	entries, skipped, err := s.list(ctx, paths, named, &m)
	if err != nil {
		return m, err
	}
	var text strings.Builder
	if m.Changed = s.changedFiles(); len(m.Changed) > 0 && !m.Forget {
		fmt.Fprintf(&text, "These files are not as you last read or left them. The user may have edited them, or undone your changes: %s\n\n", phrase.List(m.Changed))
	}
	var left []string
	for _, entry := range entries {
		_, known := earlier[entry.Path]
		if !known && !named && !m.Forget && !info.SmallModel {
			continue
		}
		// A notebook's outputs can be large, and read_file leaves them out.
		if !known && entry.Size > int64(room) || path.Ext(entry.Path) == ".ipynb" && !info.SmallModel {
			left = append(left, entry.Path)
			continue
		}
		file, err := entry.ReadText()
		if skipped.Count(err); err != nil || m.Shown[file.Path] != "" {
			continue
		}
		if earlier[file.Path] != file.Hash() {
			block := inline(file)
			if before, ok := s.state.Texts[file.Path]; ok && known && !info.SmallModel {
				if changes := inlineChanges(file, before); len(changes) < len(block) {
					block = changes
				}
			}
			if len(block) > room {
				left = append(left, entry.Path)
				continue
			}
			text.WriteString(block)
			room -= len(block)
		}
		m.Shown[file.Path], m.Texts[file.Path] = file.Hash(), file.Content
	}
	if len(left) > 0 {
		fmt.Fprintf(&text, "%d files did not fit. Read what you need of them with the tools: %s\n\n", len(left), strings.Join(left[:min(len(left), maxListed)], ", "))
		runs.Warnf(ctx, "%d of %d files did not fit the model's window; it can read them with tools", len(left), len(entries))
	}
	if counts := skipped.String(); counts != "" {
		fmt.Fprintf(&text, "Not shown: %s.\n\n", counts)
	}
	if len(entries) == 0 && len(s.state.Brief) == 0 { // The history may have a request that was never answered.
		tree, err := code.Tree(ctx, s.ws, code.TreeOptions{MaxBytes: treeBytes})
		if err != nil {
			return m, err
		}
		text.WriteString("<tree>\n" + strings.TrimSpace(tree) + "\n</tree>\n\n")
		if !info.SmallModel && room > treeBytes {
			text.WriteString(s.excerpts(ctx, request, min(room/2, excerptBytes)))
		}
	}
	m.Text = runs.Redact(ctx, text.String())
	m.Complete = info.SmallModel && len(m.Shown) > 0 && len(left) == 0 &&
		!slices.ContainsFunc(history, func(message provider.Message) bool { return message.Role == provider.RoleTool })
	return m, nil
}

func (s *Session) changedFiles() (names []string) {
	for _, name := range slices.Sorted(maps.Keys(s.state.Seen)) {
		now := ""
		if data, err := s.ws.ReadFile(name); err == nil {
			now = workspace.Hash(data)
		} else if !errors.Is(err, fs.ErrNotExist) {
			continue // Nothing is known of it.
		}
		if now != s.state.Seen[name] {
			names = append(names, name)
		}
	}
	return names
}

// excerpts returns the code that ranks highest for a request. If the search fails, the model has its tools.
func (s *Session) excerpts(ctx context.Context, request string, size int) string {
	found, err := code.Excerpts(ctx, search.New(s.ws, search.Options{}), search.Query{Phrasings: []string{clip.Start(request, maxQueryBytes)}}, size)
	if err != nil || len(found.Spans) == 0 {
		return ""
	}
	return "<excerpts note=\"found by a search for the request\">\n" + strings.TrimSpace(found.Text) + "\n</excerpts>\n\n"
}

// list returns the files under paths. Those that are named themselves come first, to be shown first.
func (s *Session) list(ctx context.Context, paths []string, named bool, m *material) (entries []workspace.Entry, skipped workspace.Skipped, err error) {
	var found []workspace.Entry
	for _, name := range paths {
		entry, err := s.ws.Stat(name)
		switch {
		case errors.Is(err, fs.ErrNotExist) && slices.Contains(s.state.Paths, name):
			continue // An earlier change has removed it.
		case err != nil:
			return nil, skipped, fmt.Errorf("%w: %w", runs.ErrInvalid, err)
		}
		m.Paths = append(m.Paths, name)
		if !entry.IsDir() {
			if entries = append(entries, entry); named && !slices.Contains(m.Named, entry.Path) {
				m.Named = append(slices.Clip(m.Named), entry.Path)
			}
			continue
		}
		more, err := s.ws.Walk(ctx, workspace.WalkOptions{Path: name}, func(entry workspace.Entry) error {
			if !entry.IsDir() {
				found = append(found, entry)
			}
			return nil
		})
		if skipped.Add(more); err != nil {
			return nil, skipped, err
		}
	}
	return append(entries, found...), skipped, nil
}

// inline has no line numbers, since a model copies them into the text to find.
func inline(file workspace.Text) string {
	remark := ""
	if file.Lossy {
		remark = " note=\"not UTF-8: \uFFFD stands for other bytes\""
	}
	if file.Content != "" && !strings.HasSuffix(file.Content, "\n") {
		file.Content, remark = file.Content+"\n", remark+` final-newline="no"`
	}
	return fmt.Sprintf("<file path=%q%s>\n%s</file>\n\n", file.Path, remark, file.Content)
}

func inlineChanges(file workspace.Text, before string) string {
	return fmt.Sprintf("<changes path=%q note=\"since it was shown\">\n%s</changes>\n\n", file.Path, udiff.Unified("then", "now", before, file.Content))
}

func toolResults(messages []provider.Message) iter.Seq[tool.Result] {
	return func(yield func(tool.Result) bool) {
		for _, message := range messages {
			for _, part := range message.Parts {
				if part.Result != nil && !yield(tool.Result{Text: part.Result.Text, Data: part.Result.Data}) {
					return
				}
			}
		}
	}
}
