// Diffscore says how much of one diff another reproduces.
//
//	go run ./examples/diffscore expected.diff actual.diff
package main

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/tenon-go/tenon/metrics/diffscore"
	"github.com/tenon-go/tenon/workflow/cli"
)

type input struct {
	diffs   [2]diffscore.Diff
	options diffscore.Options
}

func main() { cli.Main(program()) }

func program() *cli.Program {
	return cli.New(&cli.Flow[input, diffscore.Result]{
		Name:  "diffscore",
		Args:  "EXPECTED ACTUAL",
		Short: "Print the precision, recall and F1 of one diff against another.",
		Model: cli.Unused,
		NoRun: true,
		Flags: func(flags *cli.FlagSet, in *input) {
			flags.StringSliceVar(&in.options.Skip, "skip", diffscore.DefaultSkip(), "leave out the files at these `PATHS`")
		},
		Input: readDiffs,
		Run: func(_ context.Context, _ *cli.Env, in input) (diffscore.Result, error) {
			return diffscore.Compare(in.diffs[0], in.diffs[1], in.options), nil
		},
		Text: describe,
		JSON: func(result diffscore.Result, _ cli.RunInfo) any { return result.Score },
	})
}

func readDiffs(env *cli.Env, names []string, in *input) error {
	if len(names) != len(in.diffs) {
		return errors.New("give two files: the expected diff and the actual one")
	}
	for i, name := range names {
		text, err := env.ReadText(name)
		if err != nil {
			return err
		}
		if in.diffs[i], err = diffscore.Parse(text); err != nil {
			return fmt.Errorf("%s: %w", name, err)
		}
	}
	return nil
}

func describe(result diffscore.Result, _ cli.RunInfo) string {
	var text strings.Builder
	fmt.Fprintf(&text, "F1 %.4f, precision %.4f, recall %.4f\n%d of %d expected changes, and %d extra\n",
		result.F1, result.Precision, result.Recall, result.TruePositives, result.Expected, result.FalsePositives)
	for _, file := range result.Files {
		fmt.Fprintf(&text, "\n%s\n", file.Path)
		for _, line := range file.Missed {
			fmt.Fprintf(&text, "  missed %s\n", line)
		}
		for _, line := range file.Extra {
			fmt.Fprintf(&text, "  extra  %s\n", line)
		}
	}
	return text.String()
}
