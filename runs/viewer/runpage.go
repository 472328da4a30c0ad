package viewer

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/tenon-go/tenon/runs"
)

const rowsPerPage = 100

// runPage has the one tab that is open, or all of them in an export.
type runPage struct {
	*runs.Run
	At        address
	Elapsed   time.Duration
	MayAnswer bool
	// Answered says that the run only waits to be resumed, and Woken that the program which serves the page does that.
	Answered, Woken bool
	Questions       questionList
	Tabs            []choice
	// Shortfall says why an audit is incomplete.
	Shortfall string
	// Fate is that of the run's result, if that is a patch.
	Fate fate
	// Turn is set if the run makes a reply in a thread.
	Turn turnInput
	Pane pane
	// Archive has what the pane of an export can show.
	Archive []pane

	Thread   *threadView
	Graphs   *graphs
	Timeline *timeline
	Costs    *costTable
	Problems *problemTable
	Patches  *patchList
	Findings *findingList
	Files    *fileList
}

type fileList struct {
	Names []string
	Pager pager
}

func newRunPage(ctx context.Context, t *trace, at address) (page *runPage, err error) {
	page = &runPage{Run: t.Run, At: at, Elapsed: t.elapsed, Shortfall: t.findings.Shortfall()}
	page.Turn, _ = turnOf(t.Name, t.Input)
	if t.result != nil {
		page.Fate = t.result.Fate
	}
	if page.Pane, err = t.pane(at); err != nil {
		return nil, err
	}
	page.Answered, page.Questions = allAnswered(t.Run), t.questionList()
	// opens adds a tab, and reports whether it is to be filled. The first is open by default.
	opens := func(name string, count int) bool {
		current := !at.Static && (name == at.Tab || at.Tab == "" && len(page.Tabs) == 0)
		page.Tabs = append(page.Tabs, choice{name, at.ToTab(name), count, current})
		return current || at.Static
	}
	if t.thread == nil {
		err = page.fillWork(ctx, t, opens)
	} else if opens("thread", t.thread.Turns) {
		page.Thread, err = t.threadView(ctx, at)
	}
	if err != nil {
		return nil, err
	}
	if opens("files", len(t.files)) {
		page.Files = &fileList{}
		page.Files.Names, page.Files.Pager = paginate(t.files, at, rowsPerPage)
	}
	if at.Static {
		page.Archive = append(page.Archive, page.Pane)
		for _, c := range t.calls {
			page.Archive = append(page.Archive, t.callPane(c, at))
		}
	} else if !slices.ContainsFunc(page.Tabs, func(tab choice) bool { return tab.Current }) {
		return nil, fmt.Errorf("tab %.20q: %w", at.Tab, runs.ErrNotFound)
	}
	return page, nil
}

// Standing is that of the run or, while a thread's reply is under way, of the reply.
func (p *runPage) Standing() listed {
	if p.Thread != nil && p.Thread.Replying != nil && p.Thread.Replying.Status != runs.Done {
		return *p.Thread.Replying
	}
	return listed{State: p.State, Answered: p.Answered}
}

// HasPane reports whether the open tab has calls to choose from.
func (p *runPage) HasPane() bool { return p.Timeline != nil || p.Problems != nil }

// fillWork adds the tabs of a run that is not a thread.
func (p *runPage) fillWork(ctx context.Context, t *trace, opens func(name string, count int) bool) (err error) {
	at := p.At
	if opens("calls", 0) {
		p.Graphs, p.Timeline = t.graphs(at), t.timeline(at)
	}
	if opens("cost", 0) {
		p.Costs = t.costs(at)
	}
	if opens("problems", len(t.failed)+len(t.repeated)) {
		p.Problems = t.problemTable(at)
	}
	if opens("patches", len(t.patches)) {
		if p.Patches, err = t.patchList(ctx, at); err != nil {
			return err
		}
	}
	if opens("findings", t.findings.count()) {
		p.Findings = t.findings.list(at)
	}
	return nil
}

// Poll is the time between the page's requests, in milliseconds.
func (p *runPage) Poll() int {
	if p.Status == runs.Done && p.Thread == nil {
		return 10_000
	}
	return 1000
}
