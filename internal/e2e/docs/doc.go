// Package docs tests the manual: its Go blocks compile, the outputs that it shows are true, and its links lead somewhere.
//
// A Go block is either a whole program, which starts with its package clause, or an excerpt of an Example or of a
// program under examples/. A program that is followed by a block marked "text output" is run in an empty
// directory, and must print that.
package docs
