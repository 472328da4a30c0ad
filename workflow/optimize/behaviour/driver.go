package behaviour

import (
	"bytes"
	"context"
	"crypto/rand"
	"encoding/json"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/tenon-go/tenon/internal/clip"
	"github.com/tenon-go/tenon/internal/cmdline"
	"github.com/tenon-go/tenon/internal/textfile"
	"github.com/tenon-go/tenon/tool/outline"
	"github.com/tenon-go/tenon/tool/shell"
	"github.com/tenon-go/tenon/tool/workspace"
	"github.com/tenon-go/tenon/workflow/optimize/behaviour/internal/probe"
)

const (
	// generatorTime bounds one process of a generator, which cannot be asked to bound each input.
	generatorTime = 5 * time.Second
	maxLine       = 1 << 20
	resultPrefix  = "result "
)

// A driver speaks to a [Generator]. The marker of its tripwires is random, so that no generator can print it.
type driver struct{ run, marker string }

func newDriver(run string) driver { return driver{run: run, marker: "tenon-" + rand.Text()[:8] + ":"} }

// printer is a statement that prints a line, in a language where that needs no import.
func printer(language string) string {
	return map[string]string{
		"Go": `println("%s");`, "Python": `print("%s", flush=True)`, "Rust": `::std::println!("%s");`,
		"JavaScript": `globalThis.console.log("%s");`, "TypeScript": `globalThis.console.log("%s");`,
		"Java": `System.out.println("%s");`, "Kotlin": `println("%s");`, "C#": `System.Console.WriteLine("%s");`,
		"C": `__builtin_puts("%s");`, "C++": `__builtin_puts("%s");`,
	}[language]
}

// instrument makes each block of the watched functions print its numbered line.
func (d driver) instrument(file string, source []byte, offset int, watched []*declaration) []byte {
	form := printer(outline.Language(file))
	if form == "" {
		return source
	}
	declarations, wires := outlineOf(file, source)
	lines := map[int]bool{}
	for _, found := range declarations {
		if slices.ContainsFunc(watched, func(w *declaration) bool { return w.target() == found.target() }) {
			for _, s := range found.Statements {
				lines[s.Start] = true
			}
		}
	}
	var insertions []insertion
	for _, wire := range wires {
		text := fmt.Sprintf(form, d.marker+strconv.Itoa(offset+wire.line))
		if wire.indent != "" {
			text = wire.indent + text + "\n"
		}
		if lines[wire.line] {
			insertions = append(insertions, insertion{offset: wire.offset, text: text})
		}
	}
	return insert(textfile.CleanBytes(source), insertions)
}

func parseExamples(examples []string) (seeds []probe.Value, err error) {
	for _, example := range examples {
		v, ok := parseExample([]byte(strings.TrimSpace(example)))
		if !ok || v.Kind != probe.List {
			return nil, faultf("an example must be a JSON array of numbers, strings, booleans and arrays, unlike %s", clip.Short(example, 200))
		}
		seeds = append(seeds, probe.Value{Kind: probe.Call, Text: "generator", Items: v.Items})
	}
	if len(seeds) == 0 {
		return nil, faultf("the generator has no examples")
	}
	return seeds, nil
}

func parseExample(data json.RawMessage) (v probe.Value, ok bool) {
	var items []json.RawMessage
	var text string
	switch {
	case !json.Valid(data) || data[0] == '{' || data[0] == 'n':
		return v, false
	case json.Unmarshal(data, &items) == nil:
		v.Kind = probe.List
		for _, data := range items {
			item, ok := parseExample(data)
			if v.Items = append(v.Items, item); !ok {
				return v, false
			}
		}
	case json.Unmarshal(data, &text) == nil:
		v = probe.Value{Kind: probe.Text, Data: []byte(text)}
	case data[0] == 't' || data[0] == 'f':
		v = probe.Value{Kind: probe.Bool, Text: string(data)}
	case bytes.ContainsAny(data, ".eE"):
		v = probe.Value{Kind: probe.Float, Text: string(data)}
	default:
		if v = (probe.Value{Kind: probe.Int, Text: string(data), Bits: 32}); math.Abs(floatOf(v)) > math.MaxInt32 {
			v.Bits = 64
		}
	}
	return v, true
}

func writeWords(line *bytes.Buffer, values []probe.Value) {
	for i, v := range values {
		if i > 0 {
			line.WriteByte(' ')
		}
		switch v.Kind {
		case probe.Text:
			fmt.Fprintf(line, "x%x", v.Data)
		case probe.List:
			if fmt.Fprint(line, len(v.Items)); len(v.Items) > 0 {
				line.WriteByte(' ')
			}
			writeWords(line, v.Items)
		default:
			line.WriteString(strings.NewReplacer("+Inf", "Infinity", "-Inf", "-Infinity").Replace(v.Text))
		}
	}
}

// A listener parses a generator's output as it comes, since tripwires in a loop print a great deal.
type listener struct {
	marker  string
	partial []byte
	hits    map[int]int
	results []probe.Result
	wanted  int
	other   clip.Buffer
}

func (l *listener) Write(data []byte) (int, error) {
	for piece := range bytes.Lines(data) {
		if len(l.partial) < maxLine {
			l.partial = append(l.partial, piece...)
		}
		if piece[len(piece)-1] == '\n' {
			l.take(strings.TrimRight(string(l.partial), "\r\n"))
			l.partial = l.partial[:0]
		}
	}
	return len(data), nil
}

func (l *listener) take(line string) {
	if _, number, ok := strings.Cut(line, l.marker); ok {
		n, _ := strconv.Atoi(number)
		l.hits[n]++
	} else if text, ok := strings.CutPrefix(line+" ", resultPrefix); ok && len(l.results) < l.wanted {
		if text = strings.TrimSuffix(text, " "); len(text) > maxShown {
			text = fmt.Sprintf("%s (hash %.16s)", clip.Short(text, maxShown), workspace.Hash([]byte(text)))
		}
		l.results, l.hits = append(l.results, probe.Result{Parts: []probe.Part{{Text: text}}, Hits: l.hits}), map[int]int{}
	} else {
		_, _ = l.other.Write([]byte(line + "\n")) // What does not fit is not needed.
	}
}

func (d driver) serve(ctx context.Context, t *tree, nth int, request probe.Request) (b batch, err error) {
	var stdin bytes.Buffer
	l := &listener{marker: d.marker, hits: map[int]int{}, other: clip.Buffer{Limit: maxShown}}
	for _, call := range slices.Concat(request.Inputs...) {
		writeWords(&stdin, call.Items)
		stdin.WriteByte('\n')
		l.wanted++
	}
	cmd := shell.Command{Args: cmdline.Args("(" + d.run + ") 2>&1")}
	cmd.Stdin, cmd.Stdout, cmd.Env = &stdin, l, []string{"PYTHONHASHSEED=" + strconv.Itoa(nth)}
	cmd.Timeout = generatorTime + time.Duration(request.Each)*time.Millisecond
	res, err := t.execute(ctx, cmd)
	if err != nil {
		return b, err
	}
	if len(l.results) == 0 && nth == 1 {
		return b, faultf("the generator printed no line that starts with %q: %s%s", resultPrefix, t.relative(string(l.other.Data)), res.Output)
	}
	for _, input := range request.Inputs {
		if len(l.results) < len(input) {
			b.results = append(b.results, probe.Result{Status: probe.Died})
			return b, nil
		}
		r := probe.Result{Status: probe.Ran, Hits: map[int]int{}}
		for i, call := range l.results[:len(input)] {
			r.Parts = append(r.Parts, probe.Part{Label: fmt.Sprintf("the result of call %d", i+1), Text: t.relative(call.Parts[0].Text)})
			for line, n := range call.Hits {
				r.Hits[line] += n
			}
		}
		b.results, l.results = append(b.results, r), l.results[len(input):]
	}
	b.complete = true
	return b, nil
}
