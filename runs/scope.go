package runs

import (
	"context"
	"crypto/rand"
	"fmt"
	"net/url"
	"strconv"
	"sync"
	"sync/atomic"

	"github.com/tenon-go/tenon/metrics"
	"github.com/tenon-go/tenon/runs/internal/runkey"
)

// scope is a place where calls are counted: a run, a call, a section, or a goroutine's share of one.
type scope struct {
	ctx    scopeContext
	parent *scope
	// run is nil outside a run.
	run *run
	// position is empty outside a run, and for the run itself.
	position string
	name     string
	// count is 0 for the run and for a goroutine's scope. first is the count of the first attempt.
	count, first int
	// call is set if this is the scope of a call.
	call *callState
	// sawCancellation is set once a call or a section inside has ended under a cancelled context.
	sawCancellation atomic.Bool

	mu       sync.Mutex
	counters []counter
	tally    tally
	rare     *rareState
	// These spare the usual scope two allocations.
	counterSpace [2]counter
	toolSpace    [1]toolCount
}

// rareState is what few scopes need.
type rareState struct {
	keyed map[string]*scope
	// index finds a counter where there are many.
	index map[string]int
	// lastFailure is that of the latest call inside, if nothing has begun since.
	lastFailure *callError
	// key and files serve in place of a run's.
	key   string
	files *fileSet
}

type counter struct {
	name         string
	count, first int32
	active       bool
}

// scopeContext carries a scope without the allocation of context.WithValue.
type scopeContext struct {
	context.Context
	scope *scope
}

type scopeKey struct{}

func (c *scopeContext) Value(key any) any {
	switch key.(type) {
	case scopeKey:
		return c.scope
	case runkey.Key:
		if c.scope.run != nil {
			return c.scope.run
		}
	}
	return c.Context.Value(key)
}

func scopeOf(ctx context.Context) *scope {
	s, _ := ctx.Value(scopeKey{}).(*scope)
	return s
}

func runOf(ctx context.Context) *run {
	if s := scopeOf(ctx); s != nil {
		return s.run
	}
	return nil
}

func (s *scope) init(ctx context.Context, parent *scope, name string) {
	s.ctx, s.parent, s.name = scopeContext{ctx, s}, parent, name
	s.counters, s.tally.tools = s.counterSpace[:0], s.toolSpace[:0]
	if parent != nil {
		s.run = parent.run
	}
}

// more returns the rare state. The caller holds s.mu.
func (s *scope) more() *rareState {
	if s.rare == nil {
		s.rare = &rareState{}
	}
	return s.rare
}

const maxUnindexedCounters = 16

// counter returns the counter of name. The caller holds s.mu.
func (s *scope) counter(name string) *counter {
	for i := range min(len(s.counters), maxUnindexedCounters) {
		if s.counters[i].name == name {
			return &s.counters[i]
		}
	}
	if len(s.counters) >= maxUnindexedCounters {
		rare := s.more()
		if i, ok := rare.index[name]; ok {
			return &s.counters[i]
		}
		if rare.index == nil {
			rare.index = map[string]int{}
		}
		rare.index[name] = len(s.counters)
	}
	s.counters = append(s.counters, counter{name: name})
	return &s.counters[len(s.counters)-1]
}

// enter makes s the next scope of that name inside the scope of ctx.
func (s *scope) enter(ctx context.Context, name string, retry bool) error {
	parent := scopeOf(ctx)
	s.init(ctx, parent, name)
	s.count, s.first = 1, 1
	if name == "" {
		return fmt.Errorf("%w: a call needs a name", ErrInvalid)
	}
	if parent == nil {
		return nil
	}
	parent.mu.Lock()
	c := parent.counter(name)
	overlaps := c.active && s.run != nil
	if !overlaps {
		c.count++
		c.active = true
		if !retry || c.first == 0 {
			c.first = c.count
		}
		s.count, s.first = int(c.count), int(c.first)
	}
	parent.mu.Unlock()
	if overlaps {
		return s.run.stop(fmt.Errorf("%w: %s; give each goroutine a runs.Scope", ErrOverlap, parent.inner(escape(name))))
	}
	if s.run != nil {
		s.position = parent.numbered(name, s.count)
	}
	return nil
}

// leave hands the scope's totals to the one around it.
func (s *scope) leave() {
	if s.parent == nil {
		return
	}
	s.noteCancellation()
	s.parent.mu.Lock()
	s.parent.counter(s.name).active = false
	s.parent.mu.Unlock()
	owner := s.parent.owner()
	s.mu.Lock()
	owner.mu.Lock()
	owner.tally.add(&s.tally)
	owner.mu.Unlock()
	s.mu.Unlock()
}

// owner returns the nearest scope that has an end, which a goroutine's has not.
func (s *scope) owner() *scope {
	for s.count == 0 && s.parent != nil {
		s = s.parent
	}
	return s
}

// caller returns the nearest call, or else the outermost scope.
func (s *scope) caller() *scope {
	for s.call == nil && s.parent != nil {
		s = s.parent
	}
	return s
}

func (s *scope) root() *scope {
	for s.parent != nil {
		s = s.parent
	}
	return s
}

func (s *scope) inner(segment string) string {
	if s.position == "" {
		return segment
	}
	return s.position + "/" + segment
}

func (s *scope) numbered(name string, count int) string {
	return s.inner(escape(name) + "/" + strconv.Itoa(count))
}

func (s *scope) keyed(key string) string { return s.inner("@" + escape(key)) }

func escape(name string) string { return url.QueryEscape(name) }

// Scope returns the context for one of several goroutines, so that its calls have the same positions
// however the goroutines are scheduled. The key must be the same on a resume, and differ from those
// of the other goroutines: an index or a file name will do.
func Scope(ctx context.Context, key string) context.Context {
	parent := scopeOf(ctx)
	if parent == nil {
		return ctx
	}
	parent.mu.Lock()
	defer parent.mu.Unlock()
	rare := parent.more()
	if s := rare.keyed[key]; s != nil {
		return &scopeContext{ctx, s}
	}
	s := &scope{}
	s.init(ctx, parent, key)
	if s.run != nil {
		s.position = parent.keyed(key)
	}
	if rare.keyed == nil {
		rare.keyed = map[string]*scope{}
	}
	rare.keyed[key] = s
	return &s.ctx
}

// A Section groups calls under a name and totals them. Unlike a call it has no record of its own, so
// a resume always goes through it again. An agent's run and each of its turns is one.
type Section struct{ scope scope }

// Enter opens the next section of that name. Call [Section.Leave] when its calls have returned.
func Enter(ctx context.Context, name string) (context.Context, *Section, error) {
	section := &Section{}
	if err := section.scope.enter(ctx, name, false); err != nil {
		return ctx, nil, err
	}
	return &section.scope.ctx, section, nil
}

// Summary totals the calls in the section that have returned, those from the journal too.
// It has no Duration.
func (s *Section) Summary() metrics.Summary {
	s.scope.mu.Lock()
	defer s.scope.mu.Unlock()
	return s.scope.tally.summary()
}

// Leave closes the section. Call it once.
func (s *Section) Leave() { s.scope.leave() }

// ID returns the id of the run that ctx belongs to, or "" outside a run.
func ID(ctx context.Context) string {
	if r := runOf(ctx); r != nil {
		return r.id
	}
	return ""
}

// IdempotencyKey returns a key for the call that ctx belongs to, to hand to a service that drops
// repeated requests. It is the same on a resume and on a retry, and differs for any other call, any
// other run, and a step that is rerun on purpose. Outside any call it is new each time.
func IdempotencyKey(ctx context.Context) string {
	s := scopeOf(ctx)
	if s == nil || s.caller().call == nil {
		return hashOf([]byte(rand.Text()))
	}
	s = s.caller()
	path := fmt.Appendf(nil, "%s#%d", s.call.hash, s.call.generation)
	for ; s.parent != nil; s = s.parent {
		path = fmt.Appendf(path, "/%q%d", s.name, s.first)
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.more().key == "" {
		s.rare.key = rand.Text()
	}
	return hashOf(append(path, s.rare.key...))
}
