package main

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"go.uber.org/zap"

	"github.com/tenon-go/tenon"
	"github.com/tenon-go/tenon/agent/explain"
	"github.com/tenon-go/tenon/agent/thread"
	"github.com/tenon-go/tenon/metrics"
	"github.com/tenon-go/tenon/provider"
	"github.com/tenon-go/tenon/runs"
	"github.com/tenon-go/tenon/tool/shell"
	"github.com/tenon-go/tenon/tool/workspace"
)

const (
	runName          = "explain"
	maxRunsPerTenant = 8
	maxModelCalls    = 16
	runTimeout       = 30 * time.Minute
)

var (
	errDraining = errors.New("the service is stopping")
	errTooMany  = fmt.Errorf("a tenant may have %d runs at once", maxRunsPerTenant)
)

type request struct {
	Repository string `json:"repository"`
	Question   string `json:"question"`
}

type service struct {
	explainer *explain.Explainer
	// approveTools has the tools of a thread's assistant that wait for a person.
	approveTools []string
	executor     shell.Executor
	logger       *zap.Logger
	tenants      []*tenant
	// Runs outlive the requests that start them, and end with this context.
	ctx       context.Context
	interrupt context.CancelFunc
	working   sync.WaitGroup

	mu       sync.Mutex
	draining bool
}

func newService(cfg *tenon.Config, tenants []*tenant) *service {
	limiter := &provider.Limiter{Concurrent: maxModelCalls}
	s := &service{explainer: &explain.Explainer{Provider: limiter.Wrap(cfg.Provider)}, executor: cfg.Executor, logger: cfg.Logger, tenants: tenants}
	s.approveTools = cfg.Settings.Middleware.ApproveTools
	s.ctx, s.interrupt = context.WithCancel(context.Background())
	return s
}

// restore charges each tenant for all its runs, and only then resumes those that were cut short.
func (s *service) restore(ctx context.Context) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, t := range s.tenants {
		states, err := t.manager.List(ctx)
		if err != nil {
			return err
		}
		for _, state := range states {
			if err := t.manager.Charge(ctx, state.ID, t.ledger); err != nil {
				return fmt.Errorf("the spend of %s is not known: %w", t.name, err)
			}
		}
		for _, state := range states {
			if state.Name == thread.RunName && unfinished(state.Status) {
				s.resumeThread(t, state.ID)
			} else if state.Name == runName && unfinished(state.Status) {
				s.launch(t, state.ID)
			}
		}
	}
	return nil
}

func unfinished(status runs.Status) bool {
	return status == runs.Queued || status == runs.Interrupted || status == runs.Diverged
}

// start sets the run to work if it is new or its status is due, and it is not at work already. create,
// if set, saves a new run, and checks that one which exists is the same.
func (s *service) start(ctx context.Context, t *tenant, id string, due func(runs.Status) bool, create func() error) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.draining {
		return errDraining
	}
	run, err := t.manager.Load(ctx, id)
	isNew := create != nil && errors.Is(err, runs.ErrNotFound)
	if err != nil && !isNew {
		return err
	}
	wanted := t.active[id] == nil && (isNew || due(run.Status))
	if wanted && len(t.active) >= maxRunsPerTenant {
		return errTooMany
	}
	if create != nil {
		if err := create(); err != nil {
			return err
		}
	}
	if wanted {
		s.launch(t, id)
	}
	return nil
}

func (s *service) launch(t *tenant, id string) {
	j := newJob()
	t.active[id] = j
	s.working.Go(func() {
		ctx := metrics.WithObserver(metrics.WithTenant(s.ctx, t.name), j)
		opts := runs.Options{Name: runName, ID: id, Budget: runs.Budget{Parent: t.ledger}}
		_, err := runs.Resume(ctx, t.manager, opts, func(ctx context.Context, req request) (*explain.Answer, error) {
			// Ending this context, and not the run's own, makes the run failed, so no restart resumes it.
			ctx, cancel := context.WithTimeout(ctx, runTimeout)
			defer cancel()
			defer context.AfterFunc(j.cancelled, cancel)()
			return s.answer(ctx, t, req)
		})
		if errors.Is(err, runs.ErrStore) || errors.Is(err, runs.ErrBusy) { // The journal tells of any other.
			s.logger.Error("the run could not be recorded", zap.String("tenant", t.name), zap.String("run_id", id), zap.Error(err))
		}
		s.mu.Lock()
		defer s.mu.Unlock()
		delete(t.active, id)
		close(j.done)
	})
}

func (s *service) answer(ctx context.Context, t *tenant, req request) (*explain.Answer, error) {
	source := t.Repositories[req.Repository]
	if source == "" {
		return nil, fmt.Errorf("%w: repository %q is no longer the tenant's", runs.ErrInvalid, req.Repository)
	}
	ws, err := workspace.OpenOrClone(ctx, source, workspace.Options{Executor: s.executor})
	if err != nil {
		return nil, err
	}
	defer ws.Close()
	if ctx, err = ws.Join(ctx); err != nil {
		return nil, err
	}
	return s.explainer.Open(ws).Ask(ctx, req.Question)
}

// job returns nil for a run that is not at work.
func (s *service) job(t *tenant, id string) *job {
	s.mu.Lock()
	defer s.mu.Unlock()
	return t.active[id]
}

// drain starts no more runs, gives those at work some time, and interrupts the rest.
func (s *service) drain(grace time.Duration) {
	s.mu.Lock()
	s.draining = true
	s.mu.Unlock()
	defer time.AfterFunc(grace, s.interrupt).Stop()
	s.working.Wait()
}
