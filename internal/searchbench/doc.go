// Package searchbench measures tool/search and code.Grep on data that is given by path: the quality of
// the ranking on labelled questions, and speed as a ratio to ripgrep in the same run. It has only
// benchmarks, and docs/search.md has their commands.
package searchbench
