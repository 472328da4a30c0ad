package runscmd

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tenon-go/tenon/internal/testkit/clitest"
	"github.com/tenon-go/tenon/metrics"
	"github.com/tenon-go/tenon/runs"
)

func deploy(ctx context.Context, how string) (string, error) {
	switch how {
	case "done":
		return "all \x1b[31mwell", nil
	case "failed":
		return "", errors.New("broke")
	}
	approval := runs.Approve(ctx, runs.Question{Name: "ship", Text: "Ship it?"})
	replicas, err := runs.Await[int](ctx, runs.Question{Name: "replicas", Text: "How many?"})
	return fmt.Sprint("shipped ", replicas), errors.Join(approval, err)
}

func execute(t *testing.T, user *clitest.User, id string) (string, error) {
	return runs.Execute(t.Context(), user.Runs(), runs.Options{Name: "deploy", ID: id}, id, deploy)
}

// withRuns has one run of each status, named after it.
func withRuns(t *testing.T) *clitest.User {
	user := clitest.New(t)
	for _, id := range []string{"done", "failed", "paused"} {
		_, err := execute(t, user, id)
		require.Equal(t, id == "done", err == nil)
	}
	return user
}

func listed(user *clitest.User, args ...string) (ids []string) {
	var states []runs.State
	user.Run(Program(), append([]string{"list", "--json"}, args...)...).Exits(0).Decode(&states)
	for _, state := range states {
		ids = append(ids, state.ID)
	}
	return ids
}

func TestList(t *testing.T) {
	user := withRuns(t)
	user.Write(map[string]string{"tenon.toml": "[agents]\nruns_dir = \"other\"\n"})
	assert.ElementsMatch(t, []string{"done", "failed", "paused"}, listed(user))
	assert.Equal(t, []string{"paused"}, listed(user, "--status", "Paused"))
	assert.Empty(t, listed(user, "--name", "audit"))
	assert.Regexp(t, `(?m)^failed +deploy +failed `, user.Run(Program(), "list").Exits(0).Stdout)
	assert.Equal(t, "[]\n", user.Run(Program(), "--runs", "other", "--json", "list").Exits(0).Stdout)
	user.Run(Program(), "list", "--status", "finished").Exits(2)
}

func TestOutcomesAreShownAndFiltered(t *testing.T) {
	user := withRuns(t)
	opts := runs.Options{Name: "deploy", ID: "red", Outcome: func(any) runs.Outcome { return runs.OutcomeFailed }}
	_, err := runs.Execute(t.Context(), user.Runs(), opts, "done", deploy)
	require.NoError(t, err)
	require.NoError(t, runs.Create(t.Context(), user.Runs(), runs.Options{Name: "deploy", ID: "later"}, "done"))

	assert.Equal(t, []string{"red"}, listed(user, "--outcome", "Failed"))
	assert.Equal(t, []string{"done"}, listed(user, "--outcome", "passed,not_checked", "--status", "done"))
	user.Run(Program(), "list", "--outcome", "done").Exits(2)
	assert.Regexp(t, `(?s)later +deploy +queued +- .*red +deploy +done +failed `, user.Run(Program(), "list").Exits(0).Stdout)
	assert.Regexp(t, `Outcome +failed\n`, user.Run(Program(), "show", "red").Exits(0).Stdout)
	assert.Contains(t, user.Run(Program(), "show", "red", "--json").Exits(0).Stdout, `"outcome": "failed"`)
	assert.NotContains(t, user.Run(Program(), "show", "later", "--json").Exits(0).Stdout, `"outcome"`)
}

func TestShow(t *testing.T) {
	user := withRuns(t)
	assert.Contains(t, user.Run(Program(), "show", "done").Exits(0).Stdout, `all \u001b[31mwell`)
	assert.Regexp(t, `(?s)Ship it\?.*How many\?.*suspend`, user.Run(Program(), "show", "paused", "--journal").Exits(0).Stdout)
	var run runs.Run
	user.Run(Program(), "show", "failed", "--json").Exits(0).Decode(&run)
	assert.Equal(t, "broke", run.Error)
	assert.Empty(t, run.Records)
	user.Run(Program(), "show", "absent").Exits(2)
	user.Run(Program(), "show", "../runs").Exits(2)
}

func TestAnswersReachTheResumedRun(t *testing.T) {
	user := withRuns(t)
	assert.Contains(t, user.Run(Program(), "approve", "paused").Exits(2).Stderr, "How many?")
	for _, args := range [][]string{{"paused", "replicas"}, {"paused", "replicas", "--value", "many"}, {"paused", "nope"}, {"done"}} {
		user.Run(Program(), append([]string{"approve"}, args...)...).Exits(2)
	}
	assert.Contains(t, user.Run(Program(), "approve", "paused", "replicas", "--value", "3").Exits(0).Stdout, "1 more waiting")
	assert.Contains(t, user.Run(Program(), "approve", "paused").Exits(0).Stdout, "--resume=paused")
	assert.Contains(t, user.Run(Program(), "approve", "paused", "ship").Exits(0).Stdout, "0 more waiting")
	user.Run(Program(), "deny", "paused").Exits(2)

	out, err := execute(t, user, "paused")
	require.NoError(t, err)
	assert.Equal(t, "shipped 3", out)
}

func TestDeny(t *testing.T) {
	for _, args := range [][]string{{"deny", "paused", "ship"}, {"approve", "paused", "--all", "--deny"}} {
		user := withRuns(t)
		user.Run(Program(), append(args, "--reason", "too late")...).Exits(0)
		_, err := execute(t, user, "paused")
		assert.ErrorIs(t, err, runs.ErrDenied)
		assert.ErrorContains(t, err, "too late")
	}
}

func TestPruneTakesOnlyFinishedRunsUnlessTold(t *testing.T) {
	user := withRuns(t)
	user.Run(Program(), "prune", "--status=").Exits(2)
	user.Run(Program(), "prune", "--older-than", "-1h").Exits(2)
	assert.JSONEq(t, `{"deleted": []}`, user.Run(Program(), "prune", "--older-than", "1d", "--json").Exits(0).Stdout)
	assert.Equal(t, "would delete done\n", user.Run(Program(), "prune", "--dry-run").Exits(0).Stdout)
	assert.Len(t, listed(user), 3)
	assert.Equal(t, "deleted done\n", user.Run(Program(), "prune").Exits(0).Stdout)
	user.Run(Program(), "prune", "--status", "failed,interrupted").Exits(0)
	assert.Equal(t, []string{"paused"}, listed(user))
}

func TestParseAge(t *testing.T) {
	age, err := parseAge("1.5d")
	require.NoError(t, err)
	assert.Equal(t, 36*time.Hour, age)
	for _, bad := range []string{"", "30", "d", "1h1d", "999999d"} {
		_, err := parseAge(bad)
		assert.Error(t, err, bad)
	}
}

func TestDeleteGoesOnPastARunThatItCannotDelete(t *testing.T) {
	user := withRuns(t)
	lease, err := user.Runs().Store.Acquire(t.Context(), "paused")
	require.NoError(t, err)
	defer func() { assert.NoError(t, lease.Release(t.Context())) }()
	assert.Equal(t, "deleted failed\n", user.Run(Program(), "delete", "paused", "failed").Exits(1).Stdout)
	user.Run(Program(), "delete", "absent").Exits(2)
	assert.ElementsMatch(t, []string{"done", "paused"}, listed(user))
}

func TestListByTenantLabelAndAgeInPagesAndErase(t *testing.T) {
	user := withRuns(t)
	for _, id := range []string{"a", "b", "c"} {
		opts := runs.Options{Name: "deploy", ID: id, Labels: map[string]string{"pr": id + ",=1"}}
		_, err := runs.Execute(metrics.WithTenant(t.Context(), "acme"), user.Runs(), opts, "done", deploy)
		require.NoError(t, err)
	}
	assert.Equal(t, []string{"b"}, listed(user, "--label", "pr=b,=1", "--newer-than", "1h"))
	assert.Empty(t, listed(user, "--older-than", "1h"))
	assert.Equal(t, []string{"c", "b"}, listed(user, "--tenant", "acme", "--limit", "2"))
	assert.Contains(t, user.Run(Program(), "list", "--limit=2").Exits(0).Stderr, "--after=b")
	assert.Equal(t, []string{"a"}, listed(user, "--tenant", "acme", "--limit", "2", "--after", "b"))
	assert.Regexp(t, `Tenant +acme\nLabels +pr=a,=1\n`, user.Run(Program(), "show", "a").Exits(0).Stdout)
	for _, bad := range []string{"--label=pr", "--tenant=", "--limit=-1", "--after=absent"} {
		user.Run(Program(), "list", bad).Exits(2)
	}

	lease, err := user.Runs().Store.Acquire(t.Context(), "b")
	require.NoError(t, err)
	out := user.Run(Program(), "erase", "acme").Exits(1)
	assert.Equal(t, "deleted c\ndeleted a\n", out.Stdout)
	assert.Contains(t, out.Stderr, "b: the run is owned")
	require.NoError(t, lease.Release(t.Context()))
	assert.Equal(t, "deleted b\n", user.Run(Program(), "prune", "--tenant=acme").Exits(0).Stdout)
	assert.Len(t, listed(user), 3)
}

func TestRepair(t *testing.T) {
	user, path := withRuns(t), filepath.Join(runs.DefaultDir, "done", "journal.jsonl")
	assert.Contains(t, user.Run(Program(), "repair", "done").Exits(0).Stdout, "no damage")
	user.Write(map[string]string{path: strings.Replace(user.Read(path), "well", "fell", 1)})
	assert.Contains(t, user.Run(Program(), "show", "done").Stderr, "runs repair")
	assert.Contains(t, user.Run(Program(), "repair", "done").Exits(0).Stdout, "journal.damaged-")
	out, err := execute(t, user, "done")
	require.NoError(t, err)
	assert.Contains(t, out, "well")
	user.Run(Program(), "repair", "absent").Exits(2)
}
