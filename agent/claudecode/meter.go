package claudecode

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/tenon-go/tenon/agent"
	"github.com/tenon-go/tenon/metrics"
	"github.com/tenon-go/tenon/provider"
	"github.com/tenon-go/tenon/runs"
	"github.com/tenon-go/tenon/tool"
)

const (
	// cacheLife is how long the API surely keeps a prompt.
	cacheLife = 5 * time.Minute
	// maxEventWait is how long a tool's result waits for the events that tell whether it can be paid for.
	maxEventWait = 2 * time.Second
)

// callsModelsUnseen reports a built-in tool whose own model calls are not in the stream.
func callsModelsUnseen(rule string) bool {
	return slices.Contains([]string{"Agent", "Task", "WebFetch", "WebSearch"}, builtInName(rule))
}

// meter holds one run of the program to its allowance. It stops the program before a model call that may not
// fit, and journals what a kill would cost. The stream and the bridge both feed it.
type meter struct {
	task    *agent.Task
	allowed allowance
	// stop ends the program.
	stop context.CancelFunc

	mu    sync.Mutex
	count count
	// results are the tokens of the tool results since the last call began, which was at begun.
	results int
	begun   time.Time
	// asked counts the calls of Go tools that the stream has shown, and served those that the bridge has got.
	asked, served int
	// goesOn says that the last reply calls a tool, so another model call will follow. gated says that it is a Go
	// tool, so that call waits for the bridge.
	goesOn, gated bool
	// requesting says that a call may have been sent whose reply has not begun.
	requesting bool
	// unseen is set once a tool that calls models unseen has been called.
	unseen bool
	// tethered says that the program ends if this process does.
	tethered  bool
	journaled metrics.USD
	// stopped is why the meter stopped the program, if it did.
	stopped error
	// changed is closed, and replaced, at each update.
	changed chan struct{}
}

func newMeter(t *agent.Task, model string, allowed allowance, stop context.CancelFunc) *meter {
	return &meter{
		task: t, allowed: allowed, stop: stop, changed: make(chan struct{}),
		count: count{output: allowed.output, price: listPrice(model), fresh: firstInput(t)},
	}
}

// update applies a change, and journals the risk that follows from it.
func (m *meter) update(change func()) error {
	m.mu.Lock()
	defer m.mu.Unlock()
	change()
	close(m.changed)
	m.changed = make(chan struct{})
	risk := m.atRisk()
	if !m.tethered || m.allowed.output == 0 || risk == m.journaled {
		return nil
	}
	m.journaled = risk
	return m.task.AtRisk(risk)
}

func (m *meter) tether() error  { return m.update(func() { m.tethered = true }) }
func (m *meter) request() error { return m.update(func() { m.requesting = true }) }

// compacting is told of the call that summarizes a long conversation. Its reply is not in the stream.
func (m *meter) compacting() error {
	return m.update(func() { m.count.presume(m.next(0), true) })
}

func (m *meter) replyBegins(model string, reported usage) error {
	return m.update(func() {
		m.count.begin(model, reported, m.results)
		m.results, m.begun = 0, time.Now()
		m.goesOn, m.gated, m.requesting = false, false, false
	})
}

func (m *meter) streamed(bytes int) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.count.open != nil {
		m.count.open.streamedBytes += bytes
	}
}

// toolNamed is told of a call as soon as its name streams, which is before the program can make it.
func (m *meter) toolNamed(name string) error { return m.update(func() { m.expect(name) }) }

// toolCalled is told of a call once it is whole.
func (m *meter) toolCalled(name string) error {
	return m.update(func() {
		if m.expect(name); strings.HasPrefix(name, toolPrefix) {
			m.asked, m.gated = m.asked+1, true
		}
	})
}

func (m *meter) expect(toolName string) {
	m.goesOn = m.goesOn || toolName != outputTool
	m.unseen = m.unseen || callsModelsUnseen(toolName) && slices.ContainsFunc(m.task.BuiltIn, callsModelsUnseen)
}

// replyEnds reports whether the server counted the reply.
func (m *meter) replyEnds(final usage, cutOff bool) (counted bool, err error) {
	err = m.update(func() {
		if counted = m.count.end(final); m.goesOn || cutOff { // The program asks the model to go on after a cut.
			m.check(m.gated)
		}
	})
	return counted, err
}

// replyStops follows replyEnds, unless the reply broke off.
func (m *meter) replyStops(abandoned *abandoned) error {
	return m.update(func() {
		m.count.lose()
		switch {
		case abandoned != nil && abandoned.From == 0: // The program retries after a pause, or at once without streaming.
			m.check(true)
			m.requesting = true
		case abandoned != nil || m.goesOn:
			m.check(m.gated)
		}
	})
}

// retrying is told that the program will send a call again, after a pause.
func (m *meter) retrying() error {
	return m.update(func() {
		m.count.lose()
		m.requesting = false
		m.check(true)
	})
}

// returned is told that the program has given the model a result, of this many tokens if it did not pass the bridge.
func (m *meter) returned(tokens int, failed bool) error {
	return m.update(func() {
		m.goesOn = m.goesOn || failed // A typed answer that is refused is asked for again.
		if m.results += tokens; m.count.open == nil && m.goesOn {
			m.check(m.gated)
		}
	})
}

// admit reports whether a Go tool's result may go to the program. If not, the program has been stopped.
//
// The call may arrive before its reply has ended or been read. So if the result fits only should that reply be
// short, admit waits to see.
func (m *meter) admit(ctx context.Context, text string, files []tool.File) bool {
	tokens := resultTokens(text)
	for _, f := range files {
		shown := provider.Message{Role: provider.RoleUser, Parts: []provider.Part{{File: new(provider.File(f))}}}
		tokens += provider.EstimateTokens(&provider.Request{Messages: []provider.Message{shown}})
	}
	ctx, cancel := context.WithTimeout(ctx, maxEventWait)
	defer cancel()
	m.mu.Lock()
	m.served++
	for turn := m.served; m.allowed.cost > 0 && m.stopped == nil && ctx.Err() == nil; {
		read := m.asked >= turn || m.unseen // A sub-agent's calls are not read.
		if read && (m.count.open == nil || m.fits(m.nextCost(tokens))) {
			break
		}
		changed := m.changed
		m.mu.Unlock()
		select {
		case <-changed:
		case <-ctx.Done():
		}
		m.mu.Lock()
	}
	m.mu.Unlock()

	admitted := false
	err := m.update(func() {
		if m.results += tokens; m.count.open == nil { // Or the end of the reply will decide.
			m.check(true)
		}
		admitted = m.stopped == nil
	})
	if err != nil { // The run has stopped.
		m.stop()
	}
	return admitted && err == nil
}

// next is the most that one more call can use, with further tokens of results.
func (m *meter) next(further int) metrics.Usage {
	next := m.count.next(m.results + further)
	if time.Since(m.begun) > cacheLife {
		next.CacheRead, next.CacheWrite = 0, next.Prompt()
	}
	return next
}

func (m *meter) nextCost(further int) metrics.USD { return m.count.cost(m.next(further)) }

// fits reports whether the request can go on, if that may cost more.
func (m *meter) fits(more metrics.USD) bool {
	if m.allowed.output == 0 { // With no budget, the meter only makes up for what the program does not count.
		return m.allowed.cost == 0 || !m.count.unreported.Usage.Estimated || m.count.spent() < m.allowed.cost
	}
	return m.count.spent()+more <= m.allowed.cost
}

// check stops the program unless another call fits. Unless something holds that call back, it gets out before the
// program stops. So where the program's own limit is of no use, the call after it must fit too.
func (m *meter) check(heldBack bool) {
	more := m.nextCost(0)
	if !heldBack && m.count.unreported.Usage.Estimated {
		more += m.nextCost(m.allowed.output)
	}
	if m.stopped != nil || m.fits(more) {
		return
	}
	m.stopped = fmt.Errorf("%w: %s was stopped at %v of its %v, since going on could cost %v more",
		runs.ErrBudget, Name, m.count.spent(), m.allowed.cost, more)
	m.stop()
}

// atRisk is the most that the request costs if the program ends now: the calls that were seen, and those that
// may have begun since.
func (m *meter) atRisk() metrics.USD {
	spent, unread := m.count.spent(), metrics.USD(0)
	switch {
	case m.unseen:
		return max(spent, m.allowed.cost)
	case m.stopped != nil && !m.requesting:
		return spent
	case m.count.open == nil:
		unread = m.nextCost(0)
	}
	if slices.ContainsFunc(m.task.BuiltIn, callsModelsUnseen) { // One may start before its name has been journaled.
		unread += m.nextCost(0)
	}
	return max(spent, min(spent+unread, m.allowed.cost))
}

func (m *meter) whyStopped() error {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.stopped
}

// reading is what the meter knows once the program has ended.
type reading struct {
	seen, unreported runs.Spend
	atRisk           metrics.USD
}

// finish ends the count. Call it once.
func (m *meter) finish() reading {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.stopped != nil && m.requesting { // It was stopped too late.
		m.count.presume(m.next(0), false)
		m.requesting = false
	}
	risk := m.atRisk()
	m.count.lose()
	return reading{m.count.ended, m.count.unreported, risk}
}
