package outline_test

import (
	"bytes"
	"encoding/json"
	"flag"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/tenon-go/tenon/tool/outline"
)

var differences = flag.Bool("differences", false, "print each definition on which the scanner and a parser differ")

// A match is a definition as ast-grep prints it.
type match struct {
	File, RuleID  string
	Range         lines
	MetaVariables struct {
		Single struct {
			Name struct {
				Text  string
				Range lines
			}
		}
	}
}

type lines struct{ Start, End struct{ Line int } }

// ends has the last line of each definition, by "line name".
type ends map[string]int

func (e ends) add(line int, name string, end int) {
	if !strings.Contains(name, "operator") && strings.Index(name, "<") > 0 && !strings.Contains(name, ">::") {
		name, _, _ = strings.Cut(name, "<") // A specialization of a template has its name.
	}
	name = strings.Trim(name[strings.LastIndexAny(name, ".:")+1:], "\"'`")
	e[fmt.Sprint(line, " ", strings.ReplaceAll(name, " ", ""))] = end
}

func runParser(t testing.TB, program string, args ...string) map[string][]match {
	out, err := exec.CommandContext(t.Context(), program, args...).Output()
	require.NoError(t, err, program)
	byFile := map[string][]match{}
	for decoder := json.NewDecoder(bytes.NewReader(out)); decoder.More(); {
		var m match
		require.NoError(t, decoder.Decode(&m))
		byFile[filepath.Clean(m.File)] = append(byFile[filepath.Clean(m.File)], m)
	}
	return byFile
}

// outermost leaves out what is defined inside a function, as an outline does.
func outermost(matches []match) ends {
	found := ends{}
	for _, m := range matches {
		if name := m.MetaVariables.Single.Name; !slices.ContainsFunc(matches, func(outer match) bool {
			return strings.HasPrefix(outer.RuleID, "function") && outer.Range != m.Range &&
				outer.Range.Start.Line <= m.Range.Start.Line && m.Range.End.Line <= outer.Range.End.Line
		}) {
			found.add(name.Range.Start.Line+1, name.Text, m.Range.End.Line+1)
		}
	}
	return found
}

// compared returns the definitions of the kinds that the parser was asked for.
func compared(o outline.Outline) ends {
	found := ends{}
	for _, d := range o.Definitions {
		wanted := d.Kind.Callable() || d.Kind.IsType()
		switch o.Language {
		case "Go":
			wanted = true
		case "C", "C++":
			wanted = wanted && !d.Bodyless
		case "Ruby", "Elixir":
			wanted = d.Kind != outline.Impl
		case "JavaScript", "TypeScript":
			wanted = wanted && (d.Name != "default" || d.Depth > 0)
		case "C#":
			wanted = wanted && !strings.HasPrefix(d.Name, "operator")
		case "Solidity":
			wanted = !slices.Contains([]string{"constructor", "receive", "fallback"}, d.Name)
		}
		if wanted {
			found.add(d.Line, d.Name, d.End)
		}
	}
	return found
}

// A tally counts the definitions that the scanner found, that a parser found, and that both did.
type tally struct{ files, ours, theirs, both, sameEnd float64 }

func (t *tally) add(got, want ends) {
	t.files, t.ours, t.theirs = t.files+1, t.ours+float64(len(got)), t.theirs+float64(len(want))
	for key, end := range got {
		if want[key] > 0 {
			t.both++
		}
		if want[key] == end {
			t.sameEnd++
		}
	}
}

func (t *tally) report(b *testing.B, suffix string) {
	b.ReportMetric(t.files, "files"+suffix)
	b.ReportMetric(t.theirs, "definitions"+suffix)
	b.ReportMetric(100*t.both/t.ours, "%precision"+suffix)
	b.ReportMetric(100*t.both/t.theirs, "%recall"+suffix)
	b.ReportMetric(100*t.sameEnd/t.both, "%ends"+suffix)
}

// reference returns what a parser finds in a file, and whether it met no syntax error.
func reference(file source, matches []match) (found ends, clean bool) {
	if outline.Language(file.path) == "Go" {
		parsed := outline.Of(file.path, file.text)
		return compared(parsed), parsed.Exact
	}
	definitions := slices.DeleteFunc(slices.Clone(matches), func(m match) bool { return strings.HasPrefix(m.RuleID, "error") })
	return outermost(definitions), len(definitions) == len(matches)
}

// BenchmarkAgreement compares the scanner with go/parser, Python's ast and ast-grep. The last two must
// be on the PATH. Figures that end in -clean are for the files that the parser read without an error.
func BenchmarkAgreement(b *testing.B) {
	files := readCorpus(b)
	// An outline reads a header as C++, so ast-grep must too.
	config := filepath.Join(b.TempDir(), "sgconfig.yml")
	require.NoError(b, os.WriteFile(config, []byte("ruleDirs: []\nlanguageGlobs: {cpp: ['*.h'], ruby: ['*.rake']}\n"), 0o600))
	parsed := runParser(b, "ast-grep", "scan", "--config", config, "--rule", "testdata/definitions.yml", "--json=stream",
		"--no-ignore", "hidden", "--no-ignore", "vcs", "--no-ignore", "dot", *corpus)
	maps.Copy(parsed, runParser(b, "python3", "testdata/python_outline.py", *corpus))

	for _, language := range slices.Sorted(maps.Keys(files)) {
		b.Run(language, func(b *testing.B) {
			var all, cleanOnly tally
			for _, file := range files[language] {
				got := compared(outline.Scan(file.path, file.text))
				want, clean := reference(file, parsed[file.path])
				if language == "Go" && !clean {
					continue // The reference would be the scanner itself.
				}
				if all.add(got, want); clean {
					cleanOnly.add(got, want)
				}
				if *differences && clean {
					printDifferences(file.path, got, want)
				}
			}
			b.ReportMetric(0, "ns/op")
			all.report(b, "")
			cleanOnly.report(b, "-clean")
		})
	}
}

func printDifferences(path string, got, want ends) {
	all := maps.Clone(got)
	maps.Copy(all, want)
	for _, key := range slices.Sorted(maps.Keys(all)) {
		if got[key] != want[key] {
			fmt.Printf("%s:%s: ends at %d, the parser's at %d\n", path, key, got[key], want[key])
		}
	}
}
