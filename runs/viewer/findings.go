package viewer

import (
	"bytes"
	"encoding/json"
	"fmt"
)

const (
	findingsFile    = "results/findings.json"
	findingsFormat  = "tenon.findings"
	findingsVersion = 1
	findingsPerPage = 50
)

// findingsReport is an audit's artifact. A nil one is a run without any.
type findingsReport struct {
	Format                     string
	Version                    int
	Complete                   bool
	Stopped, Detector, Summary string
	Notes                      []string

	Findings, Known, Rejected, Unverified, Unreviewed []finding
	Unread                                            []struct {
		location
		Reason string
	}
	// Problem says why the file could not be read.
	Problem string `json:"-"`
}

type finding struct {
	ID, Title, Severity, Confidence, Category            string
	Description, Scenario, Recommendation, Claim, Reason string
	Location                                             location
	Reproduction                                         *struct{ Outcome, Reason, Command, File, Test, Output string }
	// List names the list of the report that has it.
	List string `json:"-"`
}

type location struct {
	File, Symbol, Snippet string
	Start, End            int
}

func (l location) String() string {
	switch {
	case l.Start == 0:
		return l.File
	case l.End <= l.Start:
		return fmt.Sprintf("%s:%d", l.File, l.Start)
	default:
		return fmt.Sprintf("%s:%d-%d", l.File, l.Start, l.End)
	}
}

func parseFindings(data []byte) *findingsReport {
	if data == nil {
		return nil
	}
	var report findingsReport
	err := json.Unmarshal(bytes.TrimPrefix(data, []byte("\uFEFF")), &report)
	switch {
	case report.Format == findingsFormat && report.Version != findingsVersion:
		return &findingsReport{Problem: fmt.Sprintf("it has version %d, and this release reads version %d", report.Version, findingsVersion)}
	case err != nil:
		return &findingsReport{Problem: err.Error()}
	case report.Format != findingsFormat:
		return &findingsReport{Problem: "its format is not " + findingsFormat}
	}
	return &report
}

func (r *findingsReport) count() int {
	if r == nil {
		return 0
	}
	return len(r.Findings)
}

func (r *findingsReport) incomplete() bool { return r != nil && r.Problem == "" && !r.Complete }

type findingList struct {
	Report *findingsReport
	Lists  []choice
	Items  []finding
	Pager  pager
}

func (r *findingsReport) list(at address) *findingList {
	list := &findingList{Report: r}
	if r == nil {
		return list
	}
	var unread, chosen []finding
	for _, gap := range r.Unread {
		unread = append(unread, finding{Location: gap.location, Reason: gap.Reason})
	}
	list.Lists = []choice{{Name: "all", Link: at.ToOnly(""), Current: at.Only == ""}}
	for _, part := range []struct {
		name  string
		items []finding
	}{
		{"confirmed", r.Findings}, {"unreviewed", r.Unreviewed}, {"unread", unread},
		{"known", r.Known}, {"unverified", r.Unverified}, {"rejected", r.Rejected},
	} {
		list.Lists[0].Count += len(part.items)
		list.Lists = append(list.Lists, choice{part.name, at.ToOnly(part.name), len(part.items), at.Only == part.name})
		for _, item := range part.items {
			if item.List = part.name; at.Only == "" || at.Only == part.name {
				chosen = append(chosen, item)
			}
		}
	}
	list.Items, list.Pager = paginate(chosen, at, findingsPerPage)
	return list
}
