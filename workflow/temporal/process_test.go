//go:build unix

package temporal_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"

	"go.temporal.io/sdk/worker"

	"github.com/tenon-go/tenon/agent"
	"github.com/tenon-go/tenon/internal/testkit/fleettest"
	"github.com/tenon-go/tenon/metrics"
	"github.com/tenon-go/tenon/provider"
	"github.com/tenon-go/tenon/provider/providertest"
	"github.com/tenon-go/tenon/runs"
	"github.com/tenon-go/tenon/runs/postgres"
	"github.com/tenon-go/tenon/tool"
	"github.com/tenon-go/tenon/tool/workspace"
	"github.com/tenon-go/tenon/workflow"
	"github.com/tenon-go/tenon/workflow/temporal"
)

// siteVariable makes this test binary a worker.
const siteVariable = "TENON_TEST_WORKER"

func TestMain(m *testing.M) {
	if os.Getenv(siteVariable) == "" {
		os.Exit(m.Run())
	}
	var s site
	err := json.Unmarshal([]byte(os.Getenv(siteVariable)), &s)
	if err == nil {
		err = s.work()
	}
	if err != nil {
		log.Fatal(err)
	}
}

func (s site) startWorker(t testing.TB) *exec.Cmd {
	cmd := exec.Command(must(os.Executable())(t))
	cmd.Env = []string{siteVariable + "=" + string(must(json.Marshal(s))(t)), "PATH=" + os.Getenv("PATH"), "TMPDIR=" + s.Dir}
	cmd.Stderr = os.Stderr
	fleettest.Start(t, cmd)
	return cmd
}

func (f fleet) squares() temporal.Job[int, int] {
	return temporal.Job[int, int]{Cluster: f.Cluster, Name: "squares"}
}

func (f fleet) edits() temporal.Job[int, string] {
	return temporal.Job[int, string]{Cluster: f.Cluster, Name: "edits"}
}

func (f fleet) slow() temporal.Job[int, int] {
	return temporal.Job[int, int]{Cluster: f.Cluster, Name: "slow"}
}

func (s site) work() error {
	f, err := s.connect(context.Background())
	for deadline := time.Now().Add(patience); err != nil && time.Now().Before(deadline); f, err = s.connect(context.Background()) {
		time.Sleep(100 * time.Millisecond) // PostgreSQL is restarting.
	}
	if err != nil {
		return err
	}
	flow, err := workflow.Define("squares", func(base workflow.Node[int]) workflow.Node[int] {
		number := workflow.Then(base, "number", func(ctx context.Context, base int) (int, error) {
			own, err := strconv.Atoi(temporal.Repository(ctx))
			return base + own, err
		})
		return workflow.Then(number, "ask", s.sumOfSquares)
	})
	if err != nil {
		return err
	}
	w := f.NewWorker(worker.Options{MaxConcurrentActivityExecutionSize: 8, MaxConcurrentActivityTaskPollers: 1, StickyScheduleToStartTimeout: time.Second})
	f.squares().Register(w, flow.Run)
	f.edits().RegisterOnClone(w, nil, s.editAround)
	f.slow().Register(w, s.slowCall)
	return w.Run(worker.InterruptCh())
}

// witness notes, outside the store, that something really happened in a run.
func (s site) witness(ctx context.Context, what string) {
	file, err := os.OpenFile(filepath.Join(s.Dir, "witness"), os.O_APPEND|os.O_CREATE|os.O_WRONLY, 0o600)
	if err == nil {
		_, err = fmt.Fprintln(file, runs.ID(ctx), what)
	}
	if err = errors.Join(err, file.Close()); err != nil {
		log.Fatal(err)
	}
}

func (s site) witnessed() []string {
	data, _ := os.ReadFile(filepath.Join(s.Dir, "witness"))
	return strings.FieldsFunc(string(data), func(r rune) bool { return r == '\n' })
}

const callsInARun = 5

// sumOfSquares has a scripted model square n and n+1 with a tool, and add the results that it is shown.
func (s site) sumOfSquares(ctx context.Context, n int) (int, error) {
	const latency = 250 * time.Millisecond
	square := tool.New(tool.Spec{Name: "square", Description: "Squares N.", Idempotent: true}, func(ctx context.Context, in struct{ N int }) (string, error) {
		s.witness(ctx, "tool")
		time.Sleep(latency)
		return strconv.Itoa(in.N * in.N), nil
	})
	model := providertest.Always(func(ctx context.Context, req *provider.Request) (*provider.Response, error) {
		s.witness(ctx, "model")
		time.Sleep(latency)
		sum, results := 0, 0
		for _, message := range req.Messages {
			for _, part := range message.Parts {
				if part.Result != nil {
					value, _ := strconv.Atoi(part.Result.Text) // Anything else gives a wrong sum.
					sum, results = sum+value, results+1
				}
			}
		}
		if results < 2 {
			return providertest.Call("square", fmt.Sprintf(`{"N":%d}`, n+results))(ctx, req)
		}
		return providertest.Say(strconv.Itoa(sum))(ctx, req)
	})
	res, err := (&agent.Loop{Prompt: "Use the tool.", Provider: model, Tools: []tool.Tool{square}}).Run(ctx, agent.Request{Prompt: "Add the squares."})
	if err != nil {
		return 0, err
	}
	return strconv.Atoi(res.Text)
}

// editAround edits a file before and after the model's work. The second edit needs the first.
func (s site) editAround(ctx context.Context, ws *workspace.Workspace, n int) (string, error) {
	edit := func(find, replace string) error {
		return errOf(runs.Do(ctx, runs.Call{Name: "edit", Effect: runs.Idempotent}, func(ctx context.Context) (workspace.Diff, error) {
			return ws.Apply(ctx, workspace.Operation{Type: workspace.OpEdit, File: "sum.txt", Find: find, Replace: replace})
		}))
	}
	if err := edit("unknown", "pending"); err != nil {
		return "", err
	}
	sum, err := s.sumOfSquares(ctx, n)
	if err != nil {
		return "", err
	}
	if err := edit("pending", strconv.Itoa(sum)); err != nil {
		return "", err
	}
	content, err := ws.ReadFile("sum.txt")
	return string(content), err
}

// slowCall pays for a call that lasts until the file "go" exists, and returns the process that made it.
func (s site) slowCall(ctx context.Context, _ int) (int, error) {
	pid, err := runs.Do(ctx, runs.Call{Name: "slow", Effect: runs.Idempotent}, func(ctx context.Context) (int, error) {
		reservation, err := runs.Reserve(ctx, runs.Quote{MaxInput: 50, MaxOutput: 50})
		if err != nil {
			return 0, err
		}
		s.witness(ctx, "calling")
		for errOf(os.Stat(filepath.Join(s.Dir, "go"))) != nil {
			time.Sleep(20 * time.Millisecond)
		}
		reservation.Settle(ctx, runs.Spend{Usage: metrics.Usage{Input: 1}})
		return os.Getpid(), runs.WriteFile(ctx, "results/pid", fmt.Append(nil, os.Getpid()))
	})
	if errors.Is(err, postgres.ErrLeaseLost) {
		s.witness(ctx, "fenced")
	}
	return pid, err
}
