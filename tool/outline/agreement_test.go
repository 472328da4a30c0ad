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

	"github.com/stretchr/testify/assert"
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
	name = strings.Trim(name[strings.LastIndexAny(name, ".:")+1:], "\"'`")
	e[fmt.Sprint(line, " ", strings.ReplaceAll(name, " ", ""))] = end
}

func runParser(t *testing.T, program string, args ...string) map[string][]match {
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

// TestAgreement holds the scanner against go/parser, Python's ast and ast-grep. The last two must be
// on the PATH.
func TestAgreement(t *testing.T) {
	files := readCorpus(t)
	// An outline reads a header as C++, so ast-grep must too.
	config := filepath.Join(t.TempDir(), "sgconfig.yml")
	require.NoError(t, os.WriteFile(config, []byte("ruleDirs: []\nlanguageGlobs: {cpp: ['*.h'], ruby: ['*.rake']}\n"), 0o600))
	parsed := runParser(t, "ast-grep", "scan", "--config", config, "--rule", "testdata/definitions.yml", "--json=stream",
		"--no-ignore", "hidden", "--no-ignore", "vcs", "--no-ignore", "dot", *corpus)
	maps.Copy(parsed, runParser(t, "python3", "testdata/python_outline.py", *corpus))

	for _, language := range slices.Sorted(maps.Keys(files)) {
		var ours, theirs, both, sameEnd float64
		for _, file := range files[language] {
			got, want := compared(outline.Scan(file.path, file.text)), outermost(parsed[file.path])
			if language == "Go" {
				exact := outline.Of(file.path, file.text)
				if !exact.Exact {
					continue
				}
				want = compared(exact)
			}
			ours, theirs = ours+float64(len(got)), theirs+float64(len(want))
			all := maps.Clone(got)
			maps.Copy(all, want)
			for _, key := range slices.Sorted(maps.Keys(all)) {
				if got[key] > 0 && want[key] > 0 {
					both++
				}
				if got[key] == want[key] {
					sameEnd++
				} else if *differences {
					t.Logf("%s %s:%s: ends at %d, the parser's at %d", language, file.path, key, got[key], want[key])
				}
			}
		}
		t.Logf("| %s | %d | %.0f | %.1f%% | %.1f%% | %.1f%% |", language, len(files[language]), theirs, 100*both/ours, 100*both/theirs, 100*sameEnd/both)
		if theirs >= 200 {
			assert.Greater(t, sameEnd/theirs, 0.85, language)
		}
	}
}
