package temporal

import (
	"context"
	"log/slog"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"go.temporal.io/sdk/activity"
	"go.temporal.io/sdk/log"
	sdk "go.temporal.io/sdk/temporal"
	"go.temporal.io/sdk/testsuite"
	"go.temporal.io/sdk/workflow"
)

func TestACancellationInTheLastRoundIsNotLost(t *testing.T) {
	var suite testsuite.WorkflowTestSuite
	suite.SetLogger(log.NewStructuredLogger(slog.New(slog.DiscardHandler)))
	env, o := suite.NewTestWorkflowEnvironment(), order{ID: "a", Policy: new(Cluster).policy()}
	env.RegisterWorkflowWithOptions(scheduleRun, workflow.RegisterOptions{Name: "job"})
	env.RegisterActivityWithOptions(func(context.Context, order) (outcome, error) { return paused, nil }, activity.RegisterOptions{Name: "job"})
	env.RegisterDelayedCallback(func() {
		env.SignalWorkflowSkippingWorkflowTask(answeredSignal, nil)
		env.CancelWorkflow()
	}, maxRounds*o.Policy.Recheck-time.Minute)
	env.ExecuteWorkflow("job", o)
	assert.True(t, sdk.IsCanceledError(env.GetWorkflowError()), env.GetWorkflowError())
}
