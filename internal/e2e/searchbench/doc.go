// Package searchbench measures tool/search and code.Grep on data that is given by path: the quality of
// the ranking on labelled questions, bug reports and fix commits, and speed as a ratio to ripgrep in the
// same run. docs/search.md has the commands. It also tests the fused mode with a real model.
package searchbench
