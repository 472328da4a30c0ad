package provider

import (
	"slices"
	"sync"
	"time"
)

// admission is one attempt's claim on a [Limiter].
type admission struct {
	tenant  string
	tokens  int
	delay   time.Duration
	granted chan struct{}
	// expires is when it leaves the last minute. It is zero until it is granted.
	expires time.Time
}

// admissionQueue is the state of a [Limiter]. It has a timer only while calls wait.
type admissionQueue struct {
	mu sync.Mutex
	// turns lists the tenants that wait, the next to be served first.
	turns   []string
	waiting map[string][]*admission
	// recent are the attempts of the last minute.
	recent   []*admission
	inFlight int
	timer    *time.Timer
}

func (l *Limiter) join(a *admission) {
	l.update(func(q *admissionQueue) {
		if q.waiting == nil {
			q.waiting = map[string][]*admission{}
		}
		if len(q.waiting[a.tenant]) == 0 {
			q.turns = append(q.turns, a.tenant)
		}
		q.waiting[a.tenant] = append(q.waiting[a.tenant], a)
	})
}

// leave ends an attempt that used that many tokens, or withdraws one that still waits.
func (l *Limiter) leave(a *admission, tokens int) {
	l.update(func(q *admissionQueue) {
		if a.expires.IsZero() {
			q.withdraw(a)
			return
		}
		a.tokens = tokens
		q.inFlight--
	})
}

func (q *admissionQueue) withdraw(a *admission) {
	q.waiting[a.tenant] = slices.DeleteFunc(q.waiting[a.tenant], func(other *admission) bool { return other == a })
	if len(q.waiting[a.tenant]) == 0 {
		delete(q.waiting, a.tenant)
		q.turns = slices.DeleteFunc(q.turns, func(tenant string) bool { return tenant == a.tenant })
	}
}

// update makes a change, and then grants what fits. It never passes over an attempt that does not
// fit, or small ones would starve it.
func (l *Limiter) update(change func(*admissionQueue)) {
	q := &l.queue
	q.mu.Lock()
	defer q.mu.Unlock()
	change(q)
	if q.timer != nil {
		q.timer.Stop()
	}
	now := time.Now()
	q.recent = slices.DeleteFunc(q.recent, func(a *admission) bool { return !a.expires.After(now) })
	for len(q.turns) > 0 && (l.Concurrent <= 0 || q.inFlight < l.Concurrent) {
		next := q.waiting[q.turns[0]][0]
		if !l.fitsMinute(next) {
			first := slices.MinFunc(q.recent, func(a, b *admission) int { return a.expires.Compare(b.expires) })
			q.timer = time.AfterFunc(first.expires.Sub(now), func() { l.update(func(*admissionQueue) {}) })
			return
		}
		q.turns = append(q.turns[1:], next.tenant)
		q.withdraw(next)
		q.inFlight++
		next.expires = now.Add(next.delay + time.Minute)
		if l.RequestsPerMinute > 0 || l.TokensPerMinute > 0 {
			q.recent = append(q.recent, next)
		}
		close(next.granted)
	}
}

func (l *Limiter) fitsMinute(next *admission) bool {
	used := 0
	for _, a := range l.queue.recent {
		used += a.tokens
	}
	return (l.RequestsPerMinute <= 0 || len(l.queue.recent) < l.RequestsPerMinute) &&
		(l.TokensPerMinute <= 0 || used == 0 || used+next.tokens <= l.TokensPerMinute)
}
