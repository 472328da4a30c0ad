package optimize

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/tenon-go/tenon/tool/outline"
	"github.com/tenon-go/tenon/workflow/optimize/verify"
)

// Place is a range of lines, counted from 1 and with both ends included.
type Place struct {
	File     string `json:"file"`
	Function string `json:"function,omitempty" jsonschema:"the function at those lines, as Name or Type.Name"`
	Start    int    `json:"start"`
	End      int    `json:"end"`
}

// String returns, for instance, "ids.go:7-15 Unique".
func (p Place) String() string {
	if p.Start == 0 {
		return strings.TrimSpace(p.File + " " + p.Function)
	}
	return strings.TrimSpace(fmt.Sprintf("%s:%d-%d %s", p.File, p.Start, p.End, p.Function))
}

// in returns the lines of p in source, which must have them.
func (p Place) in(source string) string { return strings.Join(linesOf(source)[p.Start-1:p.End], "") }

func linesOf(source string) []string { return slices.Collect(strings.Lines(source)) }

func (p Place) shareOf(profile []verify.Hotspot) (share float64) {
	for _, spot := range profile {
		if spot.File == p.File && spot.Line >= p.Start && spot.Line <= p.End {
			share += spot.Share
		}
	}
	return share
}

// locate returns the definition that p names and, of several with that name, the nearest. It is p itself
// if p names none, or the language has no outline.
func (p Place) locate(source string) (found Place, ok bool) {
	o := outline.Of(p.File, []byte(source))
	if p.Function == "" || o.Language == "" {
		return p, true
	}
	distance := func(start, end int) int { return max(0, start-p.End, p.Start-end) }
	for _, def := range o.Definitions {
		if (def.Name == p.Function || def.Qualified() == p.Function) && (!ok || distance(def.Start, def.End) < distance(found.Start, found.End)) {
			found, ok = Place{File: p.File, Function: def.Qualified(), Start: def.Start, End: def.End}, true
		}
	}
	return found, ok
}

// check reports whether source, the text of the file, has the lines and the function that p names.
func (p Place) check(source string) error {
	if n := len(linesOf(source)); p.Start < 1 || p.End < p.Start || p.End > n {
		return fmt.Errorf("%s: the file has lines 1 to %d; give lines that you have read", p, n)
	}
	switch def, ok := p.locate(source); {
	case !ok:
		return fmt.Errorf("%s: the file defines no such function; give its exact name, or none", p)
	case def.End < p.Start || def.Start > p.End:
		return fmt.Errorf("%s: that function is at lines %d to %d", p, def.Start, def.End)
	}
	return nil
}

// Level is a model's estimate. It is empty if no model gave one.
type Level string

// The levels.
const (
	Low    Level = "low"
	Medium Level = "medium"
	High   Level = "high"
)

func (l Level) rank() int { return slices.Index([]Level{Low, Medium, High}, l) + 1 }

// Assessment is a model's opinion of a piece of code. Nothing has checked it.
type Assessment struct {
	Rationale  string `json:"rationale" jsonschema:"why the code is slow"`
	Change     string `json:"change" jsonschema:"what to do, in one sentence"`
	Impact     Level  `json:"impact" enum:"low,medium,high"`
	Confidence Level  `json:"confidence" enum:"low,medium,high"`
	Risk       Level  `json:"risk" enum:"low,medium,high" jsonschema:"of changing what the code does"`
}

// Opportunity is a place at which the code may be made faster.
type Opportunity struct {
	Place
	Assessment
	// OtherFiles may be changed too.
	OtherFiles []string `json:"other_files,omitempty"`
	// Share is the part of the CPU profile that its function has, from 0 to 1. The program sets it.
	Share float64 `json:"profile_share,omitempty"`
}

func (o Opportunity) files() []string { return append([]string{o.File}, o.OtherFiles...) }

// rank puts first what the profile shows, since only there can a gain be proven.
func rank(opportunities []Opportunity) {
	score := func(o Opportunity) int { return o.Impact.rank() * o.Confidence.rank() }
	slices.SortStableFunc(opportunities, func(a, b Opportunity) int {
		return cmp.Or(cmp.Compare(b.Share*float64(score(b)), a.Share*float64(score(a))), score(b)-score(a), cmp.Compare(b.Share, a.Share), a.Risk.rank()-b.Risk.rank())
	})
}
