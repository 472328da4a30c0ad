package edit

import (
	"maps"
	"slices"

	"github.com/tenon-go/tenon/internal/clip"
	"github.com/tenon-go/tenon/provider"
	"github.com/tenon-go/tenon/tool/workspace"
)

// State is a conversation so far. It survives JSON, so another run or process can go on with it.
type State struct {
	History []provider.Message `json:"history,omitempty"`
	// Paths are those of the latest request that named any.
	Paths []string `json:"paths,omitempty"`
	// Named has those of Paths that the user gave as files. The model may change tests in them.
	Named []string `json:"named,omitempty"`
	// Shown has the hash of each file that History holds in full, and Texts its text.
	Shown map[string]string `json:"shown,omitempty"`
	Texts map[string]string `json:"texts,omitempty"`
	// Seen has the hash of each file as the model last read or left it, or "" for one that it removed.
	Seen map[string]string `json:"seen,omitempty"`
	// Pending is the patch of work that the last request left unfinished. The next one starts from it.
	Pending string `json:"pending,omitempty"`
	// Proposal is the start of the patch that the last request proposed, which the user may not want.
	Proposal string `json:"proposal,omitempty"`
	// Brief is History without the repository's files and tool calls, for when that no longer fits the window.
	Brief []provider.Message `json:"brief,omitempty"`
	// Outcome tells the model what became of its last reply.
	Outcome string `json:"outcome,omitempty"`
}

// AfterApplying returns the conversation once you have applied the diff that [Session.Propose] returned.
func (s State) AfterApplying(d workspace.Diff) State {
	s.Pending, s.Proposal, s.Outcome = "", "", Applied.outcome()
	seen := map[string]string{}
	maps.Copy(seen, s.Seen)
	for _, change := range d.Changes { // A follow-up is likely to be about these.
		if seen[change.Path] = change.After.Hash; change.After.Exists() && !slices.Contains(s.Paths, change.Path) {
			s.Paths = append(slices.Clip(s.Paths), change.Path)
		}
	}
	s.Seen = seen
	return s
}

// AfterDiscarding returns the conversation without the work that the last request proposed or left unfinished.
// The model is told why, in a sentence, and is shown the patch in case the next instruction builds on it.
func (s State) AfterDiscarding(why string) State {
	if s.Pending != "" {
		s.Proposal = clip.Noted(s.Pending, maxProposalBytes)
	}
	s.Pending, s.Outcome = "", why+"\nYour last changes were not applied, and your copy no longer has them."
	return s
}
