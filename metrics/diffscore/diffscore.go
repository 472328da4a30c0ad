// Package diffscore says how much of one diff another reproduces, as precision, recall and F1.
//
// Each added line is a change, made of the file's new path and the line's exact text; each removed line
// is one, with the old path. Blank lines count. Line numbers, order and context do not. Changes are a
// multiset: of one that is expected N times and made M times, min(N, M) are true.
//
// Read both diffs with [Parse], and hand them to [Compare].
package diffscore

import (
	"maps"
	"math"
	"slices"
)

// Options adjusts [Compare]. The zero value works.
type Options struct {
	// Skip lists the files to leave out, by their paths from the root. Nil stands for [DefaultSkip]; an
	// empty list skips nothing.
	Skip []string
}

// DefaultSkip returns the files that running a recipe through Gradle may leave behind.
func DefaultSkip() []string { return []string{"gradlew", "gradlew.bat", "rewrite.gradle"} }

// Score is the result of [Compare]. Ratios are rounded to four decimals, and one with a zero
// denominator is 0.
type Score struct {
	Expected       int     `json:"total_expected_changes"`
	Resulting      int     `json:"total_resulting_changes"`
	TruePositives  int     `json:"true_positives"`
	FalsePositives int     `json:"false_positives"`
	FalseNegatives int     `json:"false_negatives"`
	Precision      float64 `json:"precision"`
	Recall         float64 `json:"recall"`
	F1             float64 `json:"f1_score"`
	// Perfect says that nothing is missed and nothing is extra, which also holds of two empty diffs.
	Perfect bool `json:"is_perfect_match"`
}

// Result is a score, and the lines that lowered it.
type Result struct {
	Score
	// Files lists, by path, the files with a missed or an extra line.
	Files []File `json:"files,omitempty"`
}

// File is where two diffs disagree about one path. Lines are in the order of their diff.
type File struct {
	Path   string `json:"path"`
	Missed []Line `json:"missed,omitempty"`
	Extra  []Line `json:"extra,omitempty"`
}

// Line is an added or a removed line, without its line end.
type Line struct {
	Added bool   `json:"added"`
	Text  string `json:"text"`
}

// String returns the line as a diff shows it.
func (l Line) String() string {
	if l.Added {
		return "+" + l.Text
	}
	return "-" + l.Text
}

// Change is a line in its file.
type Change struct {
	Path string
	Line
}

// Changes returns the changes that [Compare] counts, file by file, with removed lines first.
func (d Diff) Changes(opts Options) []Change {
	skip := opts.Skip
	if skip == nil {
		skip = DefaultSkip()
	}
	var changes []Change
	for _, file := range d.sections {
		if slices.ContainsFunc(skip, func(path string) bool { return path != "" && (path == file.oldPath || path == file.newPath) }) {
			continue
		}
		for _, text := range file.removed {
			changes = append(changes, Change{file.oldPath, Line{Text: text}})
		}
		for _, text := range file.added {
			changes = append(changes, Change{file.newPath, Line{Added: true, Text: text}})
		}
	}
	return changes
}

// Compare scores actual against expected.
func Compare(expected, actual Diff, opts Options) Result {
	wanted, made := expected.Changes(opts), actual.Changes(opts)
	missed, extra := subtract(wanted, made), subtract(made, wanted)
	matched := len(wanted) - len(missed)
	result := Result{Score: Score{
		Expected:       len(wanted),
		Resulting:      len(made),
		TruePositives:  matched,
		FalsePositives: len(extra),
		FalseNegatives: len(missed),
		Precision:      ratio(matched, len(made)),
		Recall:         ratio(matched, len(wanted)),
		F1:             ratio(2*matched, len(wanted)+len(made)),
		Perfect:        len(missed)+len(extra) == 0,
	}}
	files := map[string]File{}
	for i, change := range slices.Concat(missed, extra) {
		file := files[change.Path]
		file.Path = change.Path
		if i < len(missed) {
			file.Missed = append(file.Missed, change.Line)
		} else {
			file.Extra = append(file.Extra, change.Line)
		}
		files[change.Path] = file
	}
	for _, path := range slices.Sorted(maps.Keys(files)) {
		result.Files = append(result.Files, files[path])
	}
	return result
}

// subtract returns what is left of one multiset without the other.
func subtract(from, other []Change) (left []Change) {
	counts := make(map[Change]int, len(other))
	for _, change := range other {
		counts[change]++
	}
	for _, change := range from {
		if counts[change]--; counts[change] < 0 {
			left = append(left, change)
		}
	}
	return left
}

func ratio(part, whole int) float64 {
	if whole == 0 {
		return 0
	}
	return math.RoundToEven(float64(part)/float64(whole)*1e4) / 1e4
}
