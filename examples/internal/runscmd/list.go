package runscmd

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"text/tabwriter"
	"time"

	"github.com/tenon-go/tenon/runs"
	"github.com/tenon-go/tenon/workflow/cli"
)

// filter chooses runs. An empty field chooses all.
type filter struct {
	Name     string
	Statuses []string
}

func (f *filter) check() error {
	known := []runs.Status{runs.Done, runs.Failed, runs.Interrupted, runs.Paused, runs.Queued, runs.Running}
	for i, status := range f.Statuses {
		if f.Statuses[i] = strings.ToLower(strings.TrimSpace(status)); !slices.Contains(known, runs.Status(f.Statuses[i])) {
			return fmt.Errorf("--status %q is not one of %v", status, known)
		}
	}
	return nil
}

func (f filter) matches(run runs.State) bool {
	return (f.Name == "" || run.Name == f.Name) && (len(f.Statuses) == 0 || slices.Contains(f.Statuses, string(run.Status)))
}

func list() cli.Command {
	return plain(cli.Flow[filter, []runs.State]{
		Name:  "list",
		Short: "List runs, newest first.",
		Flags: func(flags *cli.FlagSet, in *filter) {
			flags.StringVar(&in.Name, "name", "", "only runs of this `FLOW`")
			flags.StringSliceVar(&in.Statuses, "status", nil, "only runs with this `STATUS`; may be repeated")
		},
		Input: func(_ *cli.Env, _ []string, in *filter) error { return in.check() },
		Run: func(ctx context.Context, env *cli.Env, in filter) ([]runs.State, error) {
			all, err := env.Runs.List(ctx)
			chosen := slices.DeleteFunc(all, func(run runs.State) bool { return !in.matches(run) })
			if err == nil && len(chosen) == 0 {
				env.Notef("No such runs in %s.", env.Settings.RunsDir)
			}
			return chosen, err
		},
		Text: func(states []runs.State, _ cli.RunInfo) string {
			rows := []string{"ID\tNAME\tSTATUS\tSTARTED\tTURNS\tTOKENS\tCOST"}
			for _, s := range states {
				rows = append(rows, fmt.Sprintf("%s\t%s\t%s\t%s\t%d\t%d\t%v",
					s.ID, s.Name, s.Status, s.Started.Local().Format(time.DateTime), s.Summary.ModelCalls, s.Summary.Usage.Total(), s.Summary.Cost))
			}
			return table(rows)
		},
	})
}

// table aligns rows of tab-separated cells. A heading alone gives nothing.
func table(rows []string) string {
	if len(rows) < 2 {
		return ""
	}
	var text strings.Builder
	w := tabwriter.NewWriter(&text, 0, 0, 2, ' ', 0)
	fmt.Fprintln(w, strings.Join(rows, "\n"))
	_ = w.Flush() // A strings.Builder cannot fail.
	return text.String()
}
