package runscmd

import (
	"context"
	"errors"
	"io"
	"strings"

	"github.com/tenon-go/tenon/runs"
	"github.com/tenon-go/tenon/runs/viewer"
	"github.com/tenon-go/tenon/workflow/cli"
)

type exported struct {
	HTML string `json:"html"`
}

func (e exported) Terminal() string { return e.HTML }

func (exported) ExportFormats() []string { return []string{".html"} }

func (e exported) Export(w io.Writer, _ string) error {
	_, err := io.WriteString(w, e.HTML)
	return err
}

func export() cli.Command {
	return plain(cli.Flow[string, exported]{
		Name:  "export",
		Args:  "ID",
		Short: "Print a run as one HTML page that needs no server.",
		Long:  "The page holds the run's prompts and code, so read it before you share it.",
		Input: func(_ *cli.Env, args []string, id *string) error { *id = args[0]; return nil },
		Run: func(ctx context.Context, env *cli.Env, id string) (exported, error) {
			var page strings.Builder
			err := viewer.Export(ctx, &page, env.Runs, id)
			if errors.Is(err, runs.ErrNotFound) {
				err = noSuchRun(env, id)
			}
			return exported{page.String()}, err
		},
	})
}
