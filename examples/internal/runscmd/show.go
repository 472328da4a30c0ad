package runscmd

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/tenon-go/tenon/runs"
	"github.com/tenon-go/tenon/workflow/cli"
)

type showInput struct {
	ID      string
	Journal bool
}

type shown struct {
	*runs.Run
	Files    []string `json:"files"`
	response string
}

func show() cli.Command {
	return plain(cli.Flow[showInput, shown]{
		Name:  "show",
		Args:  "ID",
		Short: "Show a run: its state, its input, what it waits for and its result.",
		Flags: func(flags *cli.FlagSet, in *showInput) {
			flags.BoolVar(&in.Journal, "journal", false, "show the journal's records too")
		},
		Input: func(_ *cli.Env, args []string, in *showInput) error { in.ID = args[0]; return nil },
		Run: func(ctx context.Context, env *cli.Env, in showInput) (shown, error) {
			run, err := load(ctx, env, in.ID)
			if err != nil {
				return shown{}, err
			}
			if !in.Journal {
				run.Records = nil
			}
			if run.Pauses, err = pausesOf(ctx, env, run); err != nil {
				env.Notef("%v", err)
			}
			files, err := env.Runs.Store.Files(ctx, in.ID)
			response, _ := env.Runs.Store.ReadFile(ctx, in.ID, "response.md") // A run that has not ended has none.
			return shown{run, append([]string{}, files...), string(response)}, err
		},
	})
}

func (s shown) Terminal() string {
	var rows []string
	for _, row := range [][2]string{
		{"Run", s.ID},
		{"Name", s.Name},
		{"Tenant", s.Tenant},
		{"Labels", labelText(s.Labels)},
		{"Status", string(s.Status)},
		{"Outcome", string(s.Outcome)},
		{"Error", s.Error},
		{"Started", s.Started.Local().Format(time.DateTime)},
		{"Updated", s.Updated.Local().Format(time.DateTime)},
		{"Progress", s.Progress},
		{"Work", s.Summary.String()},
		{"Input", string(s.Input)},
		{"Files", fmt.Sprint(s.Files)},
	} {
		if row[1] != "" {
			rows = append(rows, row[0]+"\t"+row[1])
		}
	}
	text := table(rows)
	for _, pause := range s.Pauses {
		text += "\n" + cli.DescribePause(pause) + "\n"
	}
	if len(s.Records) > 0 {
		rows = []string{"TIME\tRECORD\tKIND\tPOSITION"}
		for _, r := range s.Records {
			rows = append(rows, fmt.Sprintf("%s\t%s\t%s\t%s", r.Time.Local().Format(time.TimeOnly), r.Type, r.Kind, r.Position))
		}
		text += "\n" + table(rows)
	}
	if s.response != "" {
		text += "\n" + s.response
	}
	return text
}

func labelText(labels map[string]string) string {
	var pairs []string
	for _, key := range slices.Sorted(maps.Keys(labels)) {
		pairs = append(pairs, key+"="+labels[key])
	}
	return strings.Join(pairs, ", ")
}
