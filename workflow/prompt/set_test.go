package prompt_test

import (
	"io/fs"
	"testing"
	"testing/fstest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tenon-go/tenon/runs"
	"github.com/tenon-go/tenon/workflow/prompt"
)

func TestASetIsReadHoweverItsFilesWereSaved(t *testing.T) {
	files := fstest.MapFS{
		"own/plan.md": {Data: []byte("One.\nTwo.\n")}, "own/Review.MD": {Data: []byte("\uFEFFOne.\r\nTwo.\r\n\r\n")},
		"own/notes.txt": {}, "own/old.md/plan.md": {},
	}
	set, err := prompt.ReadSet(files, "own")
	require.NoError(t, err)
	assert.Equal(t, prompt.Set{"plan": "One.\nTwo.", "review": "One.\nTwo."}, set)
	_, err = prompt.ReadSet(files, "missing")
	assert.ErrorIs(t, err, fs.ErrNotExist)
}

func TestWithReplacesOnlyWhatASetHas(t *testing.T) {
	stock := prompt.Set{"plan": "Plan.", "review": "Review."}
	merged, err := stock.With(prompt.Set{"plan": "Mine.\r\n"})
	require.NoError(t, err)
	assert.Equal(t, prompt.Set{"plan": "Mine.", "review": "Review."}, merged)
	assert.Equal(t, "Plan.", stock["plan"])

	for want, own := range map[string]prompt.Set{`no prompt "plans", only plan, review`: {"plans": "x"}, `"plan" is empty`: {"plan": " \n"}} {
		_, err := stock.With(own)
		assert.ErrorIs(t, err, runs.ErrInvalid)
		assert.ErrorContains(t, err, want)
	}
}
