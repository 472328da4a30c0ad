package limitbench_test

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"runtime"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/tenon-go/tenon"
	"github.com/tenon-go/tenon/agent/configure"
	"github.com/tenon-go/tenon/agent/eval"
	"github.com/tenon-go/tenon/agent/explain"
	"github.com/tenon-go/tenon/agent/validate"
	"github.com/tenon-go/tenon/metrics/diffscore"
	"github.com/tenon-go/tenon/runs"
	"github.com/tenon-go/tenon/tool"
	"github.com/tenon-go/tenon/tool/code"
	"github.com/tenon-go/tenon/tool/search"
	"github.com/tenon-go/tenon/tool/workspace"
	"github.com/tenon-go/tenon/workflow/recipe/catalog"
)

// A workload prepares input of n units, and returns the work on it.
type workload func(b *testing.B, n int) func(context.Context) error

const (
	goFunction     = "\n// Step# retries an order.\nfunc Step#(count int) int {\n\treturn Step0(count) + #\n}\n"
	pythonFunction = "\ndef step#(items):\n    for item in items:\n        total = step0(item) + #\n    return total\n"
	scriptFunction = "export function step#(items){for(const item of items){step0(item+#)}};"
)

// onFile calls a tool beside one file of n numbered pieces.
func onFile(name, piece string, newTool func(*workspace.Workspace) tool.Tool, args string) workload {
	return func(b *testing.B, n int) func(context.Context) error {
		head := map[string]string{".go": "package a\n"}[filepath.Ext(name)]
		ws := project(b, files{name: head + numbered(n, piece)})
		return func(ctx context.Context) error { return errorOf(call(ctx, newTool(ws), args)) }
	}
}

func findTool(ws *workspace.Workspace) tool.Tool {
	return code.FindTool(search.New(ws, search.Options{}))
}

// editing previews one edit of a file of n numbered pieces.
func editing(piece, find, replace string, want error) workload {
	return func(b *testing.B, n int) func(context.Context) error {
		ws := project(b, files{"a": numbered(n, piece)})
		return func(ctx context.Context) error {
			return expect(want, errorOf(ws.Preview(ctx, workspace.Operation{Type: workspace.OpEdit, File: "a", Find: find, Replace: replace, All: true})))
		}
	}
}

// repairing proposes to change each of n entries of a managed file, from "old" to "new".
func repairing(name, head, entry, tail string) workload {
	return func(b *testing.B, n int) func(context.Context) error {
		text := head + numbered(n, entry) + tail
		ws, c := project(b, files{name: text}), managing(name, strings.ReplaceAll(text, "old", "new"))
		return func(ctx context.Context) error { return errorOf(c.Propose(ctx, ws)) }
	}
}

// onText works on n numbered pieces.
func onText(piece string, work func(ctx context.Context, text string) error) workload {
	return func(_ *testing.B, n int) func(context.Context) error {
		text := numbered(n, piece)
		return func(ctx context.Context) error { return work(ctx, text) }
	}
}

func expect(want, err error) error {
	if !errors.Is(err, want) {
		return fmt.Errorf("got %.200q, and not %q", fmt.Sprint(err), fmt.Sprint(want))
	}
	return nil
}

const fileDiff = "--- a/f#\n+++ b/f#\n@@ -1,2 +1,2 @@\n same\n-old #\n+new #\n"

var workloads = []struct {
	name  string
	usual int
	workload
}{
	{"Read/lines", 20_000, onFile("a.txt", "line # of the text\n", code.ReadTool, `{"path":"a.txt"}`)},
	{"Grep/matching lines", 20_000, onFile("a.txt", "line # of the text\n", code.GrepTool, `{"pattern":"line \\d+"}`)},
	{"Grep/one line", 20_000, onFile("a.txt", "line # of the text ", code.GrepTool, `{"pattern":"line \\d+$"}`)},
	{"Search/functions", 1000, onFile("a.go", goFunction, findTool, `{"query":"retries an order"}`)},
	{"Search/one line", 1000, onFile("a.js", scriptFunction, findTool, `{"query":"step items"}`)},
	{"Search/query words", 500, func(b *testing.B, n int) func(context.Context) error {
		ws, query := project(b, files{"a.go": numbered(1000, goFunction)}), search.Query{Phrasings: []string{numbered(n, "Step# ")}}
		index := search.New(ws, search.Options{})
		return func(ctx context.Context) error { return errorOf(index.Search(ctx, query)) }
	}},
	{"Outline/Go", 2000, onFile("a.go", goFunction, code.OutlineTool, `{"path":"a.go"}`)},
	{"Outline/Python", 2000, onFile("a.py", pythonFunction, code.OutlineTool, `{"path":"a.py"}`)},
	{"Outline/one line", 2000, onFile("a.js", scriptFunction, code.OutlineTool, `{"path":"a.js"}`)},
	{"Outline/open brackets", 2000, onFile("a.cpp", "class A# { f(<[ ", code.OutlineTool, `{"path":"a.cpp"}`)},
	{"Map/functions", 2000, onFile("a.go", goFunction, code.MapTool, `{}`)},
	{"Behaviour/Go", 1000, onFile("a.go", goFunction, analysisTool("analyze_behaviour"), `{"path":"a.go"}`)},
	{"Behaviour/Python", 1000, onFile("a.py", pythonFunction, analysisTool("analyze_behaviour"), `{"path":"a.py"}`)},
	{"Behaviour/one line", 1000, onFile("a.js", scriptFunction, analysisTool("analyze_behaviour"), `{"path":"a.js"}`)},
	{"Components/types", 500, onFile("a.go", "type I# interface{ M#() }\ntype T# struct{}\nfunc (T#) M#() {}\n", analysisTool("analyze_components"), `{}`)},
	{"Environment/dependencies", 2000, onFile("requirements.txt", "package#==1.#\n", analysisTool("analyze_environment"), `{}`)},
	{"Walk/ignore files", 200, func(b *testing.B, n int) func(context.Context) error {
		contents := files{".gitignore": numbered(500, "*.out#\n")}
		for i := range n {
			contents[fmt.Sprintf("d%d/.gitignore", i)] = "build\n"
		}
		ws := project(b, contents)
		return func(ctx context.Context) error { return errorOf(code.Tree(ctx, ws, code.TreeOptions{})) }
	}},

	{"Edit/one place", 20_000, editing("line # of the text\n", "line 77 ", "row 77 ", nil)},
	{"Edit/every line", 20_000, editing("line # of the text\n", "line", "row", nil)},
	{"Edit/every tenth line", 20_000, editing("line # of the text\n", "7 of", "7 in", nil)},
	{"Edit/split one line", 5000, editing("item #,", ",", ",\n", nil)},
	{"Edit/miss", 20_000, editing("line # of the text\n", numbered(8, "row # of the text\n"), "", workspace.ErrNoMatch)},
	{"Edit/operations on one file", 100, func(b *testing.B, n int) func(context.Context) error {
		ws, ops := project(b, files{"a": numbered(5000, "line # of the text\n")}), make([]workspace.Operation, n)
		for i := range ops {
			ops[i] = workspace.Operation{Type: workspace.OpEdit, File: "a", Find: fmt.Sprintf("line %d ", i), Replace: "row "}
		}
		return func(ctx context.Context) error { return errorOf(ws.Preview(ctx, ops...)) }
	}},
	{"Edit/files", 1000, func(b *testing.B, n int) func(context.Context) error {
		ws, ops := project(b, nil), make([]workspace.Operation, n)
		for i := range ops {
			ops[i] = workspace.Operation{Type: workspace.OpCreate, File: fmt.Sprint("f", i), Content: goFunction}
		}
		return func(ctx context.Context) error { return errorOf(ws.Preview(ctx, ops...)) }
	}},
	{"Patch/files", 1000, func(b *testing.B, n int) func(context.Context) error {
		ws, patch := project(b, nil), numbered(n, fileDiff)
		return func(context.Context) error { return errorOf(ws.PatchPaths(patch)) }
	}},
	{"Patch/miss among equal lines", 2000, func(b *testing.B, n int) func(context.Context) error {
		ws := project(b, files{"a": strings.Repeat("0\n", 2*n)})
		patch := fmt.Sprintf("--- a/a\n+++ b/a\n@@ -1,%d +1,%d @@\n%s-1\n", n+1, n, strings.Repeat(" 0\n", n))
		return func(ctx context.Context) error {
			return expect(workspace.ErrNoMatch, errorOf(ws.ApplyPatch(ctx, patch)))
		}
	}},

	{"Configure/YAML", 1000, repairing("a.yaml", "", "key#: old\n", "")},
	{"Configure/YAML named items", 1000, repairing("a.yaml", "", "- name: item#\n  value: old\n", "")},
	{"Configure/JSON on one line", 1000, repairing("a.json", "{", `"key#":"old",`, `"last":1}`)},
	{"Configure/TOML", 1000, repairing("a.toml", "", "key# = 'old'\n", "")},
	{"Configure/env", 1000, repairing("example.env", "", "KEY#=old\n", "")},
	{"Configure/variables", 500, func(b *testing.B, n int) func(context.Context) error {
		ws, c := project(b, nil), managing("a.yaml", numbered(n, "key#: {{ v# }}\n"))
		c.Spec.Vars = map[string]any{}
		for i := range n {
			c.Spec.Vars[fmt.Sprint("v", i)] = fmt.Sprint("Text ", i)
		}
		return func(ctx context.Context) error { return errorOf(c.Propose(ctx, ws)) }
	}},
	{"Configure/files of a spec", 100, func(_ *testing.B, n int) func(context.Context) error {
		spec := "templates:\n  t: |\n" + numbered(n, "    key#: {{ 1 }}\n") + "files:\n" + numbered(n, "- {path: f#.yaml, template: t}\n")
		return func(context.Context) error { return errorOf(configure.ParseSpec("s.yaml", []byte(spec))) }
	}},
	{"Configure/mistakes of a spec", 5000, onText("key#: 1\n", func(_ context.Context, text string) error {
		return expect(configure.ErrInvalidSpec, errorOf(configure.ParseSpec("s.yaml", []byte(text))))
	})},

	{"Template/tags", 1000, onText("{% set v# = # %}{% if v# %}{{ v#|string }}{% endif %}\n", func(ctx context.Context, text string) error { return render(ctx, text, nil) })},
	{"Template/items", 5000, onText("word# ", func(ctx context.Context, text string) error {
		return render(ctx, "{% for w in text.split()|unique|sort %}{{ loop.index }} {{ w }}{% endfor %}", map[string]any{"text": text})
	})},
	{"Load/env file", 1000, func(b *testing.B, n int) func(context.Context) error {
		name := filepath.Join(project(b, files{"env": numbered(n, "KEY#=1\n")}).Dir(), "env")
		return func(ctx context.Context) error { return load(ctx, tenon.Options{EnvFile: name}) }
	}},
	{"Diffscore/files", 5000, onText(fileDiff, func(_ context.Context, text string) error {
		diff, err := diffscore.Parse(text)
		diffscore.Compare(diff, diffscore.Diff{}, diffscore.Options{})
		return err
	})},
	{"Stream/events", 4000, onText(`data: {"choices":[{"delta":{"content":"word# "}}]}`+"\n\n", func(ctx context.Context, text string) error {
		return generate(ctx, strings.NewReader(text+`data: {"choices":[{"finish_reason":"stop"}]}`+"\n\ndata: [DONE]\n\n"))
	})},
	{"Run/file", 50_000, onText("line # of the text\n", func(ctx context.Context, text string) error {
		return errorOf(runs.Execute(ctx, &runs.Manager{Store: runs.NewMemoryStore()}, runs.Options{Name: "job"}, 0, func(ctx context.Context, _ int) (int, error) {
			return 0, runs.WriteFile(ctx, "results/a", []byte(text))
		}))
	})},
	{"Citations", 200, func(b *testing.B, n int) func(context.Context) error {
		ws, answer := project(b, files{"a.go": numbered(2000, goFunction)}), numbered(n, "`Step#` is at a.go:1#. ")
		return func(context.Context) error {
			if len(explain.Check(ws, answer, nil).Citations) == 0 {
				return errors.New("no citation was found")
			}
			return nil
		}
	}},
	{"Validate/YAML", 1000, onText("key#: 1\n", validate.YAML())},
	{"Validate/TOML", 1000, onText("key# = 1\n", validate.TOML())},
	{"Suite/JSON Lines", 1000, suiteOf("s.jsonl", "", `{"id":"c#","input":"Why?","want":"So."}`+"\n")},
	{"Suite/YAML", 1000, suiteOf("s.yaml", "cases:\n", "- {id: c#, input: Why, want: So}\n")},
	{"Suite/TOML", 1000, suiteOf("s.toml", "", "[[cases]]\nid = 'c#'\ninput = 'Why?'\nwant = 'So.'\n")},
	{"Catalogue/recipes", 2000, onText(`{"id":"org.example.Recipe#","name":"Upgrade library #"}`+"\n", func(ctx context.Context, text string) error {
		recipes, err := catalog.ReadJSONL(strings.NewReader(text))
		if err != nil {
			return err
		}
		all, err := catalog.New(recipes, catalog.Options{})
		if err != nil {
			return err
		}
		return errorOf(all.Search(ctx, catalog.Query{Phrasings: []string{"upgrade library"}}))
	})},
}

func suiteOf(name, head, entry string) workload {
	return onText(entry, func(_ context.Context, text string) error {
		return errorOf(eval.ParseSuite[string, string](name, []byte(head+text)))
	})
}

// cpuTime varies less than the clock does with a machine's other work.
func cpuTime() time.Duration { return cpuTimeOf(syscall.RUSAGE_SELF) }

func cpuTimeOf(who int) time.Duration {
	var usage syscall.Rusage
	_ = syscall.Getrusage(who, &usage)
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
}

// BenchmarkTenTimes reports the mean CPU time of each workload at its usual size and at ten times that, and
// the ratios of time and of bytes allocated. Linear work has 10, and quadratic work 100.
func BenchmarkTenTimes(b *testing.B) {
	for _, c := range workloads {
		b.Run(c.name, func(b *testing.B) {
			works := [2]func(context.Context) error{c.workload(b, c.usual), c.workload(b, 10*c.usual)}
			spent, bytes := [2]time.Duration{}, [2]uint64{}
			for b.Loop() {
				for size, work := range works {
					runtime.GC()
					bytes[size] = allocated(func() {
						began := cpuTime()
						require.NoError(b, work(b.Context()))
						spent[size] += cpuTime() - began
					})
				}
			}
			b.ReportMetric(0, "ns/op")
			b.ReportMetric(spent[0].Seconds()*1e3/float64(b.N), "ms-usual")
			b.ReportMetric(spent[1].Seconds()*1e3/float64(b.N), "ms-tenfold")
			b.ReportMetric(float64(bytes[1])/1e6, "MB-tenfold")
			b.ReportMetric(float64(spent[1])/float64(spent[0]), "x-time")
			b.ReportMetric(float64(bytes[1])/float64(bytes[0]), "x-bytes")
		})
	}
}
