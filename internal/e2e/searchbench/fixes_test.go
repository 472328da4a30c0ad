package searchbench

import (
	"cmp"
	"flag"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/tenon-go/tenon/internal/testfile"
)

var fixes = flag.String("fixes", "", "git clones to make reports from, as DIR or DIR@REVISION, with commas between")

const (
	fixesPerClone = 30
	leastFixWords = 25
	mostFixFiles  = 3
)

var (
	fixSubject = regexp.MustCompile(`(?i)\b(fix(es|ed)?|bug|panic|crash|regression)\b`)
	choreWords = regexp.MustCompile(`(?i)\b(typos?|docs?|lint|clippy|comments?|tests?|ci|chore|warnings?|javadoc|revert)\b`)
	trailer    = regexp.MustCompile(`(?m)^[\w-]+(-[bB]y|-Id|RevId): .*$`)
	hunkHeader = regexp.MustCompile(`^@@ -(\d+)(?:,(\d+))? `)
)

// BenchmarkFixes is BenchmarkReports for any repository: the message of a commit that fixes a bug is the
// query, and the commit's parent is searched.
func BenchmarkFixes(b *testing.B) {
	if *fixes == "" {
		b.Skip("-fixes is not set")
	}
	var total score
	for clone := range strings.SplitSeq(*fixes, ",") {
		dir, revision, _ := strings.Cut(clone, "@")
		b.Run(filepath.Base(dir), func(b *testing.B) {
			found := fixesOf(b, dir, cmp.Or(revision, "HEAD"))
			require.NotEmpty(b, found, "no commit is a fix with a long message")
			scoreReports(b, dir, found, &total)
		})
	}
	b.Run("all", total.publish)
}

// fixesOf returns the latest fixes that have a long message and change a few source files.
func fixesOf(tb testing.TB, dir, revision string) (found []report) {
	for commit := range strings.SplitSeq(git(tb, dir, nil, "log", "-z", "--no-merges", "--format=%H %P%n%B", "--end-of-options", revision), "\x00") {
		head, message, _ := strings.Cut(commit, "\n")
		message = strings.TrimSpace(trailer.ReplaceAllString(message, ""))
		subject, _, _ := strings.Cut(message, "\n")
		ids := strings.Fields(head)
		if len(ids) != 2 || !fixSubject.MatchString(subject) || choreWords.MatchString(subject) || len(strings.Fields(message)) < leastFixWords {
			continue
		}
		r := report{Repo: filepath.Base(dir), Revision: ids[1], Query: message}
		r.Changed = changedSource(git(tb, dir, nil, "diff-tree", "-r", "-U0", "--diff-filter=M", ids[1], ids[0]))
		for _, at := range r.Changed {
			r.Relevant = slices.Compact(append(r.Relevant, at.Path))
		}
		if n := len(r.Relevant); 0 < n && n <= mostFixFiles {
			if found = append(found, r); len(found) == fixesPerClone {
				break
			}
		}
	}
	return found
}

// changedSource returns the old lines that a patch changes, or adds lines after, in source files other than tests.
func changedSource(patch string) (changed []lines) {
	name := ""
	for line := range strings.SplitSeq(patch, "\n") {
		if rest, ok := strings.CutPrefix(line, "--- a/"); ok {
			name = rest
		}
		isSource := slices.Contains([]string{".go", ".ts", ".tsx", ".java", ".rs", ".py"}, path.Ext(name))
		if m := hunkHeader.FindStringSubmatch(line); m != nil && isSource && testfile.RoleOf(name) == testfile.None {
			start, _ := strconv.Atoi(m[1])
			count, _ := strconv.Atoi(m[2])
			changed = append(changed, lines{name, start, start + max(count, 1) - 1})
		}
	}
	return changed
}

func TestChangedSourceLeavesOutTestsAndProse(t *testing.T) {
	const patch = "--- a/a.go\n@@ -3,2 +3 @@\n@@ -9,0 +9 @@\n@@ -12 +13 @@\n--- a/a_test.go\n@@ -1 +1 @@\n--- a/README.md\n@@ -1 +1 @@\n"
	require.Equal(t, []lines{{"a.go", 3, 4}, {"a.go", 9, 9}, {"a.go", 12, 12}}, changedSource(patch))
}
