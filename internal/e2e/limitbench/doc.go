// Package limitbench holds Tenon to the size limits of docs/limits.md, through the public API. Its test
// passes each limit. Its benchmarks, for Linux, give the cost of ten times the usual input, and of a
// tree of 200,000 files beside one of 1 GiB.
package limitbench
