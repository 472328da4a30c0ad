package servicetest_test

import (
	"bytes"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"runtime/debug"
	"strconv"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/tenon-go/tenon/tool"
	"github.com/tenon-go/tenon/tool/code"
	"github.com/tenon-go/tenon/tool/workspace"
)

// worstRepository has 200,000 Go files of 1 KB in 2,000 folders, and a text file of 1 GiB.
func worstRepository(b *testing.B) string {
	dir := b.TempDir()
	for i := range 200_000 {
		folder := filepath.Join(dir, fmt.Sprintf("team%d/pkg%d", i/5000, i/100))
		if i%100 == 0 {
			require.NoError(b, os.MkdirAll(folder, 0o755))
		}
		source := []byte("package pkg\n")
		for j := range 8 {
			source = fmt.Appendf(source, "\n// Handle%dStep%d retries order %d.\nfunc Handle%[1]dStep%[2]d(count int) int {\n\treturn Handle%[3]dStep%[2]d(count) + %[2]d\n}\n", i, j, i/2)
		}
		require.NoError(b, os.WriteFile(filepath.Join(folder, fmt.Sprintf("file%d.go", i)), source, 0o644))
	}
	dump, err := os.Create(filepath.Join(dir, "dump.sql"))
	require.NoError(b, err)
	mebibyte := bytes.Repeat([]byte("INSERT INTO orders VALUES (12);\n"), 1<<15)
	for range 1 << 10 {
		_, err = dump.Write(mebibyte)
		require.NoError(b, err)
	}
	require.NoError(b, dump.Close())
	return dir
}

func cpuTime() time.Duration {
	var own, git syscall.Rusage
	_ = syscall.Getrusage(syscall.RUSAGE_SELF, &own)
	_ = syscall.Getrusage(syscall.RUSAGE_CHILDREN, &git)
	return time.Duration(own.Utime.Nano() + own.Stime.Nano() + git.Utime.Nano() + git.Stime.Nano())
}

func peakMegabytes(b *testing.B) float64 {
	status, err := os.ReadFile("/proc/self/status")
	require.NoError(b, err)
	kibibytes, err := strconv.ParseFloat(string(regexp.MustCompile(`VmHWM:\s*(\d+)`).FindSubmatch(status)[1]), 64)
	require.NoError(b, err)
	return kibibytes * 1024 / 1e6
}

// BenchmarkWorstRepository reports the time and the peak resident memory of each operation, on a workspace
// just opened. With a deadline, ns/op shows how soon it gives up.
func BenchmarkWorstRepository(b *testing.B) {
	dir := worstRepository(b)
	commit := sync.OnceFunc(func() {
		git(b, dir, "", "init", "-q")
		git(b, dir, "", "-c", "core.bigFileThreshold=1", "-c", "core.compression=1", "add", "-A") // Into one pack.
		git(b, dir, "", "-c", "gc.auto=0", "-c", "maintenance.auto=false", "commit", "-qm", "Start")
	})
	type operation func(context.Context, *workspace.Workspace) (string, error)
	call := func(w walker) operation {
		return func(ctx context.Context, ws *workspace.Workspace) (string, error) {
			result, err := w.call(ctx, ws)
			return result.Text, err
		}
	}
	for _, c := range []struct {
		name string
		run  operation
		want error
	}{
		{"ReadHugeFile", call(walker{code.ReadTool, `{"path":"dump.sql"}`}), workspace.ErrTooLarge},
		{"Tree", call(walker{code.TreeTool, `{}`}), nil},
		{"Glob", call(walker{code.GlobTool, `{"pattern":"**/*.rs"}`}), nil},
		{"Grep", call(walker{code.GrepTool, `{"pattern":"Handle199999Step7"}`}), nil},
		{"Map", call(walker{code.MapTool, `{}`}), nil},
		{"Find", call(walker{findTool, `{"query":"retries order 4711"}`}), nil},
		{"Scratch", func(ctx context.Context, ws *workspace.Workspace) (string, error) {
			_, err := ws.Scratch(ctx, workspace.ScratchOptions{})
			return "", err
		}, nil},
	} {
		for _, limit := range []time.Duration{time.Hour, 100 * time.Millisecond} {
			b.Run(fmt.Sprintf("%s/%v", c.name, limit), func(b *testing.B) {
				if c.name == "Scratch" { // Only it needs the commit, which is slow to make.
					commit()
				}
				debug.FreeOSMemory()
				require.NoError(b, os.WriteFile("/proc/self/clear_refs", []byte("5"), 0)) // It resets the peak.
				began := cpuTime()
				for b.Loop() {
					ws := open(b, dir, workspace.Options{})
					ctx, cancel := context.WithTimeout(b.Context(), limit)
					text, err := c.run(ctx, ws)
					if ctx.Err() == nil {
						require.ErrorIs(b, err, c.want)
						require.LessOrEqual(b, len(text), tool.ResultLimit(ctx))
					}
					cancel()
					require.NoError(b, ws.Close())
				}
				b.ReportMetric((cpuTime()-began).Seconds()/float64(b.N), "cpu-s/op")
				b.ReportMetric(peakMegabytes(b), "peak-MB")
			})
		}
	}
}
