// Package source finds and reads a repository's own source files, for the map and the analyses.
package source

import (
	"context"
	"fmt"
	"io/fs"
	"path"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"sync"
	"unicode"
	"unicode/utf8"

	"golang.org/x/sync/errgroup"

	"github.com/tenon-go/tenon/internal/testfile"
	"github.com/tenon-go/tenon/tool/outline"
	"github.com/tenon-go/tenon/tool/workspace"
)

// MaxSize is the size of the largest source file that is read. Larger ones are data.
const MaxSize = 2 << 20

// Text reads a source file, or refuses one past MaxSize unread.
func Text(entry workspace.Entry) (workspace.Text, error) {
	if entry.Size > MaxSize {
		return workspace.Text{}, fmt.Errorf("%s: %w as source: the limit is %d bytes", Printable(entry.Path), workspace.ErrTooLarge, MaxSize)
	}
	return entry.ReadText()
}

// TextAt is Text for a path.
func TextAt(ws *workspace.Workspace, name string) (workspace.Text, error) {
	entry, err := ws.Stat(name)
	if err != nil {
		return workspace.Text{}, err
	}
	return Text(entry)
}

// Walk visits the regular files below dir, but not those in directories of other people's code or of
// test data, unless dir itself is in one.
func Walk(ctx context.Context, ws *workspace.Workspace, dir string, visit func(workspace.Entry)) (workspace.Skipped, error) {
	return ws.Walk(ctx, workspace.WalkOptions{Path: dir}, func(entry workspace.Entry) error {
		if entry.IsDir() && slices.Contains([]string{"vendor", "node_modules", "third_party", "testdata"}, strings.ToLower(path.Base(entry.Path))) {
			return fs.SkipDir
		}
		if entry.Kind == workspace.File {
			visit(entry)
		}
		return nil
	})
}

// Find returns the files below dir that have an outline.
func Find(ctx context.Context, ws *workspace.Workspace, dir string) ([]workspace.Entry, workspace.Skipped, error) {
	var files []workspace.Entry
	large := 0
	skipped, err := Walk(ctx, ws, dir, func(entry workspace.Entry) {
		switch {
		case outline.Language(entry.Path) == "":
		case entry.Size > MaxSize:
			large++
		default:
			files = append(files, entry)
		}
	})
	skipped.TooLarge += large
	return files, skipped, err
}

// Read calls use with the index and text of each file, on several goroutines, and counts those that
// could not be read.
func Read(ctx context.Context, files []workspace.Entry, use func(i int, text []byte)) (workspace.Skipped, error) {
	var (
		mu      sync.Mutex
		skipped workspace.Skipped
		group   errgroup.Group
	)
	group.SetLimit(runtime.GOMAXPROCS(0))
	for i := 0; i < len(files) && ctx.Err() == nil; i++ {
		group.Go(func() error {
			text, err := files[i].ReadText()
			if err == nil {
				use(i, []byte(text.Content))
			}
			mu.Lock()
			defer mu.Unlock()
			skipped.Count(err)
			return nil
		})
	}
	group.Wait() //nolint:errcheck // No task returns an error.
	return skipped, ctx.Err()
}

// Family returns one name for all the languages that can import and call a file's own.
func Family(name string) string { return families.Replace(outline.Language(name)) }

var families = strings.NewReplacer("TypeScript", "JavaScript", "Kotlin", "Java", "C++", "C")

// IsTest reports whether a path is that of a test, by the customs of the languages that have outlines.
func IsTest(name string) bool {
	stem := strings.TrimSuffix(path.Base(name), path.Ext(name))
	if path.Ext(name) == ".go" {
		return strings.HasSuffix(stem, "_test")
	}
	return testfile.Marked(name) || stem == "conftest" || strings.HasSuffix(stem, "Test") || strings.HasSuffix(stem, "Tests")
}

// IsGenerated reports whether text says that a program wrote it, or is minified.
func IsGenerated(text []byte) bool {
	head := string(text[:min(len(text), 1024)])
	return strings.Contains(head, "DO NOT EDIT") || strings.Contains(head, "@generated") || len(text) > 4096 && !strings.Contains(head, "\n")
}

// Words calls visit with each identifier of code and its place.
func Words(code []byte, visit func(word []byte, at int)) {
	for i := 0; i < len(code); i++ {
		start := i
		for i < len(code) && IsWord(code[i]) {
			i++
		}
		if i > start && code[start]-'0' >= 10 {
			visit(code[start:i], start)
		}
	}
}

// IsWord reports whether c may be part of an identifier.
func IsWord(c byte) bool {
	return (c|0x20)-'a' < 26 || c-'0' < 10 || c == '_' || c == '$' || c >= utf8.RuneSelf
}

// Printable quotes text from a repository that would not survive as plain text on one line.
func Printable(text string) string {
	if !utf8.ValidString(text) || strings.ContainsFunc(text, unicode.IsControl) {
		return strconv.Quote(text)
	}
	return text
}
