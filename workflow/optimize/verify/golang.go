package verify

import (
	"context"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/google/pprof/profile"

	"github.com/tenon-go/tenon/tool/shell"
)

// goMarker starts the lines that package testing itself prints under -test.v=test2json.
const goMarker = "\x16"

// minProfileTime gives the CPU profile some twenty samples.
const minProfileTime = 200 * time.Millisecond

// goToolchain builds each package's test binary once, so that no timing includes the go command.
type goToolchain struct {
	*site
	// dirs are the packages that have tests, relative to the copy.
	dirs []string
}

func (g *goToolchain) build(ctx context.Context) error {
	if g.Test != "" && g.Bench != "" {
		return nil // The commands may need tags or generated files.
	}
	modules, err := goModules(ctx, g.ws)
	if err != nil {
		return err
	}
	g.dirs = nil
	for _, module := range modules {
		if err := g.buildModule(ctx, module); err != nil {
			return err
		}
	}
	return nil
}

func (g *goToolchain) buildModule(ctx context.Context, module string) error {
	if _, err := g.run(ctx, building(), shell.Command{Args: []string{"go", "build", "-buildvcs=false", "-o", os.DevNull, "./..."}, Dir: module}); err != nil {
		return err
	}
	const withTests = "{{if or .TestGoFiles .XTestGoFiles}}{{.Dir}}{{end}}"
	listed, err := g.run(ctx, building(), shell.Command{Args: []string{"go", "list", "-buildvcs=false", "-f", withTests, "./..."}, Dir: module})
	if err != nil {
		return err
	}
	for line := range strings.Lines(listed) {
		dir := filepath.ToSlash(g.relative(strings.TrimSuffix(line, "\n")))
		g.dirs = append(g.dirs, dir)
		// With -trimpath in the user's GOFLAGS, no file of a profile would be found.
		args := []string{"go", "test", "-c", "-vet=off", "-buildvcs=false", "-trimpath=false", "-o", g.binary(dir), "."}
		if _, err := g.run(ctx, building(), shell.Command{Args: args, Dir: dir}); err != nil {
			return err
		}
	}
	return nil
}

func (g *goToolchain) binary(dir string) string {
	return filepath.Join(g.dir, workDir, dir, "test.exe")
}

func (g *goToolchain) invoke(ctx context.Context, p purpose, dir string, flags ...string) (string, error) {
	return g.run(ctx, p, shell.Command{Args: append([]string{g.binary(dir), "-test.paniconexit0"}, flags...), Dir: dir})
}

// qualify names a test or benchmark by its package, as in "text/wrap.TestFill".
func qualify(dir, name string) string { return strings.TrimPrefix(dir+"."+name, "..") }

func (g *goToolchain) test(ctx context.Context) (passed []string, err error) {
	pass := regexp.MustCompile(goMarker + `\s*--- PASS: (\S+)`)
	for _, dir := range g.dirs {
		output, err := g.invoke(ctx, checking(), dir, "-test.v=test2json")
		if err != nil {
			return nil, err
		}
		for _, match := range pass.FindAllStringSubmatch(output, -1) {
			passed = append(passed, qualify(dir, match[1]))
		}
	}
	return passed, nil
}

// groups has each top-level benchmark, as DIR/NAME.
func (g *goToolchain) groups(ctx context.Context) (groups []string, err error) {
	filter, name := regexp.MustCompile(g.Filter), regexp.MustCompile(`(?m)^Benchmark[\pL\pN_]*$`)
	for _, dir := range g.dirs {
		output, err := g.invoke(ctx, timing(), dir, "-test.list=^Benchmark")
		if err != nil {
			return nil, err
		}
		for _, name := range name.FindAllString(output, -1) {
			if group := path.Join(dir, name); filter.MatchString(qualify(dir, name)) && !slices.Contains(groups, group) {
				groups = append(groups, group)
			}
		}
	}
	return groups, nil
}

func (g *goToolchain) runBenchmark(ctx context.Context, group string, flags ...string) (string, error) {
	return g.invoke(ctx, timing(), path.Dir(group), append(flags, "-test.run=^$", "-test.bench=^"+path.Base(group)+"$")...)
}

func (g *goToolchain) bench(ctx context.Context, group string, _ []string) (timings, error) {
	output, err := g.runBenchmark(ctx, group, "-test.v=test2json", "-test.benchtime="+g.BenchTime.String())
	if err != nil {
		return nil, err
	}
	return parseBenchmarks(path.Dir(group), output)
}

// parseBenchmarks takes each name from its "=== RUN" line, which has no suffix for the number of CPUs.
func parseBenchmarks(dir, output string) (timings, error) {
	times, running := timings{}, ""
	line := regexp.MustCompile(goMarker + `=== RUN +(\S+)|(?m:^)Benchmark\S*\s+\d+\s+([\d.]+) ns/op`)
	for _, match := range line.FindAllStringSubmatch(output, -1) {
		if match[1] != "" {
			running = qualify(dir, match[1])
			continue
		}
		if _, twice := times[running]; twice || running == "" {
			return nil, reject(TestsFailed, "", "the code prints benchmark results of its own")
		}
		if ns, err := strconv.ParseFloat(match[2], 64); err == nil && ns > 0 {
			times[running] = ns
		}
	}
	return times, nil
}

// profile weighs all benchmarks alike.
func (g *goToolchain) profile(ctx context.Context, benchmarks []Benchmark) (cpu, allocations []Hotspot, err error) {
	dir, groups := filepath.Join(g.dir, workDir), groupsOf(benchmarks)
	for _, members := range groups {
		group := members[0].Group
		_, err := g.runBenchmark(ctx, group, "-test.benchtime="+max(5*g.BenchTime, minProfileTime).String(), "-test.memprofilerate=32768",
			"-test.cpuprofile="+filepath.Join(dir, "cpu"), "-test.memprofile="+filepath.Join(dir, "alloc_space"))
		if err != nil {
			return nil, nil, err
		}
		for kind, spots := range map[string]*[]Hotspot{"cpu": &cpu, "alloc_space": &allocations} {
			found, err := g.readProfile(kind, 1/float64(len(groups)))
			if err != nil {
				return nil, nil, reject(NoGain, "", "that of %s cannot be read: %v", group, err)
			}
			*spots = append(*spots, found...)
		}
	}
	return cpu, allocations, nil
}

// readProfile charges each sample to the innermost line that a patch may change.
func (g *goToolchain) readProfile(kind string, weight float64) (spots []Hotspot, err error) {
	data, err := g.ws.ReadFile(path.Join(workDir, kind))
	if err != nil {
		return nil, err
	}
	p, err := profile.ParseData(data)
	if err != nil {
		return nil, err
	}
	column := slices.IndexFunc(p.SampleType, func(t *profile.ValueType) bool { return t.Type == kind })
	if column < 0 {
		return nil, fmt.Errorf("it has no %s", kind)
	}
	var total float64
	for _, sample := range p.Sample {
		total += float64(sample.Value[column])
	}
	for _, sample := range p.Sample {
		if spot, ok := g.innermost(sample); ok && total > 0 {
			spot.Share = weight * float64(sample.Value[column]) / total
			spots = append(spots, spot)
		}
	}
	return spots, nil
}

func (g *goToolchain) innermost(sample *profile.Sample) (Hotspot, bool) {
	for _, location := range sample.Location {
		for _, line := range location.Line {
			if file, ok := g.own(line.Function.Filename); ok {
				return Hotspot{Function: path.Base(line.Function.Name), File: file, Line: int(line.Line)}, true
			}
		}
	}
	return Hotspot{}, false
}
