package workspace

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"io/fs"
	"path"
	"runtime"
	"sync"

	"github.com/tenon-go/tenon/internal/textfile"
)

const (
	maxReaders = 8
	// A batch keeps the cost of handing over work small, and the batches that wait bound the open directories.
	batchFiles     = 64
	batchDirs      = 8
	waitingBatches = 16
)

// ReadOptions says which files [ReadEach] reads. The zero value is all that a walk finds.
type ReadOptions struct {
	WalkOptions
	// Want, if set, chooses files by their paths. Calls of it do not overlap.
	Want func(path string) bool
}

// ReadEach reads the text files of a walk in parallel, several times as fast as ReadText would.
//
// It calls examine from several goroutines, with bytes that are valid only during the call. They are
// UTF-8 without a byte order mark, but unlike a [Text] they keep CRLF and any invalid bytes. It passes each
// result to deliver on the caller's goroutine, in the order of the walk; deliver may return fs.SkipAll
// to stop. Files that are binary, too large or unreadable are counted with what the walk left out. After
// an early stop the counts are zero, as the walk has run ahead.
func ReadEach[T any](ctx context.Context, w *Workspace, opts ReadOptions, examine func(path string, text []byte) T, deliver func(T) error) (Skipped, error) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	r := &parallelRead[T]{
		workspace: w, examine: examine,
		todo: make(chan *readBatch[T], waitingBatches), inOrder: make(chan *readBatch[T], waitingBatches),
	}
	var skipped, unread Skipped
	var walkErr, err error
	var group sync.WaitGroup
	group.Go(func() { skipped, walkErr = r.list(ctx, opts) })
	for range min(runtime.GOMAXPROCS(0), maxReaders) {
		group.Go(func() { r.work(ctx) })
	}
	for batch := range r.inOrder {
		<-batch.done
		unread.Add(batch.skipped)
		for i := 0; i < len(batch.results) && ctx.Err() == nil; i++ {
			if err = deliver(batch.results[i]); err != nil {
				cancel()
			}
		}
	}
	group.Wait()
	if errors.Is(err, fs.SkipAll) {
		return Skipped{}, nil
	}
	if err = cmp.Or(err, walkErr, ctx.Err()); err != nil {
		return Skipped{}, err
	}
	skipped.Add(unread)
	return skipped, nil
}

type parallelRead[T any] struct {
	workspace     *Workspace
	examine       func(path string, text []byte) T
	todo, inOrder chan *readBatch[T]
}

type readBatch[T any] struct {
	files   []listedFile
	dirs    int
	results []T
	skipped Skipped
	done    chan struct{}
}

// A listedFile holds its directory open. One that was named, and not found by the walk, has none.
type listedFile struct {
	in   *heldDir
	path string
}

func (r *parallelRead[T]) list(ctx context.Context, opts ReadOptions) (Skipped, error) {
	defer close(r.inOrder)
	defer close(r.todo)
	batch := &readBatch[T]{}
	send := func() {
		batch.done = make(chan struct{})
		r.todo <- batch
		r.inOrder <- batch
		batch = &readBatch[T]{files: make([]listedFile, 0, batchFiles)}
	}
	defer send()
	add := func(in *heldDir, name string) error {
		if opts.Want != nil && !opts.Want(name) {
			return nil
		}
		if in != nil {
			in.hold()
		}
		if n := len(batch.files); n == 0 || batch.files[n-1].in != in {
			batch.dirs++
		}
		if batch.files = append(batch.files, listedFile{in, name}); len(batch.files) == batchFiles || batch.dirs == batchDirs {
			send()
		}
		return nil
	}
	walk := walker{workspace: r.workspace, opts: opts.WalkOptions, visitFile: add, visit: func(entry Entry) error {
		if entry.Kind == File {
			return add(nil, entry.Path)
		}
		return nil
	}}
	return walk.run(ctx)
}

func (r *parallelRead[T]) work(ctx context.Context) {
	var buffer []byte
	for batch := range r.todo {
		batch.results = make([]T, 0, len(batch.files))
		for _, file := range batch.files {
			if ctx.Err() == nil {
				text, err := r.read(file, &buffer)
				if batch.skipped.Count(err); err == nil {
					batch.results = append(batch.results, r.examine(file.path, text))
				}
			}
			if file.in != nil {
				file.in.release()
			}
		}
		close(batch.done)
	}
}

func (r *parallelRead[T]) read(file listedFile, buffer *[]byte) (text []byte, err error) {
	if file.in == nil {
		text, err = r.workspace.ReadFile(file.path)
	} else {
		text, err = file.in.read(path.Base(file.path), *buffer, r.workspace.maxFileBytes)
	}
	if err != nil {
		return nil, err
	}
	*buffer = text
	if text = textfile.Decode(text); bytes.IndexByte(text, 0) >= 0 {
		err = ErrBinary
	}
	return text, err
}
