package optimize

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"go/format"
	"path"
	"strings"

	"github.com/tenon-go/tenon/agent"
	"github.com/tenon-go/tenon/agent/edit"
	"github.com/tenon-go/tenon/agent/template"
	"github.com/tenon-go/tenon/internal/clip"
	"github.com/tenon-go/tenon/provider"
	"github.com/tenon-go/tenon/tool/workspace"
	"github.com/tenon-go/tenon/workflow/optimize/verify"
)

const rewritePrompt = "rewrite"

// Optimize proposes a change to the files of an opportunity, of which only File must be set. It applies,
// tests and times nothing: give the patch to a verify.Verifier. The model cannot touch other files, nor
// what [verify.Verifier.Guard] protects by default; an attempt gives workspace.ErrProtected.
//
// feedback, if it is not empty, tells the model why its last patch was rejected.
func (a Agents) Optimize(ctx context.Context, ws *workspace.Workspace, o Opportunity, feedback string) (workspace.Diff, error) {
	ws, err := verify.Verifier{}.Guard(ws)
	if err != nil {
		return workspace.Diff{}, err
	}
	return a.propose(ctx, ws, o, feedback)
}

// A task is a request for a change. For a small model, Before, Material.Code and After make up the file.
type task struct {
	Material material `json:"material"`
	Before   string   `json:"before,omitempty"`
	After    string   `json:"after,omitempty"`
	Hash     string   `json:"hash,omitempty"`
}

// with returns the file with code in place of the old. Go that was formatted stays so.
func (t task) with(code, file string) string {
	old, content := t.Before+t.Material.Code+t.After, t.Before+code+t.After
	if path.Ext(file) == ".go" && gofmt(old) == old {
		return cmp.Or(gofmt(content), content)
	}
	return content
}

// gofmt returns nothing for source that does not parse, which is left for the build to report.
func gofmt(source string) string {
	formatted, _ := format.Source([]byte(source))
	return string(formatted)
}

func (a Agents) propose(ctx context.Context, ws *workspace.Workspace, o Opportunity, feedback string) (diff workspace.Diff, err error) {
	if ws, err = ws.Restrict(workspace.Restriction{Only: o.files()}); err != nil {
		return diff, err
	}
	t, err := gather(ctx, a, "task", func(context.Context) (task, error) { return a.newTask(ws, o, feedback) })
	if err != nil {
		return diff, err
	}
	if t.Material.Small {
		rewritten, err := a.rewrite(ctx, t.Material)
		if err != nil {
			return diff, err
		}
		content := t.with(rewritten, o.File)
		if content == t.with(t.Material.Code, o.File) {
			return diff, nil
		}
		if diff, err = ws.Preview(ctx, workspace.Operation{Type: workspace.OpWrite, File: o.File, Hash: t.Hash, Content: content}); err != nil {
			return diff, fmt.Errorf("%w: %w", agent.ErrInvalidOutput, err)
		}
		return diff, nil
	}

	prompts, err := DefaultPrompts().With(a.Prompts)
	if err != nil {
		return diff, err
	}
	parsed, err := template.Parse("optimize", prompts["optimize"], template.Options{})
	if err != nil {
		return diff, err
	}
	instruction, err := parsed.Render(ctx, map[string]material{"input": t.Material})
	if err != nil {
		return diff, err
	}
	editor := &edit.Editor{Provider: a.Provider, MaxAttempts: maxAnswers, MaxTurns: a.MaxTurns, Middleware: a.Middleware}
	result, err := editor.Open(ws).Propose(ctx, instruction, o.files()...)
	if err == nil && result.Status == edit.NeedsInput {
		err = fmt.Errorf("%w: it asked in place of answering: %s", agent.ErrInvalidOutput, strings.Join(result.Questions, " "))
	}
	if err != nil {
		return diff, err
	}
	return result.Diff, nil
}

func (a Agents) newTask(ws *workspace.Workspace, o Opportunity, feedback string) (t task, err error) {
	if _, err := changeable(ws, o.files()); err != nil {
		return t, err
	}
	text, err := ws.ReadText(o.File)
	if err != nil {
		return t, err
	}
	lines := linesOf(text.Content)
	place, ok := o.locate(text.Content) // An earlier patch may have moved it.
	whole := Place{File: o.File, Start: 1, End: len(lines)}
	if !ok || place.check(text.Content) != nil {
		place = whole
	}
	t.Material = material{
		Subject: place.String(), Facts: strings.TrimSpace(o.Rationale + " " + o.Change), Feedback: clip.Noted(feedback, a.room()/2), Small: a.small(),
	}
	if !t.Material.Small {
		return t, nil
	}
	// A whole file lets the model change its imports, but the reply must hold it with room to grow.
	reply := cmp.Or(a.Provider.Info().MaxTokens, assumedReply) * provider.BytesPerToken
	if len(text.Content) <= min(reply/2, a.room()) {
		place = whole
	}
	t.Material.Subject, t.Material.Code, t.Hash = o.File, place.in(text.Content), text.Hash()
	t.Before, t.After = strings.Join(lines[:place.Start-1], ""), strings.Join(lines[place.End:], "")
	if len(t.Material.Code) > reply {
		return t, fmt.Errorf("%w: %s has %d bytes, too many for the model to write again", agent.ErrCutOff, place, len(t.Material.Code))
	}
	return t, nil
}

// rewrite asks for m.Code again, faster. Small models write a block of code better than a list of edits.
func (a Agents) rewrite(ctx context.Context, m material) (string, error) {
	reply, err := ask(ctx, a, nil, rewritePrompt, m, func(_ context.Context, reply string) error {
		if codeBlock(reply) == "" {
			return errors.New("give the new code in a Markdown code block")
		}
		return nil
	})
	if err != nil {
		return "", err
	}
	return indentLike(m.Code, codeBlock(reply)), nil
}

// codeBlock returns what the first closed fence of reply holds.
func codeBlock(reply string) string {
	var block strings.Builder
	fence := ""
	for line := range strings.Lines(strings.ReplaceAll(reply, "\r\n", "\n")) {
		switch trimmed := strings.TrimSpace(line); {
		case fence == "" && strings.HasPrefix(trimmed, "```"):
			fence = trimmed[:len(trimmed)-len(strings.TrimLeft(trimmed, "`"))]
		case fence != "" && trimmed == fence:
			return block.String()
		case fence != "":
			block.WriteString(line)
		}
	}
	return ""
}

// indentLike puts back the indent of a method, which a model tends to drop.
func indentLike(original, rewritten string) string {
	indent := original[:len(original)-len(strings.TrimLeft(original, " \t"))]
	if strings.HasPrefix(strings.TrimLeft(rewritten, "\n"), indent) {
		return rewritten
	}
	var text strings.Builder
	for line := range strings.Lines(rewritten) {
		if strings.TrimSpace(line) != "" {
			text.WriteString(indent)
		}
		text.WriteString(line)
	}
	return text.String()
}

// endAtCodeBlock accepts a reply that was cut off only in the talk after its code.
func endAtCodeBlock(next agent.ModelFunc) agent.ModelFunc {
	return func(ctx context.Context, req *provider.Request) (*provider.Response, error) {
		resp, err := next(ctx, req)
		if err != nil || resp.Stop != provider.StopLength || codeBlock(resp.Message.Text()) == "" {
			return resp, err
		}
		ended := *resp
		ended.Stop = provider.StopEnd
		return &ended, nil
	}
}
