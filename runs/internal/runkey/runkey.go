// Package runkey lets package driver find the run of a context without importing package runs.
package runkey

// Key is the context key of the current run.
type Key struct{}
