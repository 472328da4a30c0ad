package search

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/tenon-go/tenon/tool/workspace"
)

// AwaitSettled returns once an index would trust the times of every file.
func AwaitSettled(t *testing.T, ws *workspace.Workspace) {
	_, err := ws.Walk(t.Context(), workspace.WalkOptions{}, func(entry workspace.Entry) error {
		for entry.Kind == workspace.File && !settled(entry) {
			time.Sleep(10 * time.Millisecond)
		}
		return nil
	})
	require.NoError(t, err)
}

// SegmentNames returns those of the segments in use, which are the names of their files in a cache.
func (x *Index) SegmentNames() (names []string) {
	for _, s := range x.segments {
		names = append(names, s.name)
	}
	return names
}
