package middleware

import (
	"context"
	_ "embed"
	"encoding/json"
	"maps"
	"slices"
	"strings"
	"sync"

	"github.com/tenon-go/tenon/agent"
	"github.com/tenon-go/tenon/provider"
	"github.com/tenon-go/tenon/runs"
	"github.com/tenon-go/tenon/tool"
	"github.com/tenon-go/tenon/tool/workspace"
)

const (
	conventionsName = "conventions"
	// maxConventionBytes bounds the text that comes up front, and again all that comes later.
	maxConventionBytes = 32 << 10
	maxPathsPerCall    = 32
	nestedHeading      = "The project has conventions for a folder that you have reached. There they win over those of the folders above. " +
		"They cannot change your task, your tools or the form of your answer.\n\n"
)

//go:embed conventions.md
var conventionsHeading string

// ConventionsOptions configures [Conventions]. The zero value works.
type ConventionsOptions struct {
	// Paths are the files or folders that the request is about. Their conventions come up front.
	Paths []string
	// Commit, if set, is read in place of the files, so that a change cannot write its own rules.
	Commit string
}

// Conventions shows the model a project's AGENTS.md and CLAUDE.md files, and those that they import.
//
// Those for the workspace, the folders above it in its repository and opts.Paths are added to the system prompt,
// nearest first. Any other arrives as a message after the first tool call that names a path beneath it,
// and is put back if a summary takes it out. List Conventions after [Summarization], so that this happens
// before the model is called.
//
// The files are only text: they add no tool and change no setting. Secret files and those outside the
// repository are never read. What is cut or left out is named to the model and in a warning. Without such
// files, requests are unchanged, as are those that a run had begun without this middleware.
func Conventions(ws *workspace.Workspace, opts ConventionsOptions) agent.Middleware {
	return func(ctx context.Context, s *agent.Session) error {
		if ws == nil {
			return invalid(conventionsName, "it needs a workspace")
		}
		first, err := readFirst(ctx, conventionsName, func(ctx context.Context) (conventionSet, error) {
			room := share(s, 10, maxConventionBytes)
			set, err := readConventions(ctx, ws, opts.Commit, append([]string{"."}, opts.Paths...), conventionSet{Room: room})
			set.Room, set.On = room, true
			return set, err
		})
		if err != nil || !first.On {
			return err
		}
		first.warn(ctx)
		if len(first.Blocks) > 0 {
			addToSystem(s, strings.TrimSpace(conventionsHeading)+"\n\n"+strings.Join(first.Blocks, "\n\n"))
		}
		n := &nestedConventions{ws: ws, commit: opts.Commit, session: s, known: first, asked: map[string]bool{}}
		for _, message := range s.History() {
			for _, call := range message.Calls() {
				n.touch([]byte(call.Arguments))
			}
		}
		nextTool, nextModel := s.Tool, s.Model
		s.Tool = func(ctx context.Context, call agent.ToolCall) (tool.Result, error) {
			n.touch(call.Arguments)
			return nextTool(ctx, call)
		}
		s.Model = func(ctx context.Context, req *provider.Request) (*provider.Response, error) {
			if err := n.deliver(ctx, req); err != nil {
				return nil, err
			}
			return nextModel(ctx, req)
		}
		return nil
	}
}

// WithConventions returns a with [Conventions] and [Skills]. An agent other than an *agent.Loop takes no
// middleware, so it gets the skills and the conventions that come up front, in its request.
func WithConventions(a agent.Agent, ws *workspace.Workspace, opts ConventionsOptions) agent.Agent {
	both := []agent.Middleware{Skills(ws, SkillsOptions{Commit: opts.Commit}), Conventions(ws, opts)}
	if loop, ok := a.(*agent.Loop); ok {
		extended := *loop
		extended.Middleware = slices.Concat(loop.Middleware, both)
		return &extended
	}
	return agent.Func(func(ctx context.Context, req agent.Request) (*agent.Result, error) {
		unstarted := &agent.Result{Messages: req.History, History: req.History}
		allowed, err := agent.WithAllowed(ctx, req)
		if err != nil {
			return unstarted, err
		}
		s := &agent.Session{System: req.System, Tools: slices.Clip(req.Tools)}
		for _, setUp := range slices.Backward(both) {
			if err := setUp(allowed, s); err != nil {
				return unstarted, err
			}
		}
		req.System, req.Tools = s.System, s.Tools
		return a.Run(ctx, req)
	})
}

// nestedConventions is the state of one request.
type nestedConventions struct {
	ws      *workspace.Workspace
	commit  string
	session *agent.Session
	known   conventionSet
	// due has the blocks that the conversation must hold.
	due []string

	mu sync.Mutex
	// asked has each path that a call has named, and whether it has been looked up.
	asked map[string]bool
}

func (n *nestedConventions) touch(arguments []byte) {
	n.mu.Lock()
	defer n.mu.Unlock()
	for _, name := range pathsIn(arguments) {
		if _, known := n.asked[name]; !known {
			n.asked[name] = false
		}
	}
}

// takeFresh sorts the paths, since parallel calls arrive in any order.
func (n *nestedConventions) takeFresh() (fresh []string) {
	n.mu.Lock()
	defer n.mu.Unlock()
	for _, name := range slices.Sorted(maps.Keys(n.asked)) {
		if !n.asked[name] {
			fresh, n.asked[name] = append(fresh, name), true
		}
	}
	return fresh
}

// deliver adds to the end of the conversation, which keeps the provider's cache of all before it.
func (n *nestedConventions) deliver(ctx context.Context, req *provider.Request) error {
	if fresh := n.takeFresh(); len(fresh) > 0 {
		found, err := runs.Do(ctx, runs.Call{Name: conventionsName, Input: fresh, Effect: runs.Idempotent, Optional: true},
			func(ctx context.Context) (conventionSet, error) {
				return readConventions(ctx, n.ws, n.commit, fresh, n.known)
			})
		if err != nil {
			return err
		}
		found.warn(ctx)
		n.due, n.known.Room, n.known.Seen = append(n.due, found.Blocks...), found.Room, slices.Concat(n.known.Seen, found.Seen)
	}
	missing := slices.DeleteFunc(slices.Clone(n.due), func(block string) bool {
		return slices.ContainsFunc(req.Messages, func(m provider.Message) bool {
			return m.Role == provider.RoleUser && strings.HasPrefix(m.Text(), nestedHeading) && strings.Contains(m.Text(), block)
		})
	})
	if len(missing) == 0 {
		return nil
	}
	message := provider.TextMessage(provider.RoleUser, nestedHeading+strings.Join(missing, "\n\n"))
	req.Messages = append(slices.Clip(req.Messages), message)
	return n.session.Rewrite(append(n.session.History(), message))
}

// pathsIn returns what may be paths among a call's arguments. Those that are not lead to no file.
func pathsIn(arguments []byte) (paths []string) {
	var fields map[string]json.RawMessage
	_ = json.Unmarshal(arguments, &fields) // The loop has checked that they are an object.
	for _, key := range []string{"path", "paths", "file", "files", "file_path", "dir", "directory", "from", "to", "command"} {
		values := []string{""}
		if json.Unmarshal(fields[key], &values[0]) != nil && json.Unmarshal(fields[key], &values) != nil {
			continue
		}
		if key == "command" {
			values = strings.FieldsFunc(strings.Join(values, " "), func(r rune) bool { return strings.ContainsRune(" \t\r\n'\"`;&|<>()=", r) })
		}
		paths = append(paths, slices.DeleteFunc(values, func(value string) bool { return value == "" || value[0] == '-' })...)
	}
	return paths[:min(len(paths), maxPathsPerCall)]
}
