package postgres

import (
	"context"
	"sync"
	"time"

	"github.com/jackc/pgx/v5"
)

// renewals is how often a lease is renewed within its lifetime.
const renewals = 4

// renewer keeps all the leases of a store alive, with one goroutine and one statement.
type renewer struct {
	mu     sync.Mutex
	leases map[*lease]struct{}
	// idle ends the goroutine. It is nil while there is none.
	idle chan struct{}
}

func (s *Store) keep(l *lease) {
	r := &s.renewer
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.idle == nil {
		r.leases, r.idle = map[*lease]struct{}{}, make(chan struct{})
		go s.renewUntil(r.idle)
	}
	r.leases[l] = struct{}{}
}

func (s *Store) drop(l *lease) {
	r := &s.renewer
	r.mu.Lock()
	defer r.mu.Unlock()
	if delete(r.leases, l); len(r.leases) == 0 {
		close(r.idle)
		r.idle = nil
	}
}

func (s *Store) renewUntil(idle <-chan struct{}) {
	ticker := time.NewTicker(s.ttl / renewals)
	defer ticker.Stop()
	for {
		select {
		case <-idle:
			return
		case <-ticker.C:
			s.renew()
		}
	}
}

// renew reports nothing: an owner whose lease runs out learns of it at its next write.
func (s *Store) renew() {
	var keys []int64
	var tokens []string
	s.renewer.mu.Lock()
	for l := range s.renewer.leases {
		keys, tokens = append(keys, l.key), append(tokens, l.token)
	}
	s.renewer.mu.Unlock()
	ctx, cancel := context.WithTimeout(context.Background(), s.ttl/2) // In time for a try on another connection.
	defer cancel()
	_, _ = query(ctx, s, pgx.RowTo[bool], `
		UPDATE {schema}.runs r SET renewed = clock_timestamp() FROM unnest($1::bigint[], $2::text[]) AS held (key, owner)
		WHERE r.key = held.key AND r.owner = held.owner AND {schema}.owned(r)`, keys, tokens)
}
