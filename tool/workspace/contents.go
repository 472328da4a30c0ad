package workspace

// Contents returns a file as it is before a change and as the change would leave it. The workspace
// must still have the earlier version, or the error is [ErrConflict]. A file that does not exist has
// no content, and a link has its target. Nothing is written or journaled.
func (w *Workspace) Contents(c Change) (before, after []byte, err error) {
	if err := w.checkName(c.Path); err != nil {
		return nil, nil, err
	}
	current, err := w.load(c.Path)
	if err != nil {
		return nil, nil, err
	}
	next, err := c.on(current)
	if err != nil {
		return nil, nil, err
	}
	return current.content, next.content, nil
}

// WithContents returns the change that takes the same file from before, which is the content that
// [Workspace.Contents] gives, to after. The file exists afterwards, even if c deletes it.
func (c Change) WithContents(before, after []byte) Change {
	mode := c.After.Mode
	if !c.After.Exists() {
		mode = c.Before.Mode
	}
	return changesOf([]revision{{path: c.Path, within: c.Within, before: blob{c.Before, before}, after: newBlob(after, mode)}})[0]
}
