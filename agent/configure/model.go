package configure

import (
	"cmp"
	"context"
	_ "embed"
	"errors"
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/tenon-go/tenon/agent"
	"github.com/tenon-go/tenon/agent/validate"
	"github.com/tenon-go/tenon/internal/markdown"
	"github.com/tenon-go/tenon/internal/textfile"
	"github.com/tenon-go/tenon/runs"
	"github.com/tenon-go/tenon/tool/workspace"
)

//go:embed prompt.md
var defaultPrompt string

// A view is a file and its rendered template as the model sees them, and what is known of the two.
type view struct {
	// Hash is that of the file's bytes, and empty if it is missing.
	Hash     string `json:"hash,omitempty"`
	Content  string `json:"content,omitempty"`
	Template string `json:"template,omitempty"`
	// Spec is the hash of all that is asked of the file, and Key that of its verdict.
	Spec       string   `json:"spec"`
	Key        string   `json:"key"`
	Remembered *Verdict `json:"remembered,omitempty"`
}

func (j job) keyOf(v view, content string) string {
	if j.brokenText(content) != nil { // Older releases called such files compliant because a model had written them.
		return hashOf(v.Spec, textfile.Clean(content), "does not parse")
	}
	return hashOf(v.Spec, textfile.Clean(content))
}

// brokenText says why a file that is judged as text is not in the format that its name gives. A Helm
// template need not be.
func (j job) brokenText(content string) error {
	if j.format != Text || j.helmAdvice(content) != "" && formatOf(j.path) != XML {
		return nil
	}
	j.format = formatOf(j.path)
	_, err := j.parse(content)
	return err
}

func (j job) verdicts() Verdicts {
	if j.Verdicts == nil {
		return &j.memory
	}
	return j.Verdicts
}

func (j job) system() string { return textfile.Clean(cmp.Or(j.Prompt, defaultPrompt)) }

func (j job) look(ctx context.Context) (v view, err error) {
	if j.template != nil {
		if v.Template, err = j.text(ctx, j.Spec.Vars); err != nil {
			return view{}, err
		}
	}
	v.Spec = hashOf(j.system(), j.requirements(v))
	content, exists, err := j.read()
	if err != nil || !exists {
		return v, err
	}
	if !utf8.ValidString(content) || strings.Contains(content, "\x00") {
		return view{}, errors.New("it is not UTF-8 text, so it is not shown to a model; save it as UTF-8")
	}
	if _, err := j.parse(content); err != nil && !j.blank(content) {
		return view{}, err
	}
	v.Hash, v.Content, v.Key = workspace.Hash([]byte(content)), textfile.Clean(content), j.keyOf(v, content)
	verdict, found, err := j.verdicts().Load(ctx, v.Key)
	if err != nil {
		j.warn(ctx, "could not be looked up", err)
	} else if found {
		v.Remembered = &verdict
	}
	return v, nil
}

// judgeByModel also returns how to repair the file that it saw.
func (j job) judgeByModel(ctx context.Context) (result Result, repair func(context.Context) (patch, error), err error) {
	holds := func(ctx context.Context, v view) (bool, error) {
		return j.ws.Holds(ctx, workspace.State{j.path: v.Hash})
	}
	v, err := runs.Redo(ctx, j.call("read"), holds, func(ctx context.Context) (view, error) {
		if _, err := j.ws.State(ctx, j.path); err != nil { // For a repeat of the finished run.
			return view{}, err
		}
		return j.look(ctx)
	})
	literal := j.template != nil && !j.example
	switch {
	case err != nil:
		return result, nil, err
	case literal && v.Hash == "":
		return Result{Status: Missing}, func(ctx context.Context) (patch, error) {
			return j.write(ctx, []workspace.Operation{{Type: workspace.OpCreate, File: j.path, Content: v.Template}})
		}, nil
	case literal && v.Content == textfile.Clean(v.Template):
		return Result{Status: Compliant}, nil, nil
	case v.Hash == "" || j.blank(v.Content):
		return Result{Status: Missing, ByModel: j.mode != checking}, func(ctx context.Context) (patch, error) { return j.create(ctx, v) }, nil
	}
	if v.Remembered == nil {
		verdict, err := ask[Verdict](ctx, j, v, "Does the file meet every requirement?")
		if err != nil {
			return result, nil, err
		}
		if err := j.remember(ctx, v.Key, verdict); err != nil {
			return result, nil, err
		}
		v.Remembered = &verdict
	}
	if v.Remembered.Complies {
		return Result{Status: Compliant, ByModel: true}, nil, nil
	}
	return Result{Status: Drifted, ByModel: true, Reason: v.Remembered.Reason},
		func(ctx context.Context) (patch, error) { return j.update(ctx, v) }, nil
}

func (j job) remember(ctx context.Context, key string, verdict Verdict) error {
	_, err := runs.Do(ctx, runs.Call{Name: "remember", Input: key, Effect: runs.Idempotent}, func(ctx context.Context) (bool, error) {
		err := j.verdicts().Store(ctx, key, verdict)
		if err != nil {
			j.warn(ctx, "could not be saved", err)
		}
		return err == nil, nil
	})
	return err
}

func (j job) warn(ctx context.Context, what string, err error) {
	runs.Warnf(ctx, "the verdict on %s %s: %v", j.path, what, err)
}

func (j job) create(ctx context.Context, v view) (patch, error) {
	content := func(reply string) string { return strings.TrimRight(validate.Document(reply), "\n") + "\n" }
	reply, err := ask(ctx, j, v, "The file is missing or empty. Reply with its whole content, and nothing else.",
		validate.NotEmpty[string](), func(_ context.Context, reply string) error { return j.checkWritten(v.Content, content(reply)) })
	if err != nil {
		return patch{}, err
	}
	op := workspace.Operation{Type: workspace.OpCreate, File: j.path, Content: content(reply), Hash: v.Hash}
	if v.Hash != "" {
		op.Type = workspace.OpWrite
	}
	return j.accept(ctx, j.keyOf(v, op.Content), []workspace.Operation{op})
}

// checkWritten also refuses a sentence of prose, which is valid YAML.
func (j job) checkWritten(before, content string) error {
	if len(content) > maxFileBytes {
		return fmt.Errorf("the file would have over %d bytes", maxFileBytes)
	}
	if err := j.brokenText(content); err != nil && (strings.TrimSpace(before) == "" || j.brokenText(before) == nil) {
		return err
	}
	if _, err := j.parse(content); err != nil || j.format != YAML {
		return err
	}
	return validate.YAML()(context.Background(), content)
}

// A change names no file, so a model cannot write to another.
type change struct {
	Edits []struct {
		Find    string `json:"find" jsonschema:"text copied exactly from the file, which occurs there once"`
		Replace string `json:"replace" jsonschema:"the text to put in its place"`
	} `json:"edits"`
}

func (j job) operations(c change, v view) (ops []workspace.Operation) {
	for _, edit := range c.Edits {
		ops = append(ops, workspace.Operation{Type: workspace.OpEdit, File: j.path, Find: edit.Find, Replace: edit.Replace, Hash: v.Hash})
	}
	return ops
}

func (j job) update(ctx context.Context, v view) (patch, error) {
	if strings.TrimSpace(v.Content) == "" { // there is nothing for an edit to find
		return j.create(ctx, v)
	}
	question := "The file does not comply: " + v.Remembered.Reason +
		"\n\nGive the fewest edits that make it comply. To add a line, find the line before it and repeat that in the replacement."
	c, err := ask(ctx, j, v, question, func(ctx context.Context, c change) error {
		// A conflict is not the model's to correct. The next step reports it.
		if _, err := j.outcome(ctx, j.operations(c, v)); !errors.Is(err, workspace.ErrConflict) && !errors.Is(err, workspace.ErrProtected) {
			return err
		}
		return nil
	})
	if err != nil {
		return patch{}, err
	}
	key, err := runs.Do(ctx, j.call("verify"), func(ctx context.Context) (string, error) {
		content, err := j.outcome(ctx, j.operations(c, v))
		return j.keyOf(v, content), err
	})
	if err != nil {
		return patch{}, err
	}
	return j.accept(ctx, key, j.operations(c, v))
}

// outcome returns the content that edits would give, if they match and it parses.
func (j job) outcome(ctx context.Context, ops []workspace.Operation) (string, error) {
	content, _, err := j.read()
	if err != nil {
		return "", err
	}
	diff, err := j.ws.Preview(outsideRun{ctx}, ops...)
	if err != nil {
		return "", err
	} else if diff.Empty() {
		return "", errors.New("the edits change nothing")
	} else if diff.Changes[0].Before.Hash != workspace.Hash([]byte(content)) {
		return "", fmt.Errorf("%w: %s has changed", workspace.ErrConflict, j.path)
	}
	before := content
	for _, splice := range slices.Backward(diff.Changes[0].Splices) {
		content = content[:splice.At] + string(splice.New) + content[splice.At+len(splice.Old):]
	}
	return content, j.checkWritten(before, content)
}

// accept remembers first, so that no crash leaves a written file for a model to judge again.
func (j job) accept(ctx context.Context, key string, ops []workspace.Operation) (patch, error) {
	if err := j.remember(ctx, key, Verdict{Complies: true, Reason: "Written to meet the requirements."}); err != nil {
		return patch{}, err
	}
	return j.write(ctx, ops)
}

func ask[T any](ctx context.Context, j job, v view, question string, validators ...agent.Validator[T]) (value T, err error) {
	judge := j.Agent
	if judge == nil && j.Provider == nil {
		return value, errors.New("only a model can judge or write this file, and there is no model")
	} else if judge == nil {
		judge = &agent.Loop{Name: "configure", Provider: j.Provider}
	}
	prompt := j.requirements(v)
	if v.Hash != "" {
		prompt += "The file now holds:\n" + markdown.Fence("", v.Content) + "\n\n"
	}
	request := agent.Request{System: j.system(), Prompt: prompt + question, Allow: []string{}}
	value, _, err = agent.Typed[T]{Agent: judge, Validators: validators, MaxAttempts: j.MaxAttempts}.Ask(ctx, request)
	return value, err
}

func (j job) requirements(v view) string {
	text := fmt.Sprintf("File: %s\nFormat: %s\n\n", j.path, j.format)
	if j.instructions != "" {
		text += "Instructions for all files:\n" + j.instructions + "\n\n"
	}
	if j.description != "" {
		text += "Requirements:\n" + j.description + "\n\n"
	}
	if j.template != nil && j.example {
		text += "An example:\n" + markdown.Fence("", v.Template) + "\n\n"
	} else if j.template != nil {
		text += "It must have every setting of this template:\n" + markdown.Fence("", v.Template) + "\n\n"
	}
	return text
}
