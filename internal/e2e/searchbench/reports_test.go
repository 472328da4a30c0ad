package searchbench

import (
	"encoding/json"
	"flag"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/tenon-go/tenon/tool/search"
	"github.com/tenon-go/tenon/tool/workspace"
)

var (
	reports = flag.String("reports", "", "bug reports with the files that their fixes changed, in JSON Lines")
	clones  = flag.String("clones", "", "a directory with a git clone of each of their repositories at OWNER/NAME")
)

// A report is a long query, with the revision to search and what its fix changed there.
type report struct {
	Repo, Revision, Query string
	Relevant              []string
	// Changed is known only for a report that is made from a commit.
	Changed []lines
}

type lines struct {
	Path       string
	Start, End int
}

// A score counts the reports, and those with a fixed file first, with one in the first five files, and with a
// changed line in the first five hits.
type score struct{ reports, first, five, excerpt int }

func (s *score) add(r report, found []search.Hit) {
	var files []string
	for _, hit := range found {
		if !slices.Contains(files, hit.Path) {
			files = append(files, hit.Path)
		}
	}
	s.reports++
	place := slices.IndexFunc(files, func(name string) bool { return slices.Contains(r.Relevant, name) })
	if place == 0 {
		s.first++
	}
	if 0 <= place && place < 5 {
		s.five++
	}
	if slices.ContainsFunc(found[:min(5, len(found))], func(hit search.Hit) bool {
		return slices.ContainsFunc(r.Changed, func(at lines) bool { return at.Path == hit.Path && at.Start <= hit.End && hit.Start <= at.End })
	}) {
		s.excerpt++
	}
}

func (s *score) publish(b *testing.B) {
	percent := func(n int) float64 { return 100 * float64(n) / float64(s.reports) }
	b.ReportMetric(float64(s.reports), "reports")
	b.ReportMetric(percent(s.first), "%first")
	b.ReportMetric(percent(s.five), "%five")
	if s.excerpt > 0 {
		b.ReportMetric(percent(s.excerpt), "%excerpt")
	}
	b.ReportMetric(0, "ns/op")
}

// BenchmarkReports reports how often the file that a fix changed is first, and among the first five.
func BenchmarkReports(b *testing.B) {
	if *reports == "" || *clones == "" {
		b.Skip("-reports and -clones are not both set")
	}
	data, err := os.ReadFile(*reports)
	require.NoError(b, err)
	var names []string
	byRepo := map[string][]report{}
	for line := range strings.Lines(string(data)) {
		var r report
		require.NoError(b, json.Unmarshal([]byte(line), &r))
		if byRepo[r.Repo] == nil {
			names = append(names, r.Repo)
		}
		byRepo[r.Repo] = append(byRepo[r.Repo], r)
	}
	var total score
	for _, name := range names {
		b.Run(path.Base(name), func(b *testing.B) { scoreReports(b, filepath.Join(*clones, name), byRepo[name], &total) })
	}
	b.Run("all", total.publish)
}

// scoreReports takes one tree of its own through the revisions, so that only what differs is indexed again.
// The clone is only read.
func scoreReports(b *testing.B, clone string, reports []report, total *score) {
	tree, indexFile := b.TempDir(), filepath.Join(b.TempDir(), "index")
	ws, err := workspace.Open(tree, workspace.Options{})
	require.NoError(b, err)
	defer ws.Close()
	index := search.New(ws, search.Options{})
	var own score
	for _, r := range reports {
		git(b, clone, []string{"GIT_INDEX_FILE=" + indexFile, "GIT_WORK_TREE=" + tree}, "read-tree", "-u", "--reset", "--end-of-options", r.Revision)
		found, err := index.Search(b.Context(), search.Query{Phrasings: []string{r.Query}, Limit: *hits})
		require.NoError(b, err)
		own.add(r, found.Hits)
		total.add(r, found.Hits)
	}
	own.publish(b)
}

func git(tb testing.TB, dir string, env []string, args ...string) string {
	cmd := exec.CommandContext(tb.Context(), "git", args...)
	var complaint strings.Builder
	cmd.Dir, cmd.Env, cmd.Stderr = dir, append(os.Environ(), env...), &complaint
	out, err := cmd.Output()
	require.NoError(tb, err, complaint.String())
	return string(out)
}

func TestScoreCountsDistinctFilesAndChangedLines(t *testing.T) {
	var found []search.Hit
	for _, name := range strings.Fields("a a b c d e f") {
		found = append(found, search.Hit{Path: name, Start: 10, End: 20})
	}
	var s score
	s.add(report{Relevant: []string{"a"}, Changed: []lines{{"a", 20, 22}}}, found)
	s.add(report{Relevant: []string{"b"}, Changed: []lines{{"b", 21, 22}}}, found)
	s.add(report{Relevant: []string{"e"}, Changed: []lines{{"e", 10, 10}}}, found)
	s.add(report{Relevant: []string{"f"}}, found)
	require.Equal(t, score{reports: 4, first: 1, five: 3, excerpt: 1}, s)
}
