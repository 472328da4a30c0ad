package limitbench_test

import (
	"bytes"
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime/debug"
	"strconv"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/tenon-go/tenon/internal/testkit/testenv"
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

// A treeOperation gives a text, which must contain shows.
type treeOperation struct {
	name, shows string
	run         func(context.Context, *workspace.Workspace) (string, error)
}

func treeOperations() []treeOperation {
	use := func(newTool func(*workspace.Workspace) tool.Tool, args string) func(context.Context, *workspace.Workspace) (string, error) {
		return func(ctx context.Context, ws *workspace.Workspace) (string, error) {
			return call(ctx, newTool(ws), args)
		}
	}
	return []treeOperation{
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
}

// measure reports the CPU time, with git's, and the peak resident memory of op on a workspace just opened.
func (op treeOperation) measure(b *testing.B, dir string, limit time.Duration) {
	debug.FreeOSMemory()
	require.NoError(b, os.WriteFile("/proc/self/clear_refs", []byte("5"), 0)) // It resets the peak.
	used := func() time.Duration { return cpuTime() + cpuTimeOf(syscall.RUSAGE_CHILDREN) }
	began := used()
	for b.Loop() {
		ws, err := workspace.Open(dir, workspace.Options{})
		require.NoError(b, err)
		ctx, cancel := context.WithTimeout(b.Context(), limit)
		if text, err := op.run(ctx, ws); ctx.Err() == nil {
			require.NoError(b, err)
			require.Contains(b, text, op.shows)
			require.LessOrEqual(b, len(text), tool.ResultLimit(ctx))
		}
		cancel()
		require.NoError(b, ws.Close())
	}
	b.ReportMetric((used()-began).Seconds()/float64(b.N), "cpu-s/op")
	b.ReportMetric(peakMegabytes(b), "peak-MB")
}

// BenchmarkLargeTree measures each operation with 20,000 files and then 200,000. A text file of 1 GiB lies beside them.
func BenchmarkLargeTree(b *testing.B) {
	dir, written := b.TempDir(), 0
	addGibibyte(b, filepath.Join(dir, "dump.sql"))
	for _, count := range []int{20_000, 200_000} {
		b.Run(strconv.Itoa(count), func(b *testing.B) {
			addSources(b, dir, written, count)
			written = count
			for _, op := range treeOperations() {
				b.Run(op.name, func(b *testing.B) { op.measure(b, dir, time.Hour) })
			}
		})
	}
}

// BenchmarkWorstRepository shows how soon each operation on the larger tree obeys a deadline, and what a scratch copy costs.
func BenchmarkWorstRepository(b *testing.B) {
	const deadline = 100 * time.Millisecond
	dir := b.TempDir()
	addGibibyte(b, filepath.Join(dir, "dump.sql"))
	addSources(b, dir, 0, 200_000)
	for _, op := range treeOperations() {
		if op.name != "Transaction" { // The deadline could fall between the edit and its undoing.
			b.Run(op.name, func(b *testing.B) { op.measure(b, dir, deadline) })
		}
	}
	b.Run("Scratch", func(b *testing.B) {
		// A low threshold puts all files into one pack.
		commit := exec.Command(testenv.Program(b, "sh"), "-ec", `git init -q; git -c core.bigFileThreshold=1 -c core.compression=1 add -A
			git -c user.name=Test -c user.email=test@example.com -c gc.auto=0 -c maintenance.auto=false commit -qm Start`)
		commit.Dir, commit.Env = dir, []string{"PATH=" + os.Getenv("PATH"), "GIT_CONFIG_NOSYSTEM=1"}
		out, err := commit.CombinedOutput()
		require.NoError(b, err, "%s", out)
		scratch := treeOperation{run: func(ctx context.Context, ws *workspace.Workspace) (string, error) {
			return "", errorOf(ws.Scratch(ctx, workspace.ScratchOptions{}))
		}}
		for _, limit := range []time.Duration{time.Hour, deadline} {
			b.Run(limit.String(), func(b *testing.B) { scratch.measure(b, dir, limit) })
		}
	})
}
