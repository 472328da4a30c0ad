package search

import (
	"context"
	"runtime"

	"golang.org/x/sync/errgroup"

	"github.com/tenon-go/tenon/tool/workspace"
)

// borrow gives the entries of a scratch copy or a clone their places in the index of the directory that it
// was made from. A copy's files have times of their own, so each is read and known by its content, which is
// several times as fast as indexing it. Nothing of the copy is written to the cache.
func (x *Index) borrow(ctx context.Context, entries []workspace.Entry, places []place, under string) {
	if x.lenderDir == "" {
		return
	}
	wanted := map[string]int{}
	for i, at := range places {
		if at.segment == nil {
			wanted[entries[i].Path] = i
		}
	}
	if 2*len(wanted) <= len(entries) { // These are the copy's own edits.
		return
	}
	segments := x.lenderSegments(ctx, under)
	var readers errgroup.Group
	readers.SetLimit(min(runtime.GOMAXPROCS(0), maxBuilders))
	for _, s := range segments {
		readers.Go(func() error {
			var reader workspace.Reader
			defer reader.Close()
			for f := range s.files {
				record := &s.files[f]
				record.stamp = stamp{}
				if i, ok := wanted[record.path]; ok && record.status == indexed && ctx.Err() == nil {
					record.adopt(&reader, entries[i])
				}
			}
			return nil
		})
	}
	_ = readers.Wait()
	x.segments = append(x.segments, segments...)
	copy(places, x.locate(entries, under))
}

// adopt makes the record that of the entry, if their texts are the same.
func (r *fileRecord) adopt(reader *workspace.Reader, entry workspace.Entry) {
	now := trustedStamp(entry)
	if text, err := reader.Content(entry); err == nil && fingerprint(text) == r.content {
		r.stamp = now
	}
}

// lenderSegments returns segments that no other index holds. The original of a scratch copy is at hand, so
// its index is first brought up to date, and the next copy gains by it.
func (x *Index) lenderSegments(ctx context.Context, under string) []*segment {
	if original := x.workspace.Original(); original != nil && !original.Cloned() {
		lender := New(original, Options{CacheDir: x.lenderDir, MaxFileBytes: x.maxFileBytes, MaxMemory: x.maxMemory})
		if lender.cache.dir == "" {
			return nil
		}
		_, _ = lender.refresh(ctx, under) // What the original lacks, the copy indexes itself.
		return lender.segments
	}
	lender := Index{cache: workspaceCache(x.lenderDir, x.workspace), maxMemory: x.maxMemory}
	lender.loadSegments()
	return lender.segments
}
