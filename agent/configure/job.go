package configure

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"regexp"
	"strings"
	"unicode/utf8"

	"github.com/tenon-go/tenon/agent/configure/internal/document"
	"github.com/tenon-go/tenon/internal/textfile"
	"github.com/tenon-go/tenon/runs"
	"github.com/tenon-go/tenon/tool/workspace"
)

// A job is the work on one file.
type job struct {
	*Configurer
	target
	ws       *workspace.Workspace
	mode     mode
	varsHash string
}

// A patch is what Propose gives for one file.
type patch struct {
	Text string `json:"text,omitempty"`
	Base string `json:"base,omitempty"`
	// State is that of the file once code has repaired it, or proposed to.
	State workspace.State `json:"state,omitempty"`
}

func (j job) run(ctx context.Context) (result Result, proposed patch, err error) {
	var repair func(context.Context) (patch, error)
	if j.byCode() {
		result, err = j.judge(ctx)
		repair = j.repair
	} else {
		result, repair, err = j.judgeByModel(ctx)
	}
	if err != nil || j.mode == checking {
		return result, proposed, err
	}
	if result.Status != Compliant {
		proposed, err = repair(ctx)
	}
	result.Status = map[Status]Status{Compliant: Unchanged, Missing: Created, Drifted: Updated}[result.Status]
	return result, proposed, err
}

// A judgement is a result, and the state of the file that it was reached on.
type judgement struct {
	Result
	State workspace.State `json:"state,omitempty"`
}

// judge is judgeByCode as a call, which a resume makes again if the file has changed.
func (j job) judge(ctx context.Context) (Result, error) {
	holds := func(ctx context.Context, v judgement) (bool, error) { return j.ws.Holds(ctx, v.State) }
	v, err := runs.Redo(ctx, j.call("judge"), holds, func(ctx context.Context) (v judgement, err error) {
		if v.State, err = j.ws.State(ctx, j.path); err == nil {
			v.Result, err = j.judgeByCode(ctx)
		}
		return v, err
	})
	return v.Result, err
}

// repair is repairByCode in the same way.
func (j job) repair(ctx context.Context) (patch, error) {
	holds := func(ctx context.Context, p patch) (bool, error) { return j.ws.Holds(ctx, p.State) }
	return runs.Redo(ctx, j.call("repair"), holds, func(ctx context.Context) (patch, error) {
		p, err := j.repairByCode(ctx)
		if err == nil {
			p.State, err = j.ws.State(ctx, j.path)
		}
		return p, err
	})
}

// call describes a step by all that the spec asks of the file, and by none of the spec's values.
func (j job) call(name string) runs.Call {
	parts := []string{j.varsHash, string(j.format), fmt.Sprint(j.example), j.description, j.instructions}
	if j.template != nil {
		parts = append(parts, j.template.Fingerprint())
	}
	if j.hasRules() {
		parts = append(parts, fmt.Sprintf("%q", j.rules))
	}
	if j.ShowValues {
		parts = append(parts, "values")
	}
	return runs.Call{Name: name, Effect: runs.Idempotent, Input: map[string]string{"path": j.path, "spec": hashOf(parts...)}}
}

func hashOf(parts ...string) string { return workspace.Hash(fmt.Appendf(nil, "%q", parts)) }

func (j job) read() (content string, exists bool, err error) {
	entry, err := j.ws.Stat(j.path)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return "", false, nil
	case errors.Is(err, workspace.ErrHidden) && j.byCode():
		return "", false, fmt.Errorf("%w; open the workspace with Hide set to the spec's Reveal", err)
	case err != nil:
		return "", false, err
	case entry.Size > maxFileBytes:
		return "", true, fmt.Errorf("%w: it has %d bytes, and the limit is %d", workspace.ErrTooLarge, entry.Size, maxFileBytes)
	}
	data, err := entry.ReadFile()
	return string(data), true, err
}

func (j job) parse(content string) (*document.Document, error) {
	if j.format == Text {
		return nil, nil
	}
	parsed, err := document.Parse(string(j.format), content)
	if err != nil {
		return nil, fmt.Errorf("not valid %s: %w%s", j.format, err, j.helmAdvice(content))
	}
	return parsed, nil
}

// helmAdvice is for text that did not parse, and is empty unless that may be because it is itself a template.
func (t target) helmAdvice(text string) string {
	if !goTemplateAction.MatchString(text) {
		return ""
	}
	return `; if it is a Helm or other template, set format = "text" to have it judged as text`
}

var goTemplateAction = regexp.MustCompile(`(^|[^$])\{\{`)

// blank reports a file that was only touched. The other formats parse when they are blank.
func (j job) blank(content string) bool {
	return (j.format == JSON || j.format == JSONC || j.format == XML) && strings.TrimSpace(textfile.Clean(content)) == ""
}

// sides are a file and its rendered template. have is nil if the file is missing, or is blank.
type sides struct {
	have              *document.Document
	want              *document.Template
	content, rendered string
	exists            bool
}

func (j job) load(ctx context.Context) (s sides, err error) {
	rendered, text, err := j.render(ctx, j.Spec.Vars)
	if err != nil {
		return s, err
	}
	s.rendered = text
	if s.want, err = document.NewTemplate(rendered, j.rules); err != nil {
		return s, err
	}
	s.content, s.exists, err = j.read()
	if err == nil && s.exists && !j.blank(s.content) {
		s.have, err = j.parse(s.content)
	}
	return s, err
}

func (j job) judgeByCode(ctx context.Context) (Result, error) {
	s, err := j.load(ctx)
	if err == nil && s.have == nil && j.template == nil {
		return Result{Status: Compliant}, nil
	} else if err != nil || s.have == nil {
		return Result{Status: Missing}, err
	}
	differences, err := document.Compare(s.have, s.want)
	if err != nil {
		return Result{}, err
	}
	result := Result{Status: Compliant}
	for _, difference := range differences {
		drift := Drift{Key: difference.Key, Missing: difference.Missing, Unwanted: difference.Unwanted}
		if j.ShowValues && !j.isSecret(ctx, difference) {
			drift.Found, drift.Wanted = difference.Found, difference.Wanted
		}
		result.Status, result.Drift = Drifted, append(result.Drift, drift)
	}
	return result, nil
}

// repairByCode reads the file again, so that no content has to pass through the journal.
func (j job) repairByCode(ctx context.Context) (patch, error) {
	s, err := j.load(ctx)
	if err != nil {
		return patch{}, err
	}
	ops := []workspace.Operation{{Type: workspace.OpCreate, File: j.path, Content: s.rendered}}
	if s.have != nil {
		repaired, err := document.Repair(ctx, s.have, s.want)
		if err != nil {
			return patch{}, err
		}
		ops = j.rewrite(s.content, repaired)
	} else if s.exists {
		ops = j.rewrite(s.content, s.rendered)
	}
	// A journaled transaction holds the lines around a change, and in a file such as .env those are secrets.
	if j.secretFile() && !j.ws.Cloned() && j.ws.Ref().Scratch == "" {
		ctx = outsideRun{ctx}
	}
	return j.write(ctx, ops)
}

// rewrite returns the operations that turn one content into the other.
func (j job) rewrite(before, after string) (ops []workspace.Operation) {
	hash := workspace.Hash([]byte(before))
	// A file that is not UTF-8 cannot be written whole, so the stretches between its odd bytes are edited.
	stretches := func(content string) []string {
		return strings.Split(strings.ToValidUTF8(strings.TrimPrefix(content, textfile.BOM), "\x00"), "\x00")
	}
	old, wanted := stretches(before), stretches(after)
	if utf8.ValidString(before) || len(old) != len(wanted) {
		return []workspace.Operation{{Type: workspace.OpWrite, File: j.path, Content: after, Hash: hash}}
	}
	for i := range old {
		if old[i] != wanted[i] {
			ops = append(ops, workspace.Operation{Type: workspace.OpEdit, File: j.path, Find: old[i], Replace: wanted[i], Hash: hash})
		}
	}
	return ops
}

func (j job) write(ctx context.Context, ops []workspace.Operation) (patch, error) {
	if j.mode == proposing {
		diff, err := j.ws.Preview(ctx, ops...)
		return patch{Text: diff.Patch, Base: diff.Base}, err
	}
	_, err := j.ws.Apply(ctx, ops...)
	return patch{}, err
}

// outsideRun is a context that ends with its parent, and under which nothing is journaled or redacted.
type outsideRun struct{ context.Context }

func (outsideRun) Value(any) any { return nil }
