package verify

import (
	"context"
	"fmt"
	"path/filepath"
	"regexp"
	"runtime"
	"strings"
	"time"

	"github.com/tenon-go/tenon/internal/clip"
	"github.com/tenon-go/tenon/tool/shell"
)

// commandToolchain runs the user's own commands, of which it knows only how they end.
type commandToolchain struct{ *site }

func (commandToolchain) build(context.Context) error { return nil }

func (c commandToolchain) test(ctx context.Context) ([]string, error) {
	if c.Test == "" {
		return nil, nil
	}
	output, err := c.shell(ctx, checking(), c.Test)
	return []string{c.Test, fmt.Sprintf("ending with %q", c.ending(output))}, err
}

// groups names the one group for the ending that the command must keep, or "" if it has no steady one.
func (c commandToolchain) groups(ctx context.Context) ([]string, error) {
	if c.Bench == "" {
		return nil, nil
	}
	var endings [2]string
	for i := range endings {
		output, err := c.shell(ctx, timing(), c.Bench)
		if err != nil {
			return nil, err
		}
		endings[i] = c.ending(output)
	}
	if endings[0] != endings[1] {
		return []string{""}, nil
	}
	return endings[:1], nil
}

func (c commandToolchain) bench(ctx context.Context, ending string, _ []string) (timings, error) {
	output, took, err := c.timed(ctx, c.Bench)
	if err == nil && ending != "" && c.ending(output) != ending {
		return nil, reject(TestsFailed, c.shown(output), "the benchmark no longer ends with %q", ending)
	}
	return timings{c.Bench: float64(max(took, 1))}, err
}

func (commandToolchain) profile(context.Context, []Benchmark) (_, _ []Hotspot, _ error) {
	return nil, nil, reject(NoGain, "", "a benchmark command is only timed")
}

// timed leaves out what a sandbox takes to start and to end, which would hide a gain in a short command.
func (c commandToolchain) timed(ctx context.Context, script string) (output string, took time.Duration, err error) {
	if !c.sandboxed {
		started := time.Now()
		output, err = c.shell(ctx, timing(), script)
		return output, time.Since(started), err
	}
	watch := newStopwatch()
	defer watch.release()
	cmd := c.command(watch.around(script))
	cmd.Stdin, cmd.Stdout = watch, watch
	output, err = c.run(ctx, timing(), cmd)
	return output, watch.elapsed(), err
}

func (c commandToolchain) shell(ctx context.Context, p purpose, script string) (string, error) {
	return c.run(ctx, p, c.command(script))
}

func (c commandToolchain) command(script string) shell.Command {
	cmd := shell.Command{Args: []string{"sh", "-c", "exec 2>&1\n" + script}}
	if runtime.GOOS == "windows" {
		cmd.Args = []string{"cmd", "/C", script}
	}
	// If the command starts Python, it must import this copy, and use no bytecode that came with it.
	cmd.Env = []string{
		"PYTHONPATH=" + c.dir + string(filepath.ListSeparator) + filepath.Join(c.dir, "src"),
		"PYTHONPYCACHEPREFIX=" + filepath.Join(c.dir, workDir, "pycache"),
	}
	return cmd
}

// ending returns the last line with its numbers and their units masked. A command that exits early loses it.
func (c commandToolchain) ending(output string) string {
	output = strings.TrimSpace(c.relative(output))
	line := output[strings.LastIndexByte(output, '\n')+1:]
	line = regexp.MustCompile(`\(cached\)|(\d[\d.,:]*( ?([nuµm]?s|[kKMG]i?B)\b|[hm])?)+`).ReplaceAllString(line, "#")
	line = strings.Join(strings.Fields(line), " ")
	return clip.Start(line, 200)
}
