package crashtest

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"time"

	"github.com/tenon-go/tenon/agent"
	"github.com/tenon-go/tenon/metrics"
	"github.com/tenon-go/tenon/provider"
	"github.com/tenon-go/tenon/provider/providertest"
	"github.com/tenon-go/tenon/runs"
	"github.com/tenon-go/tenon/tool"
	"github.com/tenon-go/tenon/workflow"
	"github.com/tenon-go/tenon/workflow/prompt"
)

const runID = "billing"

// job bills customers. All that it does to the world shows as files under dir.
type job struct {
	dir string
	// killAt is the point at which the process is killed, or 0.
	killAt int64
	points atomic.Int64
}

// point is a moment at which the process can die: around each record, model call and side effect.
func (j *job) point() {
	if j.points.Add(1) == j.killAt {
		self, _ := os.FindProcess(os.Getpid())
		_ = self.Kill()
		time.Sleep(time.Minute)
	}
}

func (j *job) log(name, line string) error {
	file, err := os.OpenFile(filepath.Join(j.dir, name), os.O_APPEND|os.O_CREATE|os.O_WRONLY, 0o600)
	if err != nil {
		return err
	}
	_, err = file.WriteString(line + "\n")
	return errors.Join(err, file.Close())
}

func (j *job) lines(name string) []string {
	data, _ := os.ReadFile(filepath.Join(j.dir, name))
	return strings.Fields(string(data))
}

// called logs the position of the call that ctx belongs to.
func (j *job) called(ctx context.Context) (err error) {
	j.point()
	logPosition := func(_ context.Context, e metrics.Event) { err = j.log("calls", e.Position) }
	runs.Emit(metrics.WithObserver(ctx, metrics.ObserverFunc(logPosition)), metrics.Event{Kind: metrics.Progress})
	return err
}

type customer struct {
	Name string `json:"name"`
}

// charge is a service that drops a request whose key it has seen.
func (j *job) charge(ctx context.Context, to customer) (string, error) {
	defer j.point()
	if err := j.called(ctx); err != nil {
		return "", err
	}
	err := os.Mkdir(filepath.Join(j.dir, "charge-"+to.Name+"-"+runs.IdempotencyKey(ctx)), 0o700)
	if errors.Is(err, fs.ErrExist) {
		err = nil
	}
	return "receipt-" + to.Name, err
}

func (j *job) mail(ctx context.Context, to customer) (string, error) {
	defer j.point()
	return "sent", errors.Join(j.called(ctx), j.log("mails", to.Name))
}

// clerk charges and mails the customer that the conversation began with, and answers with the receipt.
func (j *job) clerk() agent.Agent {
	model := providertest.Always(func(ctx context.Context, req *provider.Request) (*provider.Response, error) {
		defer j.point()
		if err := j.called(ctx); err != nil {
			return nil, err
		}
		if len(req.Messages) > 1 {
			return providertest.Say(fmt.Sprintf("%s/%d", req.Messages[2].Results()[0].Text, len(req.Messages)))(ctx, req)
		}
		args := fmt.Sprintf(`{"name":%q}`, req.Messages[0].Text())
		return providertest.Calls(provider.ToolCall{Name: "charge", Arguments: args}, provider.ToolCall{Name: "mail", Arguments: args})(ctx, req)
	})
	return &agent.Loop{Prompt: "Bill the customer.", Provider: model, Tools: []tool.Tool{
		tool.New(tool.Spec{Name: "charge", Idempotent: true}, j.charge),
		tool.New(tool.Spec{Name: "mail"}, j.mail),
	}}
}

func (j *job) define(in workflow.Node[string]) workflow.Node[string] {
	const month = workflow.Variable[string]("month")
	list := workflow.Then(in, "list", func(ctx context.Context, names string) ([]string, error) {
		return strings.Fields(names), errors.Join(j.called(ctx), month.Set(ctx, "May"))
	})
	billed := prompt.Each[string](list, "bill", prompt.Step{Agent: j.clerk()})
	rent := prompt.Then[string](in, "rent", prompt.Step{Agent: j.clerk(), Template: "tenant"})
	again := prompt.Then[string](rent, "confirm", prompt.Step{Agent: j.clerk(), Template: "Confirm {{ input }}.", Continue: "rent"})
	return workflow.Join2(billed, again, "total", func(ctx context.Context, receipts []string, rent string) (string, error) {
		name, _, err := month.Get(ctx)
		return fmt.Sprint(name, receipts, rent), errors.Join(err, j.called(ctx))
	})
}

func (j *job) manager() *runs.Manager {
	return &runs.Manager{Store: mortalStore{runs.NewFileStore(filepath.Join(j.dir, "runs")), j}}
}

func (j *job) run(ctx context.Context) (string, error) {
	flow, err := workflow.Define("billing", j.define)
	if err != nil {
		return "", err
	}
	return flow.Execute(ctx, j.manager(), runs.Options{ID: runID}, "ann bob cy di")
}

type mortalStore struct {
	runs.Store
	job *job
}

func (s mortalStore) Acquire(ctx context.Context, id string) (runs.Lease, error) {
	lease, err := s.Store.Acquire(ctx, id)
	return mortalLease{lease, s.job}, err
}

type mortalLease struct {
	runs.Lease
	job *job
}

// Append does not wait for the disk: a process that dies loses nothing that the kernel has taken.
func (l mortalLease) Append(ctx context.Context, record []byte, _ bool) error {
	l.job.point()
	defer l.job.point()
	return l.Lease.Append(ctx, record, false)
}
