package limitbench_test

import (
	"bytes"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"runtime/debug"
	"strconv"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/tenon-go/tenon/tool"
	"github.com/tenon-go/tenon/tool/code"
	"github.com/tenon-go/tenon/tool/workspace"
)

func sourcePath(i int) string { return fmt.Sprintf("team%d/pkg%d/file%d.go", i/5000, i/100, i) }

// addSources writes Go files of 1 KB, with eight functions each and a hundred to a folder.
func addSources(b *testing.B, dir string, from, to int) {
	for i := from; i < to; i++ {
		name := filepath.Join(dir, sourcePath(i))
		if i%100 == 0 {
			require.NoError(b, os.MkdirAll(filepath.Dir(name), 0o755))
		}
		function := fmt.Sprintf("\n// Handle%dStep# retries order %d.\nfunc Handle%[1]dStep#(count int) int {\n\treturn Handle%[2]dStep#(count) + #\n}\n", i, i/2)
		require.NoError(b, os.WriteFile(name, []byte("package pkg\n"+numbered(8, function)), 0o644))
	}
}

func addGibibyte(b *testing.B, name string) {
	dump, err := os.Create(name)
	require.NoError(b, err)
	mebibyte := bytes.Repeat([]byte("INSERT INTO orders VALUES (12);\n"), 1<<15)
	for range 1 << 10 {
		require.NoError(b, errorOf(dump.Write(mebibyte)))
	}
	require.NoError(b, dump.Close())
}

func peakMegabytes(b *testing.B) float64 {
	status, err := os.ReadFile("/proc/self/status")
	require.NoError(b, err)
	kibibytes, err := strconv.ParseFloat(string(regexp.MustCompile(`VmHWM:\s*(\d+)`).FindSubmatch(status)[1]), 64)
	require.NoError(b, err)
	return kibibytes * 1024 / 1e6
}

// editAndUndo changes a hundred files in one transaction, and takes that back in another.
func editAndUndo(ctx context.Context, ws *workspace.Workspace) (string, error) {
	ops := make([]workspace.Operation, 100)
	for i := range ops {
		ops[i] = workspace.Operation{Type: workspace.OpEdit, File: sourcePath(i * 100), Find: "package pkg", Replace: "package other"}
	}
	diff, err := ws.Apply(ctx, ops...)
	if err != nil {
		return "", err
	}
	return diff.Patch, errorOf(ws.Undo(ctx, diff))
}

// BenchmarkLargeTree reports the CPU time and the peak resident memory of each operation on a workspace just
// opened, with 20,000 files and then 200,000. A text file of 1 GiB lies beside them.
func BenchmarkLargeTree(b *testing.B) {
	type operation func(context.Context, *workspace.Workspace) (string, error)
	use := func(newTool func(*workspace.Workspace) tool.Tool, args string) operation {
		return func(ctx context.Context, ws *workspace.Workspace) (string, error) {
			return call(ctx, newTool(ws), args)
		}
	}
	operations := []struct {
		name, shows string
		run         operation
	}{
		{"Walk", "0001 files", func(ctx context.Context, ws *workspace.Workspace) (string, error) {
			count := 0
			_, err := ws.Walk(ctx, workspace.WalkOptions{}, func(entry workspace.Entry) error {
				if !entry.IsDir() {
					count++
				}
				return nil
			})
			return fmt.Sprint(count, " files"), err
		}},
		{"Tree", "team3/", use(code.TreeTool, `{}`)},
		{"Glob", "file19999.go", use(code.GlobTool, `{"pattern":"**/file19999.*"}`)},
		{"Grep", "1 too large", use(code.GrepTool, `{"pattern":"Handle19999Step7"}`)},
		{"Search", "order 4711", use(findTool, `{"query":"retries order 4711"}`)},
		{"Map", "func Handle", use(code.MapTool, `{}`)},
		{"Read", "Handle77Step7", use(code.ReadTool, `{"path":"`+sourcePath(77)+`"}`)},
		{"ReadHuge", "too large to read", func(ctx context.Context, ws *workspace.Workspace) (string, error) {
			return fmt.Sprint(errorOf(call(ctx, code.ReadTool(ws), `{"path":"dump.sql"}`))), nil
		}},
		{"Transaction", "+package other", editAndUndo},
	}
	dir, written := b.TempDir(), 0
	addGibibyte(b, filepath.Join(dir, "dump.sql"))
	for _, count := range []int{20_000, 200_000} {
		b.Run(strconv.Itoa(count), func(b *testing.B) {
			addSources(b, dir, written, count)
			written = count
			for _, c := range operations {
				b.Run(c.name, func(b *testing.B) {
					debug.FreeOSMemory()
					require.NoError(b, os.WriteFile("/proc/self/clear_refs", []byte("5"), 0)) // It resets the peak.
					began := cpuTime()
					for b.Loop() {
						text, err := c.run(b.Context(), open(b, dir))
						require.NoError(b, err)
						require.Contains(b, text, c.shows)
					}
					b.ReportMetric((cpuTime()-began).Seconds()/float64(b.N), "cpu-s/op")
					b.ReportMetric(peakMegabytes(b), "peak-MB")
				})
			}
		})
	}
}
