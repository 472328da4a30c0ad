package viewer

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/tenon-go/tenon/runs"
)

// trace is a run, read for showing. Requests share it, so nothing changes it once it is loaded.
type trace struct {
	*runs.Run
	manager *runs.Manager
	store   runs.Store
	files   []string
	// response is the result as the run rendered it, if it has ended.
	response  string
	findings  *findingsReport
	patches   []patch
	questions []*question
	// result is the first of patches, if the run returned one.
	result *patch
	// thread is nil unless the run is one.
	thread *threadHead

	// calls are in the order in which they began.
	calls []*call
	// latest has the last call at each position, and attempts the last of each name in each scope.
	latest, attempts map[string]*call
	// holders finds the model call that has a history or settings, by their digest.
	holders map[string]*call
	// elapsed is the time on the run's clock, which stands still while the run has no owner.
	elapsed          time.Duration
	failed, repeated []*problem
}

// call is what followed one begin record. A call that a resume makes or enters again is another.
type call struct {
	// Number is the index of the begin record, which later records do not change.
	Number int
	State  runs.Status
	// Voided says that a rerun has set the outcome aside.
	Voided     bool
	Start, End time.Duration
	Spent      runs.Spend
	Model      string
	// Branch names the line of work that the call is in, and step its row in the table of costs.
	Branch, step string
	// steps are those around the call, the outermost first.
	steps []string
	// conversation is the position of the agent that made it.
	conversation string
	hasChildren  bool
	repeats      bool
	// question is what a pause asked.
	question *question

	begin, end *runs.Record
	records    []*runs.Record
	held       *runs.Hold
}

func (c *call) Kind() string { return cmp.Or(string(c.begin.Kind), "call") }

func (c *call) Name() string {
	if c.begin.Kind == runs.KindModel {
		return cmp.Or(c.Model, c.begin.Name)
	}
	return c.begin.Name
}

// Standing is the call's state or, for a pause that has an answer, the verdict.
func (c *call) Standing() string {
	if c.question != nil && c.question.Answer != nil && c.State != runs.Failed {
		return c.question.Verdict()
	}
	return string(c.State)
}

func (c *call) output() []byte {
	if c.end == nil {
		return nil
	}
	return c.end.Output
}

func (c *call) Took() time.Duration { return c.End - c.Start }

func loadTrace(ctx context.Context, manager *runs.Manager, id string) (*trace, error) {
	run, err := manager.Load(ctx, id)
	if err != nil {
		return nil, err
	}
	t := newTrace(run, time.Now())
	t.manager, t.store = manager, manager.Store
	if t.files, err = t.store.Files(ctx, id); err != nil {
		return nil, err
	}
	response, err := t.readFile(ctx, "response.md")
	if err != nil {
		return nil, err
	}
	findings, err := t.readFile(ctx, findingsFile)
	if err != nil {
		return nil, err
	}
	t.response, t.findings = string(response), parseFindings(findings)
	t.findPatches()
	return t, t.loadThread(ctx)
}

// readFile returns nil for a file that the run does not have.
func (t *trace) readFile(ctx context.Context, name string) ([]byte, error) {
	if !slices.Contains(t.files, name) {
		return nil, nil
	}
	data, err := t.store.ReadFile(ctx, t.ID, name)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	return data, err
}

// newTrace relies on Manager.Load, which has checked that each record follows the begin of its call.
func newTrace(run *runs.Run, now time.Time) *trace {
	t := &trace{Run: run, latest: map[string]*call{}, attempts: map[string]*call{}, holders: map[string]*call{}}
	last := run.Started
	for i := range run.Records {
		record := &run.Records[i]
		if record.Type != runs.RecordResume {
			t.elapsed += max(0, record.Time.Sub(last))
		}
		last = record.Time
		t.apply(i, record)
	}
	if run.Status == runs.Running {
		t.elapsed += max(0, now.Sub(last))
		t.leaveOpenCalls(runs.Running)
	} else {
		t.leaveOpenCalls(runs.Interrupted)
	}
	t.findProblems()
	t.questions = t.findQuestions()
	if allAnswered(run) {
		for _, c := range t.latest {
			if c.State == runs.Paused {
				c.State = "answered"
			}
		}
	}
	return t
}

func (t *trace) apply(number int, r *runs.Record) {
	c := t.latest[r.Position]
	switch r.Type {
	case runs.RecordResume:
		t.leaveOpenCalls(runs.Interrupted)
	case runs.RecordBegin:
		t.open(number, r)
	case runs.RecordReserve, runs.RecordSuspend, runs.RecordEnd:
		c.follow(r, t.elapsed)
	case runs.RecordNote:
		if c != nil {
			c.records = append(c.records, r)
		}
	case runs.RecordVoid:
		void := map[string]bool{}
		for _, position := range r.Void {
			void[position] = true
		}
		for _, c := range t.calls {
			c.Voided = c.Voided || void[c.begin.Position]
		}
	}
}

func (t *trace) open(number int, r *runs.Record) {
	c := &call{Number: number, State: runs.Running, Start: t.elapsed, End: t.elapsed, begin: r, records: []*runs.Record{r}}
	t.calls = append(t.calls, c)
	t.latest[r.Position], t.attempts[withoutCount(r.Position)] = c, c
	t.place(c)
	if r.Kind != runs.KindModel {
		return
	}
	for digest := range strings.SplitSeq(r.Hash, ".") {
		if t.holders[digest] == nil {
			t.holders[digest] = c
		}
	}
}

func withoutCount(position string) string {
	return position[:max(0, strings.LastIndexByte(position, '/'))]
}

func (c *call) follow(r *runs.Record, now time.Duration) {
	c.records, c.End = append(c.records, r), now
	c.settle(r.Spent)
	switch {
	case r.Type == runs.RecordSuspend:
		c.State = r.Status
	case r.Type == runs.RecordEnd && r.Error != nil:
		c.State, c.end = runs.Failed, r
	case r.Type == runs.RecordEnd:
		c.State, c.end = runs.Done, r
	case r.Reserved != nil:
		c.held, c.Model = r.Reserved, r.Reserved.Model
	}
}

// settle charges an attempt what it spent, or else all that it had reserved, as a budget does.
func (c *call) settle(spent *runs.Spend) {
	if spent == nil && c.held != nil {
		spent = &c.held.Spend
	}
	if c.held = nil; spent != nil {
		c.Spent = runs.Spend{
			Usage: c.Spent.Usage.Add(spent.Usage), Cost: c.Spent.Cost.Add(spent.Cost), RequestID: cmp.Or(spent.RequestID, c.Spent.RequestID),
		}
	}
}

func (t *trace) leaveOpenCalls(state runs.Status) {
	for _, c := range t.calls {
		if c.State != runs.Running {
			continue
		}
		if c.State, c.End = state, t.elapsed; state != runs.Running {
			c.settle(nil)
		}
	}
}

const separator = " › "

// place reads from a call's position which steps, items and agents it is in.
func (t *trace) place(c *call) {
	const turn = "turn"
	var steps, branch []string
	agent, previous := "", ""
	position := c.begin.Position
	for _, s := range segments(position) {
		around := t.latest[position[:s.end]]
		if around != nil && around != c {
			around.hasChildren = true
		}
		switch {
		case s.goroutine && previous == turn: // The tools of one turn stay in their agent's branch.
		case s.goroutine:
			branch = append(branch, "["+s.name+"]")
		case around != nil && around.begin.Kind == runs.KindStep:
			if len(steps) == 0 || steps[len(steps)-1] != s.name { // An item or a round has its step's name.
				steps, branch = append(steps, s.name), append(branch, s.name)
			}
		case s.name == turn:
			if len(branch) == 0 || c.conversation != "" { // An agent is one with its step, and a sub-agent is not.
				branch = append(branch, previous)
			}
			agent, c.conversation = previous, position[:s.start]
		}
		previous = s.name
	}
	c.Branch = strings.ReplaceAll(strings.Join(branch, separator), separator+"[", "[")
	c.step, c.steps = cmp.Or(strings.Join(steps, separator), agent), steps
}

// segment is a "name/count" or an "@key" of a position.
type segment struct {
	name       string
	goroutine  bool
	start, end int
}

func segments(position string) []segment {
	var all []segment
	for start := 0; start < len(position); {
		first, rest, more := strings.Cut(position[start:], "/")
		s := segment{start: start, end: start + len(first)}
		if s.name, s.goroutine = strings.CutPrefix(first, "@"); more && !s.goroutine {
			count, _, _ := strings.Cut(rest, "/")
			s.end += 1 + len(count)
		}
		if name, err := url.QueryUnescape(s.name); err == nil {
			s.name = name
		}
		all, start = append(all, s), s.end+1
	}
	return all
}

func within(position, scope string) bool {
	rest, ok := strings.CutPrefix(position, scope)
	return scope == "" || ok && (rest == "" || rest[0] == '/')
}

func indexOfCall(calls []*call, number int) (int, bool) {
	return slices.BinarySearchFunc(calls, number, func(c *call, number int) int { return c.Number - number })
}

// numbered returns nil if there is no such call.
func (t *trace) numbered(number int) *call {
	if i, ok := indexOfCall(t.calls, number); ok {
		return t.calls[i]
	}
	return nil
}

func noSuchCall(number int) error { return fmt.Errorf("call %d: %w", number, runs.ErrNotFound) }

// recordsOf returns the records of a call or, for 0, those that are in no call.
func (t *trace) recordsOf(number int) ([]*runs.Record, error) {
	if c := t.numbered(number); c != nil {
		return c.records, nil
	}
	if number != 0 {
		return nil, noSuchCall(number)
	}
	var records []*runs.Record
	for i := range t.Records {
		if t.latest[t.Records[i].Position] == nil {
			records = append(records, &t.Records[i])
		}
	}
	return records, nil
}
