package crashtest

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tenon-go/tenon/runs"
)

const (
	dirVariable   = "TENON_CRASH_DIR"
	pointVariable = "TENON_CRASH_AT"
	kills         = 200
)

func TestMain(m *testing.M) {
	if dir := os.Getenv(dirVariable); dir != "" {
		point, _ := strconv.ParseInt(os.Getenv(pointVariable), 10, 64)
		_, err := (&job{dir: dir, killAt: point}).run(context.Background())
		fmt.Println("not killed:", err)
		return
	}
	m.Run()
}

// crash is what stood when a process had died.
type crash struct {
	finished []string
	calls    int
}

// killAt runs the job in a process of its own, and reports whether that came as far as the point.
func killAt(t *testing.T, j *job, point int) (crash, bool) {
	child := exec.CommandContext(t.Context(), os.Args[0])
	child.Env = append(os.Environ(), dirVariable+"="+j.dir, pointVariable+"="+strconv.Itoa(point))
	output, err := child.CombinedOutput()
	if err == nil {
		require.Contains(t, string(output), "not killed: <nil>")
		return crash{}, false
	}
	require.Empty(t, string(output), "it must die of the kill")
	left := crash{calls: len(j.lines("calls"))}
	run, err := j.manager().Load(t.Context(), runID)
	if !errors.Is(err, runs.ErrNotFound) {
		require.NoError(t, err)
		for _, record := range run.Records {
			if record.Type == runs.RecordEnd {
				left.finished = append(left.finished, record.Position)
			}
		}
	}
	return left, true
}

func TestAKilledWorkflowResumesWithoutRepeatingFinishedCalls(t *testing.T) {
	whole := &job{dir: t.TempDir()}
	want, err := whole.run(t.Context())
	require.NoError(t, err)
	require.Equal(t, "May[receipt-ann/3 receipt-bob/3 receipt-cy/3 receipt-di/3]receipt-tenant/5", want)
	require.Len(t, whole.lines("mails"), 5)
	points := int(whole.points.Load())
	require.GreaterOrEqual(t, points, kills)

	random := rand.New(rand.NewPCG(1, 2))
	order := random.Perm(points)
	for trial := range kills {
		first, second := 1+order[trial], 1+random.IntN(points/2)
		t.Run(fmt.Sprintf("%d at point %d", trial, first), func(t *testing.T) {
			t.Parallel()
			j := &job{dir: t.TempDir()}
			left, killed := killAt(t, j, first)
			require.True(t, killed)
			crashes := []crash{left}
			if trial%8 == 0 { // The resume is killed too.
				if left, killed := killAt(t, j, second); killed {
					crashes = append(crashes, left)
				}
			}

			got, err := j.run(t.Context())
			require.NoError(t, err)
			assert.Equal(t, want, got)
			for _, left := range crashes {
				for _, position := range j.lines("calls")[left.calls:] {
					assert.NotContains(t, left.finished, position, "a finished call was made again")
				}
			}
			for _, name := range whole.lines("mails") {
				charges, err := filepath.Glob(filepath.Join(j.dir, "charge-"+name+"-*"))
				require.NoError(t, err)
				assert.Len(t, charges, 1, "%s must be charged under one key", name)
			}
			mails := slices.Sorted(slices.Values(j.lines("mails")))
			assert.Equal(t, slices.Compact(slices.Clone(mails)), mails, "a mail was sent twice")
			assert.GreaterOrEqual(t, len(mails)+unknownOutcomes(t, j), 5, "a mail was dropped silently")
		})
	}
}

func unknownOutcomes(t *testing.T, j *job) (count int) {
	run, err := j.manager().Load(t.Context(), runID)
	require.NoError(t, err)
	for _, record := range run.Records {
		if record.Error != nil && errors.Is(record.Error, runs.ErrOutcomeUnknown) {
			count++
		}
	}
	return count
}
