package search

import (
	"cmp"
	"context"
	"errors"
	"runtime"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/tenon-go/tenon/tool/workspace"
)

const (
	// segmentSize is how much source goes into a segment. Past maxSmallSegments of those under a quarter
	// of it, which edits leave, their files are indexed again together.
	segmentSize      = 4 << 20
	maxSmallSegments = 8
	maxBuilders      = 8
)

// A place is where a file is indexed.
type place struct {
	segment *segment
	*fileRecord
}

// refresh brings the index of the files under a path up to date, and returns them.
func (x *Index) refresh(ctx context.Context, under string) (*view, error) {
	if err := x.turn.take(ctx); err != nil {
		return nil, err
	}
	defer x.turn.give()
	var loading sync.WaitGroup
	loading.Go(x.loadSegments)
	entries, skipped, err := x.list(ctx, under)
	loading.Wait()
	if err != nil {
		return nil, err
	}
	under, err = x.workspace.Resolve(under)
	if err != nil {
		return nil, err
	}

	places := x.locate(entries, under)
	var stale []int
	for i, at := range places {
		if at.segment == nil {
			stale = append(stale, i)
		}
	}
	if len(stale) > 0 {
		if err := x.build(ctx, entries, stale, places); err != nil {
			return nil, err
		}
		x.cache.sweep()
	}
	return newView(entries, places, skipped, under == "."), nil
}

func (x *Index) list(ctx context.Context, under string) ([]workspace.Entry, workspace.Skipped, error) {
	var entries []workspace.Entry
	tooLarge := 0
	skipped, err := x.workspace.Walk(ctx, workspace.WalkOptions{Path: under}, func(entry workspace.Entry) error {
		switch {
		case entry.Kind != workspace.File:
		case entry.Size > x.maxFileSize:
			tooLarge++
		default:
			entries = append(entries, entry)
		}
		return nil
	})
	skipped.TooLarge += tooLarge
	return entries, skipped, err
}

// loadSegments adds those that an earlier or another process has written.
func (x *Index) loadSegments() {
	for _, name := range x.cache.list(segmentExt) {
		if slices.ContainsFunc(x.segments, func(s *segment) bool { return s.name == name }) {
			continue
		}
		if s := decodeSegment(name, x.cache.read(name)); s != nil {
			x.segments = append(x.segments, s)
		} else {
			x.cache.remove(name)
		}
	}
	// Where segments overlap, every process prefers the same one, and so drops the same others.
	slices.SortFunc(x.segments, func(a, b *segment) int {
		return cmp.Or(cmp.Compare(len(b.files), len(a.files)), strings.Compare(a.name, b.name))
	})
}

// locate finds the entries that are indexed as they are now. It drops the segments that are mostly out
// of date, that hold a file which is now hidden, or that are small and many.
func (x *Index) locate(entries []workspace.Entry, under string) []place {
	byPath := make(map[string]int, len(entries))
	for i, entry := range entries {
		byPath[entry.Path] = i
	}
	small := 0
	for _, s := range x.segments {
		if s.isSmall() {
			small++
		}
	}
	places := make([]place, len(entries))
	x.segments = slices.DeleteFunc(x.segments, func(s *segment) bool {
		var taken []int
		elsewhere, hidden := 0, false
		for f := range s.files {
			record := &s.files[f]
			switch i, listed := byPath[record.path]; {
			case listed && places[i].segment == nil && record.stamp == stampOf(entries[i]):
				places[i], taken = place{s, record}, append(taken, i)
			case listed:
			case under != "." && !strings.HasPrefix(record.path+"/", under+"/"):
				elsewhere++
			case !hidden:
				_, err := x.workspace.Resolve(record.path)
				hidden = errors.Is(err, workspace.ErrHidden)
			}
		}
		crowded := small > maxSmallSegments && s.isSmall()
		if !hidden && !crowded && 2*(len(taken)+elsewhere) >= len(s.files) {
			return false
		}
		for _, i := range taken {
			places[i] = place{}
		}
		x.cache.remove(s.name)
		return true
	})
	return places
}

func (s *segment) isSmall() bool {
	size := int64(0)
	for i := range s.files {
		size += s.files[i].stamp.size
	}
	return size < segmentSize/4
}

// build indexes the stale entries in parallel, and fills in their places. What it finishes is kept even
// if it is cancelled.
func (x *Index) build(ctx context.Context, entries []workspace.Entry, stale []int, places []place) error {
	var batches [][]int
	size := int64(segmentSize)
	for _, i := range stale {
		if size >= segmentSize {
			batches, size = append(batches, nil), 0
		}
		batches[len(batches)-1] = append(batches[len(batches)-1], i)
		size += entries[i].Size
	}
	built, failures := make([]*segment, len(batches)), make([]error, len(batches))
	var next atomic.Int64
	var builders sync.WaitGroup
	for range min(runtime.GOMAXPROCS(0), maxBuilders, len(batches)) {
		builders.Go(func() {
			b := newBuilder()
			for n := int(next.Add(1)) - 1; n < len(batches); n = int(next.Add(1)) - 1 {
				for _, i := range batches[n] {
					if ctx.Err() != nil {
						return
					}
					b.addFile(entries[i])
				}
				built[n] = b.finish()
				if x.cache.dir != "" {
					failures[n] = x.cache.write(built[n].name, built[n].encode())
				}
			}
		})
	}
	builders.Wait()
	for n, s := range built {
		if s == nil {
			continue
		}
		x.segments = append(x.segments, s)
		for f, i := range batches[n] {
			places[i] = place{s, &s.files[f]}
		}
	}
	warnOfCache(ctx, cmp.Or(failures...))
	return ctx.Err()
}
