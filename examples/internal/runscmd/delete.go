package runscmd

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/tenon-go/tenon/runs"
	"github.com/tenon-go/tenon/workflow/cli"
)

type deleted struct {
	IDs    []string `json:"deleted"`
	DryRun bool     `json:"dry_run,omitempty"`
}

func (d deleted) Terminal() string {
	verb := "deleted "
	if d.DryRun {
		verb = "would delete "
	}
	if len(d.IDs) == 0 {
		return verb + "nothing"
	}
	return verb + strings.Join(d.IDs, "\n"+verb)
}

func remove() cli.Command {
	return plain(cli.Flow[[]string, deleted]{
		Name:  "delete",
		Args:  "ID...",
		Short: "Delete runs by id, with all their files, and a thread with the runs of its replies.",
		Input: func(_ *cli.Env, args []string, ids *[]string) error { *ids = args; return nil },
		Run: func(ctx context.Context, env *cli.Env, ids []string) (done deleted, failed error) {
			for _, id := range ids {
				switch err := deleteRun(ctx, env, id); {
				case err == nil:
					done.IDs = append(done.IDs, id)
				case errors.Is(err, runs.ErrNotFound):
					failed = errors.Join(failed, noSuchRun(env, id))
				default:
					failed = errors.Join(failed, fmt.Errorf("%s: %w", id, err))
				}
			}
			return done, failed
		},
	})
}

func erase() cli.Command {
	return plain(cli.Flow[string, deleted]{
		Name:  "erase",
		Args:  "TENANT",
		Short: "Delete all the runs of a tenant, and name each that is left.",
		Input: func(_ *cli.Env, args []string, tenant *string) error { *tenant = args[0]; return nil },
		Run: func(ctx context.Context, env *cli.Env, tenant string) (deleted, error) {
			ids, err := env.Runs.Erase(ctx, tenant)
			return deleted{IDs: append([]string{}, ids...)}, err
		},
	})
}
