package runstest_test

import (
	"testing"

	"github.com/tenon-go/tenon/runs"
	"github.com/tenon-go/tenon/runs/runstest"
)

func ExampleTestStore() {
	// In a test file, this is func TestMyStore(t *testing.T).
	_ = func(t *testing.T) {
		runstest.TestStore(t, func(t *testing.T) runs.Store { return runs.NewFileStore(t.TempDir()) })
	}
	// Output:
}
