//go:build linux || darwin

package searchbench

import (
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/tenon-go/tenon/internal/testkit/clitest"
	"github.com/tenon-go/tenon/internal/testkit/testenv"
)

var (
	source = flag.String("source", "", "a large tree of source, such as $(go env GOROOT)/src")
	larger = flag.String("larger", "", "a tree with ten times the files")
)

const (
	literal = "ErrUnexpectedEOF"
	query   = "how are idle connections reused"
)

// A cost is what one process took.
type cost struct {
	wall, cpu time.Duration
	megabytes float64
	output    string
}

func measure(b *testing.B, dir string, args ...string) cost {
	out, err := os.Create(filepath.Join(b.TempDir(), "out"))
	require.NoError(b, err)
	defer out.Close()
	var complaints strings.Builder
	cmd := exec.CommandContext(b.Context(), args[0], args[1:]...)
	cmd.Dir, cmd.Env, cmd.Stdout, cmd.Stderr = dir, []string{}, out, &complaints
	start := time.Now()
	err = cmd.Run()
	c := cost{wall: time.Since(start)}
	require.NoError(b, err, complaints.String())
	c.cpu = cmd.ProcessState.UserTime() + cmd.ProcessState.SystemTime()
	if c.megabytes = float64(cmd.ProcessState.SysUsage().(*syscall.Rusage).Maxrss) / 1e3; runtime.GOOS == "darwin" {
		c.megabytes /= 1e3
	}
	output, err := os.ReadFile(out.Name())
	require.NoError(b, err)
	c.output = string(output)
	return c
}

// compare runs the two by turns, and reports the medians of ours and of its ratio to the peer.
func compare(b *testing.B, ours, peer func() cost) {
	samples := map[string][]float64{}
	for b.Loop() {
		theirs, c := peer(), ours()
		for unit, value := range map[string]float64{
			"wall-ms": c.wall.Seconds() * 1e3, "cpu-ms": c.cpu.Seconds() * 1e3, "MB": c.megabytes,
			"x-wall": float64(c.wall) / float64(theirs.wall), "x-cpu": float64(c.cpu) / float64(theirs.cpu),
			"peer-wall-ms": theirs.wall.Seconds() * 1e3, "peer-cpu-ms": theirs.cpu.Seconds() * 1e3, "peer-MB": theirs.megabytes,
		} {
			samples[unit] = append(samples[unit], value)
		}
	}
	for unit, values := range samples {
		slices.Sort(values)
		b.ReportMetric(values[len(values)/2], unit)
	}
	b.ReportMetric(0, "ns/op")
}

// BenchmarkSpeed times examples/search as a new process, against ripgrep.
func BenchmarkSpeed(b *testing.B) {
	if *source == "" {
		b.Skip("-source is not set")
	}
	rg, binary := testenv.Program(b, "rg"), clitest.Build(b, "../../../examples/search")
	ripgrep := func(b *testing.B, pattern string) func() cost {
		return func() cost { return measure(b, *source, rg, "--hidden", "--line-number", "-e", pattern, ".") }
	}
	for _, p := range [][2]string{
		{"literal", literal}, {"ignore-case", "(?i)deadline exceeded"}, {"regexp", `func \w+Handler\(`},
		{"alternation", "goroutine|semaphore|checksum|handshake"},
	} {
		b.Run("grep/"+p[0], func(b *testing.B) {
			grep := func() cost { return measure(b, *source, binary, "--grep", p[1]) }
			require.Equal(b, places(ripgrep(b, p[1])().output), places(grep().output))
			compare(b, grep, ripgrep(b, p[1]))
		})
	}
	first := func(b *testing.B, dir string) func() cost {
		return func() cost { return measure(b, dir, binary, "--cache", b.TempDir(), query) }
	}
	later := func(b *testing.B, dir string) func() cost {
		args := []string{binary, "--cache", b.TempDir(), query}
		measure(b, dir, args...)
		return func() cost { return measure(b, dir, args...) }
	}
	b.Run("first", func(b *testing.B) { compare(b, first(b, *source), ripgrep(b, literal)) })
	b.Run("later", func(b *testing.B) { compare(b, later(b, *source), ripgrep(b, literal)) })
	if *larger != "" {
		b.Run("tenfold/first", func(b *testing.B) { compare(b, first(b, *larger), first(b, *source)) })
		b.Run("tenfold/later", func(b *testing.B) { compare(b, later(b, *larger), later(b, *source)) })
		b.Run("tenfold/grep", func(b *testing.B) {
			grep := func(dir string) func() cost { return func() cost { return measure(b, dir, binary, "--grep", literal) } }
			compare(b, grep(*larger), grep(*source))
		})
	}
}

// places returns the sorted "path:line" of each match.
func places(output string) []string {
	var all []string
	for line := range strings.Lines(output) {
		name, rest, _ := strings.Cut(strings.TrimPrefix(line, "./"), ":")
		number, _, _ := strings.Cut(rest, ":")
		all = append(all, fmt.Sprintf("%s:%s", name, number))
	}
	slices.Sort(all)
	return all
}
