package verify

import (
	"context"

	"github.com/tenon-go/tenon/runs"
	"github.com/tenon-go/tenon/tool/workspace"
)

// A Recheck is what [Verifier.Again] found.
type Recheck struct {
	// State is that of the tree now. It is nil outside a run.
	State workspace.State `json:"state,omitempty"`
	// Result replaces the earlier one. It is nil if the tree has not changed.
	Result *Result `json:"result,omitempty"`
}

// Again keeps a result true through a resume. If the tree of ws is no longer in the state that was judged,
// it calls judge on a copy of ws as it is now. Outside a run it does nothing.
func (v Verifier) Again(ctx context.Context, ws *workspace.Workspace, judged workspace.State,
	judge func(context.Context, *workspace.Workspace) (*Result, error),
) (Recheck, error) {
	if runs.ID(ctx) == "" {
		return Recheck{}, nil
	}
	holds := func(ctx context.Context, r Recheck) (bool, error) { return ws.Holds(ctx, r.State) }
	return runs.Redo(ctx, runs.Call{Name: "judged-tree", Optional: true}, holds, func(ctx context.Context) (r Recheck, err error) {
		if r.State, err = ws.State(ctx, workspace.Tree); err != nil || r.State[workspace.Tree] == judged[workspace.Tree] {
			return r, err
		}
		runs.Progressf(ctx, "files have changed since the patch was judged, so it is judged again")
		ctx = runs.Scope(ctx, r.State[workspace.Tree]) // Each tree has calls of its own.
		now, err := v.copyOf(ctx, ws)
		if err != nil {
			return r, err
		}
		defer now.Close()
		r.Result, err = judge(ctx, now)
		return r, err
	})
}
