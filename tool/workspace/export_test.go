package workspace

// BeforeStep has fn called before each step of a transaction. Its error is that step's.
func (w *Workspace) BeforeStep(fn func(name string) error) { w.live.beforeStep = fn }
