package agent

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/tenon-go/tenon/internal/media"
	"github.com/tenon-go/tenon/internal/schema"
	"github.com/tenon-go/tenon/metrics"
	"github.com/tenon-go/tenon/provider"
	"github.com/tenon-go/tenon/runs"
	"github.com/tenon-go/tenon/runs/driver"
	"github.com/tenon-go/tenon/tool"
)

const (
	// defaultExternalCost applies only under a budget, from which a request must reserve some amount.
	defaultExternalCost metrics.USD = 5
	// nominalPrice, for a million tokens, converts between the dollars that a backend can limit and the
	// tokens that a budget grants.
	nominalPrice metrics.USD = 5
)

// External makes an [Agent] of a backend: a program or a service that runs its own loop. You write Answer.
// External validates the request, applies Allow and Deny, reserves from budgets, redacts secrets, emits
// events and journals the request as one model call. Do not change it while it runs.
type External struct {
	// Backend names the program or service in events, journals and histories. It is required.
	Backend string
	// Name is the agent's name in events and journal positions, and Model the model's. Both default to Backend.
	Name, Model string
	// Prompt is the system prompt. The request's System is added to it.
	Prompt string
	// Tools are offered beside those of the request.
	Tools []tool.Tool
	// BuiltIn describes the backend's own tools, so that Allow and Deny apply to them. Only Name and ReadOnly
	// are used. A name may be followed by a rule in parentheses, as in "Bash(git diff *)".
	BuiltIn []tool.Spec
	// Contained says that the backend changes nothing except through Tools and BuiltIn. If all of those are
	// read-only, a resume starts an interrupted request again. Otherwise it gives runs.ErrOutcomeUnknown.
	Contained bool
	// TakesHistory says that Answer sends [Task.History] to the backend. Without it, a history with a reply
	// that names no conversation of this backend is errors.ErrUnsupported.
	TakesHistory bool
	// Images and PDFs say which kinds of file Answer sends to the backend, from [Task.Files] and from the results
	// of tools. A request with another is errors.ErrUnsupported, and a result has a sentence in its place.
	Images, PDFs bool
	// MaxCost limits one request. Under a budget it is the amount reserved, but no more than three quarters of
	// what is left, so that a lost request can be made again. It defaults to a quarter of what is left, up to $5.
	MaxCost metrics.USD
	// ReportsRisk says that Answer calls [Task.AtRisk] before the backend starts, and as it works. MaxCost may
	// then take all that a budget has left.
	ReportsRisk bool
	// MaxResultBytes is the length at which a tool's result is cut. It defaults to tool.DefaultResultLimit.
	MaxResultBytes int
	// Answer has the backend do the task, and is required. It is not called for a request that the journal
	// has already answered. With an error it may return the work so far.
	Answer func(ctx context.Context, task *Task) (Reply, error)
}

// Reply is what a backend made of a [Task].
type Reply struct {
	// Text is the answer.
	Text string `json:"text"`
	// Messages, if the backend reports them, are its replies and the result of each of their tool calls.
	// Text is added as a last reply unless they end with one.
	Messages []provider.Message `json:"messages,omitempty"`
	// Conversation is the backend's id for the conversation, if it keeps one. It is saved in the history,
	// and comes back as [Task.Conversation].
	Conversation string `json:"-"`
}

// String returns the answer.
func (r Reply) String() string { return r.Text }

// Run implements [Agent]. Its Result is never nil. A tool that pauses is errors.ErrUnsupported, since a
// backend cannot be resumed in the middle of a request.
func (e *External) Run(ctx context.Context, req Request) (*Result, error) {
	res, name := &Result{Messages: req.History, History: req.History}, e.name()
	if err := errors.Join(e.check(&req), req.check()); err != nil {
		return res, fmt.Errorf("%w: %s: %w", ErrInvalid, name, err)
	}
	ctx = withPolicy(ctx, &req)
	task, effect := e.taskOf(ctx, &req)
	if task.History != nil && !e.TakesHistory {
		return res, fmt.Errorf("%w: %s can continue only a conversation of its own", errors.ErrUnsupported, name)
	}
	if err := checkAttachments(ctx, task.model, task.Files); err != nil {
		return res, err
	}
	ctx, section, err := runs.Enter(ctx, name)
	if err != nil {
		return res, err
	}
	defer section.Leave()
	started := time.Now()
	ctx = runs.EmitStart(ctx, metrics.Event{Kind: metrics.AgentStart, Name: name, Provider: e.Backend})

	call := runs.Call{Name: "model", Label: cmp.Or(e.Model, e.Backend), Kind: runs.KindModel, Effect: effect, Input: task.record(ctx)}
	said, err := runs.Do(ctx, call, func(ctx context.Context) (Reply, error) { return e.attempt(ctx, task) })
	if err = driver.RedactError(ctx, err); errors.Is(err, runs.ErrOutcomeUnknown) {
		err = fmt.Errorf("%s was able to make changes: %w; see what it did, then rerun its step", name, err)
	}

	var asked []provider.Message
	if message, said := req.message(ctx); said {
		asked = append(asked, message)
	}
	res.Text, res.Messages = said.Text, slices.Clip(slices.Concat(req.History, asked, said.Messages))
	res.History, res.Summary = res.Messages, section.Summary()
	res.Summary.Duration = time.Since(started)
	runs.Emit(ctx, metrics.Event{
		Kind: metrics.AgentEnd, Name: name, Provider: e.Backend, Text: res.Text, Messages: len(res.Messages),
		Usage: res.Summary.Usage, Cost: res.Summary.Cost, Duration: res.Summary.Duration, Err: err,
	})
	return res, err
}

func (e *External) name() string { return cmp.Or(e.Name, e.Backend) }

func (e *External) check(req *Request) error {
	problems := []error{tool.Check(slices.Concat(e.Tools, req.Tools)...)}
	if e.Backend == "" || e.Answer == nil {
		problems = append(problems, errors.New("it needs Backend and Answer"))
	}
	if !(e.MaxCost >= 0) || math.IsInf(float64(e.MaxCost), 1) || e.MaxResultBytes < 0 {
		problems = append(problems, errors.New("MaxCost and MaxResultBytes must be finite, and not negative"))
	}
	if req.Output != nil {
		if shape, err := schema.ShapeOf(req.Output); err != nil || !shape.IsObject() {
			problems = append(problems, errors.New("the request's Output must be the JSON Schema of an object"), err)
		}
	}
	return errors.Join(problems...)
}

// taskOf also says whether a resume may start the task again.
func (e *External) taskOf(ctx context.Context, req *Request) (*Task, runs.Effect) {
	task := &Task{System: runs.Redact(ctx, strings.TrimSpace(e.Prompt+"\n\n"+req.System)), Output: req.Output}
	task.model = provider.Info{Model: cmp.Or(e.Model, e.Backend), Images: e.Images, PDFs: e.PDFs}
	asked, _ := req.message(ctx)
	task.Files = append(unansweredFiles(req.History), asked.Files()...)
	answered, unsent := req.History, []string{req.Prompt}
	for len(answered) > 0 && answered[len(answered)-1].Role == provider.RoleUser {
		unsent, answered = slices.Insert(unsent, 0, answered[len(answered)-1].Text()), answered[:len(answered)-1]
	}
	task.Prompt = runs.Redact(ctx, cmp.Or(strings.TrimSpace(strings.Join(unsent, "\n\n")), "Go on."))
	if task.Conversation = e.conversationOf(answered); task.Conversation == "" {
		task.History, _ = dropFiles(redactMessages(ctx, answered), func(_ int, f media.File) error { return takes(task.model, f) })
	} else {
		task.ConversationTokens = provider.EstimateTokens(&provider.Request{Messages: answered})
	}

	repeatable := e.Contained
	task.readOnly = map[string]bool{}
	for _, offered := range slices.Concat(e.Tools, req.Tools) {
		if spec := offered.Spec(); Allowed(ctx, spec.Name) {
			task.Tools, repeatable = append(task.Tools, taskTool{offered, task}), repeatable && spec.ReadOnly
		}
	}
	for _, spec := range e.BuiltIn {
		if name, _, _ := strings.Cut(spec.Name, "("); Allowed(ctx, name) {
			task.BuiltIn, repeatable = append(task.BuiltIn, spec.Name), repeatable && spec.ReadOnly
			others, listed := task.readOnly[name]
			task.readOnly[name] = spec.ReadOnly && (others || !listed)
		}
	}
	if repeatable {
		return task, runs.Idempotent
	}
	return task, runs.Once
}

// conversationOf returns the backend's conversation that the last reply names, if it names one.
func (e *External) conversationOf(history []provider.Message) string {
	if last := lastReply(history); last != nil {
		for _, part := range last.Parts {
			if part.Reasoning != nil && part.Reasoning.Format == e.Backend {
				return part.Reasoning.Opaque
			}
		}
	}
	return ""
}

// attempt is a live request: it reserves, calls the backend and pays.
func (e *External) attempt(ctx context.Context, task *Task) (said Reply, err error) {
	budgeted := runs.Budgeted(ctx)
	quote := runs.Quote{Provider: e.Backend, Model: cmp.Or(e.Model, e.Backend), Unpriced: !budgeted, OutputPrice: nominalPrice}
	quote.Repeatable, quote.Large = e.MaxCost == 0 || !e.ReportsRisk, e.MaxCost > 0
	quote.MaxOutput = int(min(math.Ceil(float64(cmp.Or(e.MaxCost, defaultExternalCost)/nominalPrice*1e6)), math.MaxInt32))
	reservation, err := runs.Reserve(ctx, quote)
	if err != nil {
		return said, err
	}
	if task.MaxCost = e.MaxCost; budgeted {
		task.MaxCost = metrics.USD(reservation.MaxOutput) * nominalPrice / 1e6
	}
	if task.MaxLoss = task.MaxCost; budgeted && !quote.Repeatable {
		left, _ := runs.BudgetLeft(ctx) // A ledger that cannot be read counts as empty.
		whole := task.MaxCost + min(left.USD, metrics.USD(left.Tokens)*nominalPrice/1e6)
		task.MaxLoss = min(task.MaxCost, whole*3/4)
	}
	running := task.begin(ctx, &reservation, cmp.Or(e.MaxResultBytes, tool.DefaultResultLimit))
	defer func() { // Also if Answer panics.
		spend, charged, fatal := task.end()
		if fatal != nil {
			said.Text, err = "", fatal
		}
		if !charged {
			reservation.Forfeit(ctx)
			return
		}
		if budgeted && spend.Cost.Unknown {
			spend.Cost, spend.Usage.Estimated = metrics.Cost{USD: max(spend.Cost.USD, task.MaxCost)}, true
		}
		spend.RequestID = said.Conversation
		reservation.Settle(ctx, spend)
	}()

	said, err = e.Answer(running, task)
	said.Text, said.Messages = runs.Redact(ctx, said.Text), redactMessages(ctx, said.Messages)
	if n := len(said.Messages); said.Text != "" && (n == 0 || said.Messages[n-1].Role != provider.RoleAssistant) {
		said.Messages = append(said.Messages, provider.TextMessage(provider.RoleAssistant, said.Text))
	}
	if last := lastReply(said.Messages); last != nil && said.Conversation != "" {
		// No provider is sent reasoning in a format that is not its own.
		last.Parts = append(last.Parts, provider.Part{Reasoning: &provider.Reasoning{Format: e.Backend, Opaque: said.Conversation}})
	}
	if err == nil && strings.TrimSpace(said.Text) == "" {
		err = fmt.Errorf("%w: %s: the answer is empty", ErrInvalidOutput, e.name())
	}
	return said, err
}

func lastReply(messages []provider.Message) *provider.Message {
	for i, message := range slices.Backward(messages) {
		if message.Role == provider.RoleAssistant {
			return &messages[i]
		}
	}
	return nil
}

// redactMessages returns a copy, which is nil if there are no messages.
func redactMessages(ctx context.Context, messages []provider.Message) (clean []provider.Message) {
	for _, message := range messages {
		message.Parts = slices.Clone(message.Parts)
		for i := range message.Parts {
			part := &message.Parts[i]
			if part.Text = runs.Redact(ctx, part.Text); part.Result != nil {
				part.Result = new(*part.Result)
				part.Result.Text = runs.Redact(ctx, part.Result.Text)
			}
		}
		clean = append(clean, message)
	}
	return clean
}
