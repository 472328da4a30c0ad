// Package search ranks the code of a workspace, or any documents, against a question. It needs no model.
//
//	index := search.New(ws, search.Options{CacheDir: dir})
//	found, err := index.Search(ctx, search.Query{Phrasings: []string{"where are retries scheduled?"}})
//
// Files are cut into chunks that follow their definitions. Identifiers count whole and in parts, and
// words by their stems, so "retries" finds retryAfter and MAX_RETRY. A file is scored on all its
// text, its best chunk, the names that it defines and its path. Tests, prose, data, and generated and
// vendored code count for less unless the question asks for them. A long query is read as a bug report:
// its title, prose, code, stack frames, paths and error messages each count in their own way.
//
// Each search first indexes the files that have changed, so an edit shows at once. With
// [Options.CacheDir] the index outlives the process, and with an [Embedder] the ranking by words is
// fused with one by vectors.
//
// A [Collection] ranks documents that are not files, and [Fuse] merges rankings from anywhere.
package search

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path/filepath"

	"github.com/tenon-go/tenon/tool/workspace"
)

const (
	// DefaultLimit is how many results a search returns, unless the query says otherwise.
	DefaultLimit = 10
	// MaxPhrasings is the most phrasings that a query may have.
	MaxPhrasings = 5

	defaultMaxFileBytes = 1 << 20
	defaultMaxMemory    = 512 << 20
	defaultMaxEmbedded  = 20_000
	maxPhrasingBytes    = 64 << 10
)

// Options configures an [Index]. The zero value works, and writes nothing unless the workspace has a CacheDir.
type Options struct {
	// MaxFileBytes leaves out larger files, which are seldom written by hand. Zero means 1 MiB.
	MaxFileBytes int64
	// MaxMemory is the most bytes that the index and its list of files may take, without vectors. A search
	// that needs more fails with workspace.ErrTooLarge, and one with a narrower Query.Path may still work.
	// Zero means 512 MiB.
	MaxMemory int64
	// CacheDir, if set, keeps the index between processes, any number of which may share it. Each
	// workspace gets a private directory there, which is removed after 30 days without use. It holds
	// paths, hashes of words and vectors, and nothing of hidden files. What is damaged is built again.
	// A cache that cannot be written is reported with runs.Emit, and fails nothing.
	//
	// It defaults to the workspace's CacheDir, and is not used if it lies in the workspace. A scratch copy or a
	// clone gets no directory: it takes what is the same from the index of the directory that it was made from.
	CacheDir string
	// NoCache keeps the index in memory only, whatever the workspace says.
	NoCache bool

	// Embedder, if set, adds a ranking by vectors. It is sent the text of every chunk, once. It is not
	// asked about a query of one word that the files have.
	Embedder Embedder
	// Model names the Embedder's model. Vectors are kept in CacheDir only if it is set.
	Model string
	// MaxEmbedded is the most chunks that a search with an Embedder may cover; more are an error,
	// before any is sent. Zero means 20,000.
	MaxEmbedded int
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

// Check returns the error that a search would for the phrasings or the limit.
func (q Query) Check() error {
	_, _, err := checkQuery(q.Phrasings, q.Limit)
	return err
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
	workspace    *workspace.Workspace
	maxFileBytes int64
	maxMemory    int64
	maxEmbedded  int
	cache        cache
	// lenderDir is the CacheDir of a scratch copy or a clone: see borrow.
	lenderDir string
	vectors   *vectorStore

	// turn guards segments.
	turn     turn
	segments []*segment
}

// New returns an index. It reads no file until the first search.
func New(ws *workspace.Workspace, opts Options) *Index {
	x := &Index{
		workspace: ws, turn: newTurn(), maxMemory: cmp.Or(opts.MaxMemory, defaultMaxMemory),
		maxFileBytes: cmp.Or(opts.MaxFileBytes, defaultMaxFileBytes), maxEmbedded: cmp.Or(opts.MaxEmbedded, defaultMaxEmbedded),
	}
	switch dir := cmp.Or(opts.CacheDir, ws.CacheDir()); {
	case dir == "" || opts.NoCache || within(dir, ws.Dir()):
	case ws.Cloned() || ws.Original() != nil:
		x.lenderDir = dir
	default:
		x.cache = workspaceCache(dir, ws)
	}
	if opts.Embedder != nil {
		x.vectors = newVectorStore(opts.Embedder, opts.Model, x.cache)
	}
	return x
}

func workspaceCache(dir string, ws *workspace.Workspace) cache {
	return openCache(dir, "workspace "+ws.Source())
}

// within reports whether dir, which need not exist, is or would be under root, which has no links in it.
func within(dir, root string) bool {
	dir, err := filepath.Abs(dir)
	for ; err == nil && dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		if resolved, err := filepath.EvalSymlinks(dir); err == nil {
			below, err := filepath.Rel(root, resolved)
			return err == nil && filepath.IsLocal(below)
		}
	}
	return false
}

// Workspace returns the workspace that the index searches.
func (x *Index) Workspace() *workspace.Workspace { return x.workspace }

// Search ranks the files as they are now: it first reads those whose size or times have changed.
// The same files and query give the same result, whatever is cached.
func (x *Index) Search(ctx context.Context, q Query) (Result, error) {
	phrasings, limit, err := checkQuery(q.Phrasings, q.Limit)
	if err != nil {
		return Result{}, err
	}
	if x.maxFileBytes < 0 || x.maxMemory < 0 || x.maxEmbedded < 0 {
		return Result{}, errors.New("search: MaxFileBytes, MaxMemory and MaxEmbedded must not be negative")
	}
	files, err := x.refresh(ctx, q.Path)
	if err != nil {
		return Result{}, err
	}
	rankings, err := x.rank(ctx, files, phrasings, max(limit, fusionDepth))
	if err != nil {
		return Result{}, err
	}
	result, texts := Result{Skipped: files.skipped}, reader{view: files}
	for _, chunk := range files.fuse(rankings, limit) {
		if err := ctx.Err(); err != nil {
			return Result{}, err
		}
		if hit, ok := texts.hit(chunk.ID); ok {
			hit.Score = chunk.Score
			result.Hits = append(result.Hits, hit)
		}
	}
	return result, nil
}

func (x *Index) rank(ctx context.Context, files *view, phrasings []string, depth int) ([][]Ranked[int], error) {
	if chunks := len(files.fileOf); x.vectors != nil && chunks > x.maxEmbedded {
		return nil, fmt.Errorf("search: %d chunks to embed, and the limit is %d; search a part, or without an embedder", chunks, x.maxEmbedded)
	}
	var rankings [][]Ranked[int]
	for _, phrasing := range phrasings {
		var ranking []Ranked[int]
		var weights []float64
		alone := false
		if isReport(phrasing) {
			weights = files.reportWeights(phrasing)
			ranking = files.rankReport(parseReport(phrasing), weights, depth)
		} else {
			q := parseQuestion(phrasing)
			weights, alone = files.weights(q), q.alone
			ranking = files.rank(q, weights, depth)
		}
		// Vectors only blur the search for one word that the files have.
		if x.vectors != nil && len(files.files) > 0 && (!alone || len(ranking) == 0) {
			similarities, err := x.vectors.compare(ctx, phrasing, files.corpus())
			if err != nil {
				return nil, err
			}
			ranking = files.blend(depth, ranking, files.nearest(weights, similarities, depth))
		}
		rankings = append(rankings, ranking)
	}
	return rankings, ctx.Err()
}
