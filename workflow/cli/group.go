package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"
)

// member returns the one of p.Programs that has this name, or nil.
func (p *Program) member(name string) *Program {
	if i := slices.IndexFunc(p.Programs, func(member *Program) bool { return member.name() == name }); i >= 0 {
		return p.Programs[i]
	}
	return nil
}

// dispatchGroup hands the session to the program that the first argument names. The group itself only
// gives help and completion.
func (p *Program) dispatchGroup(ctx context.Context, s *session, args []string) error {
	root, err := p.groupCommands(s)
	if err != nil {
		return err
	}
	own := []string{"help", "--help", "-h", "completion", cobra.ShellCompRequestCmd, cobra.ShellCompNoDescRequestCmd}
	switch {
	case len(args) == 0 || slices.Contains(own, args[0]):
		return s.execute(ctx, root, args)
	case args[0] == "" || args[0][0] == '-':
		return Usagef("the command comes first, as in %s %s [flags]", p.Name, p.Programs[0].name())
	case p.member(args[0]) == nil:
		if near := root.SuggestionsFor(args[0]); len(near) > 0 {
			return Usagef("there is no command %q. Did you mean %s?", args[0], strings.Join(near, " or "))
		}
		return Usagef("there is no command %q", args[0])
	}
	s.group, s.program = p, p.member(args[0])
	s.proc.Command, s.proc.Args = append(slices.Clip(s.proc.Command), args[0]), args[1:]
	s.env.Process = s.proc
	s.env.groupCommand = s.proc.Command[:len(s.proc.Command)-1]
	return s.program.dispatch(ctx, s, args[1:])
}

func (p *Program) groupCommands(s *session) (*cobra.Command, error) {
	if p.Name == "" || len(p.Flows) > 0 {
		return nil, errors.New("a program with Programs needs a Name, and can have no Flows")
	}
	root := &cobra.Command{Use: p.Name, Short: p.Short, SuggestionsMinimumDistance: 2}
	for _, member := range p.Programs {
		if p.member(member.name()) != member {
			return nil, fmt.Errorf("two programs are named %s", member.name())
		}
		if err := member.check(); err != nil {
			return nil, fmt.Errorf("%s: %w", member.name(), err)
		}
		cmd, err := member.commands(s, nil)
		if err != nil {
			return nil, err
		}
		cmd.Short = cmp.Or(member.Short, cmd.Short)
		root.AddCommand(cmd)
	}
	return root, nil
}

// flowCommand returns the words that start the session's flow.
func (s *session) flowCommand() []string {
	words := slices.Clone(s.proc.Command)
	repeated := s.group != nil && s.flow.name == s.program.name() && s.flow.name == s.program.Default
	if len(s.program.Flows) > 1 && s.flow.name != "" && !repeated {
		words = append(words, s.flow.name)
	}
	return words
}

// runsCommand returns the words that start the program which looks after runs.
func (s *session) runsCommand() []string {
	if s.group != nil && s.group.member("runs") != nil {
		return append(slices.Clone(s.env.groupCommand), "runs")
	}
	return []string{"go", "run", "github.com/tenon-go/tenon/examples/runs"}
}
