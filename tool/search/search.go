// Package search ranks the code of a workspace against a question. It needs no model.
//
//	index := search.New(ws, search.Options{})
//	found, err := index.Search(ctx, search.Query{Phrasings: []string{"where are retries scheduled?"}})
//
// Files are cut into windows of lines, which are scored with BM25 on their words and their path.
// Identifiers count both whole and in parts, so "retry" finds retryAfter and MAX_RETRY.
package search

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/tenon-go/tenon/tool/workspace"
)

// The bounds of a search.
const (
	DefaultLimit       = 10
	DefaultMaxFileSize = 1 << 20
	MaxPhrasings       = 5
)

// Options configures an [Index]. The zero value works.
type Options struct {
	// MaxFileSize leaves out larger files, which are seldom written by hand. Zero means
	// DefaultMaxFileSize.
	MaxFileSize int64
}

// Query is one search.
type Query struct {
	// Phrasings are one to MaxPhrasings ways to ask the same thing. Their ranks are fused.
	Phrasings []string
	// Path keeps the search to one directory or file.
	Path string
	// Limit is the most hits to return; DefaultLimit when zero.
	Limit int
}

// Hit is a range of lines, counted from 1 and with both ends included.
type Hit struct {
	Path  string `json:"path"`
	Start int    `json:"start"`
	End   int    `json:"end"`
	// Score is higher for a better hit. It compares only with those of the same search.
	Score float64 `json:"score"`
	// Text is the lines, joined by LF.
	Text string `json:"text,omitempty"`
}

// Result is what a search found, and what it did not look at.
type Result struct {
	// Hits come best first and do not overlap.
	Hits    []Hit
	Skipped workspace.Skipped
}

// An Index searches one workspace. It is safe for concurrent use.
type Index struct {
	workspace   *workspace.Workspace
	maxFileSize int64
	// turn is a lock that a cancelled search need not wait for.
	turn  chan struct{}
	files map[string]*file
}

type file struct {
	entry workspace.Entry
	// settled is false if the file was so new that a second write could have kept its time stamp.
	settled bool
	chunks  []chunk
	err     error
}

// New returns an index. It reads nothing until the first search.
func New(ws *workspace.Workspace, opts Options) *Index {
	if opts.MaxFileSize == 0 {
		opts.MaxFileSize = DefaultMaxFileSize
	}
	return &Index{workspace: ws, maxFileSize: opts.MaxFileSize, turn: make(chan struct{}, 1), files: map[string]*file{}}
}

// Search ranks the files as they are now: it first reads those whose size or time has changed.
// The same files and query give the same result.
func (x *Index) Search(ctx context.Context, q Query) (Result, error) {
	switch {
	case strings.TrimSpace(strings.Join(q.Phrasings, "")) == "":
		return Result{}, errors.New("search: the query is empty")
	case len(q.Phrasings) > MaxPhrasings:
		return Result{}, fmt.Errorf("search: %d phrasings, and the limit is %d", len(q.Phrasings), MaxPhrasings)
	case q.Limit < 0:
		return Result{}, errors.New("search: the limit must not be negative")
	case q.Limit == 0:
		q.Limit = DefaultLimit
	}
	chunks, skipped, err := x.refresh(ctx, q.Path)
	if err != nil {
		return Result{}, err
	}
	hits := rank(chunks, q.Phrasings)
	return Result{Hits: hits[:min(q.Limit, len(hits))], Skipped: skipped}, nil
}

// refresh brings the files under a path up to date and returns their chunks.
func (x *Index) refresh(ctx context.Context, under string) ([]*chunk, workspace.Skipped, error) {
	select {
	case x.turn <- struct{}{}:
		defer func() { <-x.turn }()
	case <-ctx.Done():
		return nil, workspace.Skipped{}, ctx.Err()
	}
	var files []*file
	skipped, err := x.workspace.Walk(ctx, workspace.WalkOptions{Path: under}, func(entry workspace.Entry) error {
		if entry.Kind == workspace.File {
			files = append(files, x.load(entry))
		}
		return nil
	})
	if err != nil {
		return nil, skipped, err
	}
	if under == "" {
		clear(x.files) // Forget those that are gone.
	}
	var chunks []*chunk
	for _, f := range files {
		x.files[f.entry.Path] = f
		skipped.Count(f.err)
		for i := range f.chunks {
			chunks = append(chunks, &f.chunks[i])
		}
	}
	return chunks, skipped, nil
}

func (x *Index) load(entry workspace.Entry) *file {
	const coarsestClock = 2 * time.Second
	known := x.files[entry.Path]
	if known != nil && known.settled && known.entry.Size == entry.Size && known.entry.ModTime.Equal(entry.ModTime) {
		return known
	}
	if entry.Size > x.maxFileSize {
		return &file{entry: entry, err: workspace.ErrTooLarge}
	}
	settled := time.Since(entry.ModTime) > coarsestClock
	text, err := entry.ReadText()
	return &file{entry: entry, chunks: split(text), err: err, settled: settled && (err == nil || errors.Is(err, workspace.ErrBinary))}
}
