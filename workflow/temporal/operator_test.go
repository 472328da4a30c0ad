package temporal_test

import (
	"context"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	commonpb "go.temporal.io/api/common/v1"
	enumspb "go.temporal.io/api/enums/v1"
	"go.temporal.io/api/workflowservice/v1"
	"go.temporal.io/sdk/client"

	"github.com/tenon-go/tenon/runs"
	"github.com/tenon-go/tenon/workflow/temporal"
)

func pausedByAnOperator(t *testing.T, f fleet) {
	ctx, working := bounded(t), make(chan struct{})
	f.Drain = time.Millisecond
	var attempts atomic.Int32
	job, _ := serve(t, f, func(ctx context.Context, _ int) (int32, error) {
		if attempts.Add(1) == 1 {
			close(working)
			<-ctx.Done()
		}
		return attempts.Load(), ctx.Err()
	})
	id := must(job.Start(ctx, temporal.Options{}, 0))(t)
	<-working
	service, execution := f.Client.WorkflowService(), &commonpb.WorkflowExecution{WorkflowId: "tenon:" + id}
	must(service.PauseActivity(ctx, &workflowservice.PauseActivityRequest{
		Namespace: client.DefaultNamespace, Execution: execution, Activity: &workflowservice.PauseActivityRequest_Type{Type: "tenon.job"},
	}))(t)
	eventually(t, "the attempt to end", func() bool {
		pending := must(f.Client.DescribeWorkflow(ctx, execution.WorkflowId, ""))(t).RawResponse.PendingActivities
		return attempts.Load() > 1 || len(pending) == 1 && pending[0].State == enumspb.PENDING_ACTIVITY_STATE_PAUSED
	})
	assert.EqualValues(t, 1, attempts.Load())
	must(service.UnpauseActivity(ctx, &workflowservice.UnpauseActivityRequest{
		Namespace: client.DefaultNamespace, Execution: execution, Activity: &workflowservice.UnpauseActivityRequest_Type{Type: "tenon.job"},
	}))(t)
	assert.EqualValues(t, 2, must(job.Await(ctx, id))(t))
}

// pausedWorkflows stands in for a server that lets operators pause workflows, which is off by default.
type pausedWorkflows struct{ client.Client }

func (pausedWorkflows) DescribeWorkflow(context.Context, string, string) (*client.WorkflowExecutionDescription, error) {
	described := new(client.WorkflowExecutionDescription)
	described.Status = enumspb.WORKFLOW_EXECUTION_STATUS_PAUSED
	return described, nil
}

func (pausedWorkflows) CancelWorkflow(context.Context, string, string) error { return nil }

func TestAPausedWorkflowHasNotEnded(t *testing.T) {
	cluster := &temporal.Cluster{Client: pausedWorkflows{}, Runs: &runs.Manager{Store: &runs.MemoryStore{}}}
	assert.NoError(t, cluster.Cancel(t.Context(), "a"))
}
