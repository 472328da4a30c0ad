package editcmd

import (
	"cmp"
	"context"
	"errors"
	"regexp"
	"slices"
	"strings"

	"github.com/tenon-go/tenon/agent"
	"github.com/tenon-go/tenon/agent/edit"
	"github.com/tenon-go/tenon/agent/thread"
	"github.com/tenon-go/tenon/examples/internal/converse"
	"github.com/tenon-go/tenon/internal/clip"
	"github.com/tenon-go/tenon/provider"
	"github.com/tenon-go/tenon/runs"
	"github.com/tenon-go/tenon/tool/workspace"
	"github.com/tenon-go/tenon/workflow/cli"
)

const (
	commandHelp   = "Type an instruction, /ask QUESTION, /undo or /commit."
	stoppedNotice = "The user stopped their last instruction. Go on with it only if the next one asks you to."
	// maxBriefBytes bounds what the model is told of an earlier reply, once the history no longer fits its window.
	maxBriefBytes = 4 << 10
)

// command matches /ask with its question, and any other word alone after a slash. An instruction may begin with a path.
var command = regexp.MustCompile(`(?is)^/(?:ask\s+(\S.*)|(undo|commit)\s.*|([a-z?]+))$`)

// collaborator is the editor as a thread's agent. It asks before it applies a change.
type collaborator struct {
	editor         *edit.Editor
	ws             *workspace.Workspace
	thread         *thread.Thread
	dryRun, commit bool
	// next is what this process knows beside the history, which the thread keeps.
	next start
	// paused is the turn that waits at a question, in case it is stopped there.
	paused *progress
}

// start is what a turn begins with, apart from State.History and State.Brief, which grow and are in the thread.
type start struct {
	State edit.State `json:"state"`
	Paths []string   `json:"paths,omitempty"`
	// Turns counts those that State covers.
	Turns int `json:"turns,omitempty"`
}

// progress is how far a turn has come.
type progress struct {
	run     string
	from    start
	state   edit.State
	record  *record
	verdict string
}

func interact(ctx context.Context, env *cli.Env, in input) error {
	if err := checkSetUp(ctx, env, in); err != nil {
		return err
	}
	ws, err := env.Workspace.Restrict(workspace.Restriction{Protect: in.Protect})
	if err != nil {
		return cli.Usagef("%w", err)
	}
	for _, path := range in.Paths { // Or every turn would fail on it.
		if _, err := ws.Stat(path); err != nil {
			return cli.Usagef("%w", err)
		}
	}
	in.Thread = cmp.Or(in.Thread, runs.NewID("edit"))
	c := &collaborator{
		editor: newEditor(env, in, guards{in.Check, in.Protect, in.Include, in.NoCheck, in.CheckTimeout}),
		ws:     ws, dryRun: in.DryRun || ws.Cloned(), commit: in.Commit, next: start{Paths: in.Paths},
	}
	c.thread = &thread.Thread{Runs: env.Runs, ID: in.Thread, Agent: c}
	terminal := &converse.Terminal{
		Env: env, Thread: c.thread, Again: env.NextCommand(in.conversationFlags()...), Help: commandHelp, IsCommand: needsNoModel, Filter: newProseFilter,
	}
	if _, err := terminal.Open(ctx, "edit"); err != nil {
		return err
	}
	return terminal.Loop(ws.WithSecrets(ctx), strings.TrimSpace(in.Instruction), in.Attached)
}

// conversationFlags are those that go on with the thread under the same check and protections.
func (in input) conversationFlags() []string {
	flags := []string{"-i", "--thread", in.Thread}
	add := func(given bool, words ...string) {
		if given {
			flags = append(flags, words...)
		}
	}
	add(in.Check != "", "--check", in.Check)
	add(in.NoCheck, "--no-check")
	add(in.CheckTimeout != 0, "--check-timeout", in.CheckTimeout.String())
	add(in.AllowTestChanges, "--allow-test-changes")
	add(in.DryRun, "--dry-run")
	add(in.Commit, "--commit")
	for _, pattern := range in.Protect {
		add(true, "--protect", pattern)
	}
	for _, path := range in.Include {
		add(true, "--include", path)
	}
	return flags
}

// begin returns what this process knows or, if another has had a turn since, what the transcript says.
func (c *collaborator) begin(ctx context.Context, turns []*thread.Turn) (start, error) {
	brief := briefOf(turns)
	from, err := runs.Do(ctx, runs.Call{Name: "start", Effect: runs.Idempotent}, func(context.Context) (start, error) {
		from := c.next
		if from.Turns != len(turns) {
			from.State, from.Turns = edit.State{Outcome: lastOutcome(turns)}, len(turns)
			if len(brief) > 0 {
				from.State.Outcome = "Your copy is a new one of the user's files. They may have changed, and have none of your work that was not applied.\n" + from.State.Outcome
			}
		}
		return from, nil
	})
	from.State.Brief = brief
	return from, err
}

func commandOf(turn *thread.Turn) string {
	typed, _ := converse.Split(turn.Messages[0].Text())
	name, _ := parseCommand(typed)
	return name
}

func lastOutcome(turns []*thread.Turn) string {
	for _, turn := range slices.Backward(turns) {
		switch name := commandOf(turn); {
		case turn.Stopped:
			return stoppedNotice
		case turn.Error != nil || name == "ask":
			return ""
		case name == "" || name == "undo":
			return "The user was last told this: " + turn.Text()
		}
	}
	return ""
}

// briefOf returns each instruction or question that was answered, with what the user was told.
func briefOf(turns []*thread.Turn) (brief []provider.Message) {
	for _, turn := range turns {
		if name := commandOf(turn); turn.Text() == "" || turn.Stopped || name != "" && name != "ask" {
			continue
		}
		var told string
		for _, message := range turn.Messages[1:] {
			told = strings.TrimSpace(told + "\n" + message.Text())
		}
		brief = append(brief, turn.Messages[0], provider.TextMessage(provider.RoleAssistant, clip.Noted(told, maxBriefBytes)))
	}
	return slices.Clip(brief)
}

func needsNoModel(text string) bool {
	name, _ := parseCommand(text)
	return name != "" && name != "ask"
}

// parseCommand returns no name for an instruction.
func parseCommand(text string) (name, question string) {
	switch match := command.FindStringSubmatch(text); {
	case match == nil:
		return "", ""
	case match[1] != "":
		return "ask", match[1]
	case match[2] != "" || strings.EqualFold(match[3], "ask"):
		return "help", ""
	default:
		return strings.ToLower(match[3]), ""
	}
}

// Run implements agent.Agent. The thread's transcript gets the instruction, the record and the verdict, and its history the whole work.
func (c *collaborator) Run(ctx context.Context, req agent.Request) (*agent.Result, error) {
	if p := c.paused; ctx.Err() != nil && p != nil && p.run == runs.ID(ctx) {
		return c.end(ctx, req, p, ctx.Err())
	}
	transcript, err := c.thread.Load(context.WithoutCancel(ctx)) // A turn that is being stopped still goes over its steps.
	if err != nil {
		return nil, err
	}
	from, err := c.begin(ctx, transcript.Turns)
	if err != nil {
		return nil, err
	}
	from.State.History = req.History
	p := &progress{run: runs.ID(ctx), from: from, state: from.State}
	session := c.editor.Continue(c.ws, from.State)
	typed, attached := converse.Split(req.Prompt)
	session.Attach(attached, req.Files...)
	switch name, question := parseCommand(typed); name {
	case "":
		err = c.change(ctx, session, typed, p)
	case "ask":
		var result *edit.Result
		if result, err = session.Ask(ctx, question, from.Paths...); err == nil {
			p.verdict = result.Summary
		}
		p.state = session.State()
	case "undo":
		err = c.undo(ctx, transcript.Turns, p)
	case "commit":
		err = c.commitAll(ctx, transcript.Turns, p)
	default:
		p.verdict = commandHelp
	}
	return c.end(ctx, req, p, err)
}

// end returns the turn to the thread, and keeps what the next one starts from.
func (c *collaborator) end(ctx context.Context, req agent.Request, p *progress, err error) (*agent.Result, error) {
	next := start{State: p.state, Turns: p.from.Turns + 1}
	res := &agent.Result{
		Text: p.verdict, Messages: append(slices.Clip(req.History), provider.UserMessage(req.Prompt, req.Files...)),
		History: append([]provider.Message{}, p.state.History...), // For nil, the thread would take Messages.
	}
	replied := len(p.state.Brief) > len(p.from.State.Brief)
	if !replied {
		next.Paths = p.from.Paths
	}
	typed, _ := converse.Split(req.Prompt)
	name, _ := parseCommand(typed)
	switch stopped := err != nil && ctx.Err() != nil; {
	case name != "": // A command leaves the model no work to go on with.
	case stopped && replied: // Or the next change would bring along what the user had stopped.
		next.State = p.state.AfterDiscarding(stoppedNotice)
	case stopped && !strings.Contains(p.state.Outcome, stoppedNotice):
		next.State.Outcome = strings.TrimSpace(p.state.Outcome + " " + stoppedNotice)
	case err != nil && replied && p.state.Pending == "":
		next.State = p.state.AfterDiscarding("Your last reply did not finish.")
	}
	if !replied && err != nil && name != "undo" && name != "commit" {
		res.History = res.Messages
	}
	if p.record != nil {
		messages, recordErr := p.record.messages()
		res.Messages, err = slices.Concat(res.Messages, messages), cmp.Or(err, recordErr)
	}
	if p.verdict != "" {
		res.Messages = append(slices.Clip(res.Messages), provider.TextMessage(provider.RoleAssistant, p.verdict))
	}
	if next.State.History, next.State.Brief = nil, nil; errors.Is(err, runs.ErrPaused) {
		c.paused = p
	} else {
		c.next, c.paused = next, nil
	}
	return res, err
}

func (c *collaborator) change(ctx context.Context, session *edit.Session, instruction string, p *progress) error {
	result, err := session.Propose(ctx, instruction, p.from.Paths...)
	p.state = session.State()
	if result.Status == edit.Proposed && !c.dryRun && (err == nil || errors.Is(err, edit.ErrTestsChanged)) {
		if err = c.offer(ctx, result, instruction, p); err == nil {
			return nil
		}
	}
	switch {
	case errors.Is(err, workspace.ErrConflict) && runs.Stopped(ctx) == nil:
		p.state.Pending, p.state.Proposal = cmp.Or(result.Patch, p.state.Pending), ""
		p.verdict = "Nothing was changed, since your own work is in the way (" + err.Error() + "). Ask for the same change again, and it is made on top of yours."
	case err == nil || errors.Is(err, edit.ErrCheckFailed) || errors.Is(err, edit.ErrTestsChanged):
		p.verdict = result.Terminal()
	default:
		return err
	}
	return nil
}

// offer shows a change with what its check found, and applies it if the user agrees.
func (c *collaborator) offer(ctx context.Context, result *edit.Result, instruction string, p *progress) error {
	p.record = &record{Result: *result, ID: c.recordID(p)}
	decision, err := runs.Await[runs.Decision](ctx, runs.Question{Name: "apply", Text: "Apply this change?", Detail: result.Terminal()})
	switch {
	case err != nil:
		return err
	case !decision.Approved && decision.Reason == "":
		p.state, p.verdict = p.state.AfterDiscarding("The user declined your change."), "Nothing was changed."
		return nil
	case !decision.Approved:
		p.state = p.state.AfterDiscarding("The user declined your change, and said: " + decision.Reason)
		p.verdict = "Nothing was changed. The model reads your reason with your next instruction: " + decision.Reason
		return nil
	}
	ctx = context.WithoutCancel(ctx) // A change that is applied must also be recorded.
	if _, err := c.ws.ApplyDiff(ctx, result.Diff); err != nil {
		return err
	}
	p.record.Status, p.record.Summary = edit.Applied, cmp.Or(strings.TrimSpace(result.Summary), instruction)
	p.state = p.state.AfterApplying(result.Diff)
	p.verdict = "Changed " + strings.Join(result.Paths(), ", ") + ". To take it back: /undo, or later --undo " + p.record.ID
	return c.commitIfAsked(ctx, p)
}
