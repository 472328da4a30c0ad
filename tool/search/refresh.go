package search

import (
	"cmp"
	"context"
	"errors"
	"fmt"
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
	// listedFileSize is about what a search takes for each file, besides the segments.
	listedFileSize = 400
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
	x.borrow(ctx, entries, places, under)
	room := x.maxMemory - int64(len(entries))*listedFileSize
	for { // Twice at most: a new segment holds only files that are needed.
		if err := x.build(ctx, entries, places, room); err != nil {
			return nil, err
		}
		if x.memory() <= room {
			return newView(entries, places, skipped, under == "."), nil
		}
		if !x.makeRoom(places) {
			return nil, x.tooLarge()
		}
	}
}

func (x *Index) memory() (size int64) {
	for _, s := range x.segments {
		size += s.memory()
	}
	return size
}

// makeRoom drops the segments that hold a file which this search does not need, and reports whether there
// were any. Their other files lose their places.
func (x *Index) makeRoom(places []place) bool {
	used := map[*segment]int{}
	for _, at := range places {
		used[at.segment]++
	}
	wasteful := func(s *segment) bool { return s != nil && used[s] < len(s.files) }
	for i, at := range places {
		if wasteful(at.segment) {
			places[i] = place{}
		}
	}
	before := len(x.segments)
	x.segments = slices.DeleteFunc(x.segments, func(s *segment) bool {
		if wasteful(s) {
			x.cache.remove(s.name)
		}
		return wasteful(s)
	})
	return len(x.segments) < before
}

func (x *Index) tooLarge() error {
	return fmt.Errorf("search: %w: the index would pass its limit of %d bytes of memory; search one directory, or raise MaxMemory",
		workspace.ErrTooLarge, x.maxMemory)
}

func (x *Index) list(ctx context.Context, under string) ([]workspace.Entry, workspace.Skipped, error) {
	var entries []workspace.Entry
	tooLarge := 0
	skipped, err := x.workspace.Walk(ctx, workspace.WalkOptions{Path: under}, func(entry workspace.Entry) error {
		switch {
		case entry.Kind != workspace.File:
		case entry.Size > x.maxFileBytes:
			tooLarge++
		case int64(len(entries)+1)*listedFileSize > x.maxMemory:
			return x.tooLarge()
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
	held := x.memory()
	for _, name := range x.cache.list(segmentExt) {
		if held > x.maxMemory { // The writer had a higher limit.
			break
		}
		if slices.ContainsFunc(x.segments, func(s *segment) bool { return s.name == name }) {
			continue
		}
		if s := decodeSegment(name, x.cache.read(name)); s != nil {
			x.segments, held = append(x.segments, s), held+s.memory()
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

// build indexes the entries that have no place, in parallel, and fills in their places. It stops once the
// segments take more than room. What it finishes is kept even if it is cancelled.
func (x *Index) build(ctx context.Context, entries []workspace.Entry, places []place, room int64) error {
	var batches [][]int
	size := int64(segmentSize)
	for i, at := range places {
		if at.segment != nil {
			continue
		}
		if size >= segmentSize {
			batches, size = append(batches, nil), 0
		}
		batches[len(batches)-1] = append(batches[len(batches)-1], i)
		size += entries[i].Size
	}
	if len(batches) == 0 {
		return nil
	}
	built, failures := make([]*segment, len(batches)), make([]error, len(batches))
	var next, held atomic.Int64
	held.Store(x.memory())
	var builders sync.WaitGroup
	for range min(runtime.GOMAXPROCS(0), maxBuilders, len(batches)) {
		builders.Go(func() {
			b := &builder{}
			defer b.reader.Close()
			for n := int(next.Add(1)) - 1; n < len(batches) && held.Load() <= room; n = int(next.Add(1)) - 1 {
				for _, i := range batches[n] {
					if ctx.Err() != nil {
						return
					}
					b.addFile(entries[i])
				}
				built[n] = b.finish()
				held.Add(built[n].memory())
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
	x.cache.sweep()
	return ctx.Err()
}
