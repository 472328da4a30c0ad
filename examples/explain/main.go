// Explain answers questions about a repository, with citations that code has checked.
//
//	go run ./examples/explain "How does a tool call get its schema?"
//	go run ./examples/explain --repo https://github.com/spf13/pflag "How are flags parsed?" --then "And shorthands?"
package main

import (
	"cmp"
	"context"
	"errors"
	"io"
	"slices"
	"strings"

	"github.com/tenon-go/tenon/agent/explain"
	"github.com/tenon-go/tenon/runs"
	"github.com/tenon-go/tenon/workflow/cli"
)

type input struct {
	Questions   []string `json:"questions"`
	Interactive bool     `json:"interactive,omitempty"`
	PromptFile  string   `json:"-"`
	Prompt      string   `json:"prompt,omitempty"`
	MaxTurns    uint     `json:"max_turns,omitempty"`
}

func main() { cli.Main(program()) }

func program() *cli.Program {
	return cli.New(&cli.Flow[input, dialogue]{
		Name:  "explain",
		Args:  "QUESTION...",
		Short: "Answer a question about a repository, with checked citations.",
		Long:  "With no model it prints the best-ranked excerpts. It exits 3 if a citation is unverified.",
		Model: cli.Optional,
		Flags: func(flags *cli.FlagSet, in *input) {
			flags.StringArrayVar(&in.Questions, "then", nil, "follow up with this `QUESTION`; may be repeated")
			flags.BoolVarP(&in.Interactive, "interactive", "i", false, "read more questions from standard input, up to an empty line")
			flags.StringVar(&in.PromptFile, "prompt", "", "replace the system prompt with this `FILE`")
			flags.UintVar(&in.MaxTurns, "max-turns", 0, "make at most `N` model calls for a question (default 10)")
		},
		Input: readInput,
		Run:   ask,
		Text:  text,
		JSON:  report,
	})
}

func readInput(env *cli.Env, args []string, in *input) (err error) {
	in.Questions = slices.Insert(in.Questions, 0, strings.Join(args, " "))
	if slices.ContainsFunc(in.Questions, func(q string) bool { return strings.TrimSpace(q) == "" }) {
		return errors.New("a question is empty")
	}
	if in.PromptFile == "" {
		return nil
	}
	if in.Prompt, err = env.ReadText(in.PromptFile); err == nil && strings.TrimSpace(in.Prompt) == "" {
		err = errors.New(in.PromptFile + " is empty")
	}
	return err
}

func ask(ctx context.Context, env *cli.Env, in input) (said dialogue, err error) {
	turns := cmp.Or(int(in.MaxTurns), min(explain.DefaultMaxTurns, env.Settings.MaxIterations))
	explainer := &explain.Explainer{Provider: env.Provider, Agent: env.Agent, Prompt: in.Prompt, MaxTurns: turns}
	session, noModel := explainer.Open(env.Workspace), env.Provider == nil && env.Agent == nil
	if noModel && env.JSON {
		env.Notef("No model will write an answer. %s", howToAddModel())
	}
	for questions := in.Questions; len(questions) > 0; {
		answer, err := session.Ask(ctx, questions[0])
		said = append(said, exchange{questions[0], noModel, answer})
		if err != nil {
			return said, err
		}
		env.Print(said.part(len(said) - 1))
		if questions = questions[1:]; len(questions) == 0 && in.Interactive {
			if questions, err = readQuestion(ctx, env); err != nil {
				return said, err
			}
		}
	}
	return said, nil
}

// readQuestion journals what was typed, so that a resume does not ask for it again.
func readQuestion(ctx context.Context, env *cli.Env) ([]string, error) {
	return runs.Do(ctx, runs.Call{Name: "question", Effect: runs.Idempotent}, func(ctx context.Context) ([]string, error) {
		line, err := env.ReadLine(ctx, "\nNext question (Enter ends): ")
		if errors.Is(err, io.EOF) || err == nil && line == "" {
			return nil, nil
		}
		return []string{line}, err
	})
}
