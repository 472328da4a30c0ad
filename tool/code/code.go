// Package code has the tools with which a model reads a workspace.
//
//	reader := &agent.Loop{Provider: p, Prompt: "...", Tools: code.Tools(ws, code.Options{})}
//
// Each tool is read-only, stays within tool.ResultLimit and says how to get the rest. It says what
// it skipped, gives the same text for the same files, and prints paths that every other tool takes.
//
// A result that shows source lines records which: [Shown] and [Covers] tell whether a citation
// rests on what the model read. [Tree], [DetectStack], [Excerpts] and [Grep] do the tools' work for
// a Go caller, to build a prompt for instance.
package code

import (
	"github.com/tenon-go/tenon/tool"
	"github.com/tenon-go/tenon/tool/search"
	"github.com/tenon-go/tenon/tool/workspace"
)

// Options configures [Tools]. The zero value works.
type Options struct {
	// Index serves find_code, and must be of the same workspace. Nil means a new one.
	Index *search.Index
}

// Tools returns read_file, list_directory, get_file_tree, glob, search_code, find_code, find_symbol and
// detect_language_and_framework, bound to ws.
func Tools(ws *workspace.Workspace, opts Options) []tool.Tool {
	if opts.Index == nil {
		opts.Index = search.New(ws, search.Options{})
	}
	return []tool.Tool{
		ReadTool(ws), ListTool(ws), TreeTool(ws), GlobTool(ws), GrepTool(ws), FindTool(opts.Index), SymbolTool(ws), StackTool(ws),
	}
}
