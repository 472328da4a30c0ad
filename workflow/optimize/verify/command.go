package verify

import (
	"context"
	"path/filepath"
	"regexp"
	"runtime"
	"strings"
	"time"

	"github.com/tenon-go/tenon/internal/clip"
	"github.com/tenon-go/tenon/internal/cmdline"
	"github.com/tenon-go/tenon/internal/phrase"
	"github.com/tenon-go/tenon/tool/shell"
)

// commandToolchain runs the user's own commands, and the tests that package project finds.
type commandToolchain struct{ *site }

func (commandToolchain) build(context.Context) error { return nil }

// groups names the one group for the ending that the command must keep, or "" if it has no steady one.
func (c commandToolchain) groups(ctx context.Context) ([]string, error) {
	if c.Bench == "" {
		return nil, nil
	}
	if c.Metric+c.Rate != "" {
		return []string{""}, nil // The figures show that it ran to its end.
	}
	var endings [2]string
	for i := range endings {
		output, err := c.run(ctx, timing(), c.merged(c.Bench))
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

func (c commandToolchain) bench(ctx context.Context, ending string, _ []string) (r reading, err error) {
	output, used, err := c.timed(ctx, c.Bench)
	switch r.usage = used; {
	case err != nil:
		return r, err
	case c.Metric+c.Rate != "":
		if r.times, err = c.readMetric(c.relative(output)); err != nil {
			return r, reject(TestsFailed, c.shown(output), "%v", err)
		}
		return r, nil
	case ending != "" && c.ending(output) != ending:
		return r, reject(TestsFailed, c.shown(output), "the benchmark no longer ends with %q", ending)
	}
	r.times, r.cpu = timings{c.Bench: max(used.Elapsed, 1)}, timings{c.Bench: used.CPU}
	return r, nil
}

func (commandToolchain) profile(context.Context, []Benchmark) (_, _ []cost, _ error) {
	return nil, nil, reject(NoGain, "", "a benchmark command is only timed")
}

// timed leaves out what a sandbox takes to start and to end, which would hide a gain in a short command.
func (c commandToolchain) timed(ctx context.Context, script string) (output string, used usage, err error) {
	if c.meter(ctx) != nil {
		return c.metered(ctx, c.merged(script))
	}
	if !c.sandboxed {
		started := time.Now()
		output, err = c.run(ctx, timing(), c.merged(script))
		return output, usage{Elapsed: float64(time.Since(started))}, err
	}
	watch := newStopwatch()
	defer watch.release()
	cmd := c.merged(watch.around(script))
	cmd.Stdin, cmd.Stdout = watch, watch
	output, err = c.run(ctx, timing(), cmd)
	return output, usage{Elapsed: float64(watch.elapsed())}, err
}

// merged sends a script's errors to its standard output, which is what is read.
func (c commandToolchain) merged(script string) shell.Command {
	if runtime.GOOS != "windows" {
		script = "exec 2>&1\n" + script
	}
	return c.command(script)
}

func (c commandToolchain) command(script string) shell.Command {
	cmd := shell.Command{Args: cmdline.Args(script)}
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
	return clip.Start(phrase.OneLine(line), 200)
}
