// Package crashtest has only tests. They kill a real process in the middle of a workflow, resume it,
// and hold what was done against what the journal promised.
package crashtest
