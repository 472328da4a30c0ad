package runscmd

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/tenon-go/tenon/runs"
	"github.com/tenon-go/tenon/workflow/cli"
)

type repaired struct {
	ID string `json:"id"`
	runs.Repaired
}

func (r repaired) Terminal() string {
	if r.Cut == 0 {
		return fmt.Sprintf("The journal of %s has no damage.", r.ID)
	}
	text := fmt.Sprintf("Records kept: %d. Lines cut: %d. The original is the run's file %s.\nGo on with --resume=%s. Its next once-only call needs --repeat-side-effects.", r.Kept, r.Cut, r.Original, r.ID)
	if len(r.Forgotten) > 0 {
		text += "\nThese once-only calls had begun. Check what they did:\n  " + strings.Join(r.Forgotten, "\n  ")
	}
	return text
}

func repair() cli.Command {
	return plain(cli.Flow[string, *repaired]{
		Name:  "repair",
		Args:  "ID",
		Short: "Cut a damaged journal back to its last good record, and keep the original.",
		Long:  "A resume does the work after that record again, and pays for it again. It repeats no side effect without your consent.",
		Input: func(_ *cli.Env, args []string, id *string) error { *id = args[0]; return nil },
		Run: func(ctx context.Context, env *cli.Env, id string) (*repaired, error) {
			switch done, err := env.Runs.Repair(ctx, id); {
			case errors.Is(err, runs.ErrNotFound):
				return nil, noSuchRun(env, id)
			case err != nil:
				return nil, err
			default:
				return &repaired{id, done}, nil
			}
		},
	})
}
