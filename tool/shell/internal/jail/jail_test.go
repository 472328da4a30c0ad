package jail

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestSeatbeltProfileHasParentsFirstAndNoPathAsText(t *testing.T) {
	top, err := filepath.EvalSymlinks(t.TempDir())
	require.NoError(t, err)
	odd := filepath.Join(top, "a) (allow default")
	require.NoError(t, os.MkdirAll(filepath.Join(odd, "work"), 0o700))
	var plan Plan
	plan.Set(filepath.Join(odd, "work"), Write)
	plan.Set(odd, Hidden)
	plan.Set(top, Read)

	args := seatbeltArgs(&plan)
	assert.Equal(t, []string{"-D", "P0=" + top, "-D", "P1=" + odd, "-D", "P2=" + filepath.Join(odd, "work"), "-p"}, args[1:len(args)-1])
	profile := args[len(args)-1]
	assert.Regexp(t, `(?s)\(deny default\).*allow file-read[^\n]*"P0".*deny file-read[^\n]*"P1".*allow[^\n]*file-write[^\n]*"P2"`, profile)
	assert.NotContains(t, profile, "allow default")
	assert.NotContains(t, profile, `"*:*"`)
	assert.Equal(t, strings.Count(profile, "("), strings.Count(profile, ")"))
}
