package compattest

import (
	"flag"
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tenon-go/tenon/internal/testkit/testenv"
)

const (
	module = "github.com/tenon-go/tenon"
	root   = "../../.."
)

var update = flag.Bool("update", false, "record what is new")

// compareWithRecord fails the test if a recorded line is not among the features, or a promised one is not recorded.
func compareWithRecord(t *testing.T, record string, features, promised []string) {
	text, err := os.ReadFile(record)
	require.NoError(t, err)
	recorded := lines(string(text))
	if lost := without(recorded, features); len(lost) > 0 {
		t.Fatalf("incompatible change: these lines of %s no longer hold:\n%s", record, strings.Join(lost, "\n"))
	}
	added := without(promised, recorded)
	if *update {
		all := slices.Compact(slices.Sorted(slices.Values(append(added, recorded...))))
		require.NoError(t, os.WriteFile(record, []byte(strings.Join(all, "\n")+"\n"), 0o600))
		return
	}
	assert.Empty(t, added, "record these with -update; they can then never be taken back")
}

func lines(text string) []string {
	return strings.FieldsFunc(text, func(r rune) bool { return r == '\n' || r == '\r' })
}

func without(all, others []string) []string {
	others = slices.Sorted(slices.Values(others))
	return slices.DeleteFunc(slices.Clone(all), func(line string) bool {
		_, found := slices.BinarySearch(others, line)
		return found
	})
}

func goCommand(t *testing.T, args ...string) string {
	command := exec.CommandContext(t.Context(), testenv.Program(t, "go"), args...)
	var stderr strings.Builder
	command.Dir, command.Stderr = root, &stderr
	out, err := command.Output()
	require.NoError(t, err, stderr.String())
	return string(out)
}
