// Package evaltest fails a Go test when an agent has become worse.
//
//	report, err := evaluation.Run(t.Context(), subject)
//	require.NoError(t, err)
//	evaltest.NoRegression(t, report, evaltest.Baseline{File: "testdata/baseline.json", Update: *update})
package evaltest

import (
	"cmp"
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/tenon-go/tenon/agent/eval"
)

// defaultMaxDrop is the fall that fails a test even if it could be chance.
const defaultMaxDrop = 0.1

// Baseline is a saved report, and how far a new one may fall below it.
type Baseline struct {
	File string
	// MaxDrop bounds the fall of the mean score and of the pass rate, since a small suite can prove no
	// difference at all. It defaults to 0.1; with 1, only a proven fall fails.
	MaxDrop float64
	// Update saves the new report as the baseline instead. Bind it to a flag of your test.
	Update bool
}

// NoRegression fails t if report is worse than the baseline beyond chance, or by more than MaxDrop. It
// also fails if report is incomplete, if there is no baseline, or if cases were added, removed or edited.
func NoRegression(t testing.TB, report *eval.Report, baseline Baseline) {
	t.Helper()
	if report == nil || !report.Complete {
		t.Errorf("the evaluation did not finish")
		return
	}
	if baseline.Update {
		if err := save(baseline.File, report); err != nil {
			t.Errorf("saving the baseline: %v", err)
		}
		return
	}
	before, err := eval.ReadReport(baseline.File)
	if err != nil {
		t.Errorf("%v; set Update to save a baseline", err)
		return
	}
	comparison, err := eval.Compare(before, report)
	drop := max(before.Mean-report.Mean, before.PassRate-report.PassRate)
	const rounding = 1e-9
	switch {
	case err != nil:
		t.Errorf("%v", err)
	case len(comparison.Unpaired) > 0:
		t.Errorf("these cases differ from those of %s: %s; set Update to save a new baseline", baseline.File, strings.Join(comparison.Unpaired, ", "))
	case comparison.Verdict == eval.Worse || drop > cmp.Or(baseline.MaxDrop, defaultMaxDrop)+rounding:
		t.Errorf("a regression from %s, with a pass rate of %.2f that was %.2f:\n%s", baseline.File, report.PassRate, before.PassRate, comparison.Markdown())
	default:
		t.Log(comparison)
	}
}

func save(path string, report *eval.Report) error {
	data, err := json.MarshalIndent(report, "", "  ")
	if err != nil {
		return err
	}
	if err := os.MkdirAll(filepath.Dir(path), 0o777); err != nil {
		return err
	}
	return os.WriteFile(path, append(data, '\n'), 0o666)
}
