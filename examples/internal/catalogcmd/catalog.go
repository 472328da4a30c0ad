// Package catalogcmd defines the command line that `tenon recipes` and examples/recipes share.
package catalogcmd

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/tenon-go/tenon/examples/internal/catalogflags"
	"github.com/tenon-go/tenon/runs"
	"github.com/tenon-go/tenon/tool/mcp"
	"github.com/tenon-go/tenon/workflow/cli"
	"github.com/tenon-go/tenon/workflow/recipe/catalog"
)

// Program returns the command line.
func Program() *cli.Program {
	p := cli.New(searchFlow(), ingestFlow(), serveFlow())
	p.Name, p.Short = "recipes", "Find OpenRewrite recipes by what they do."
	p.NoLocalConfig = true // An MCP client starts it inside the repository under study.
	return p
}

func open(ctx context.Context, env *cli.Env, store catalogflags.Store) (_ *catalog.Catalog, release func(), _ error) {
	recipes, release, err := store.Open(ctx, env)
	if err == nil && store.IsBuiltin(env) {
		env.Notef("using the %d built-in recipes; for all of them, ingest a checkout of openrewrite/rewrite-docs", recipes.Len())
	}
	return recipes, release, err
}

type searchInput struct {
	Store catalogflags.Store
	Query catalog.Query
}

func searchFlow() cli.Command {
	return &cli.Flow[searchInput, []catalog.Hit]{
		Name: "search", Args: "QUERY...", Short: "Print the recipes that best match a change.",
		Model: cli.Unused, Repo: cli.Unused, NoRun: true,
		Flags: func(flags *cli.FlagSet, in *searchInput) {
			in.Store.Bind(flags, catalogflags.ReadUsage)
			flags.IntVar(&in.Query.Limit, "limit", catalog.DefaultLimit, "print at most `N` recipes")
			flags.StringArrayVar(&in.Query.Phrasings, "also", nil, "another `PHRASING` of the query; may be repeated")
			flags.Float64Var(&in.Query.MinSimilarity, "min-score", catalog.DefaultMinSimilarity, "with --embed-url, the least `COSINE` of a match by meaning")
		},
		Input: func(_ *cli.Env, args []string, in *searchInput) error {
			if in.Query.Limit < 1 {
				return errors.New("--limit must be at least 1")
			}
			in.Query.Phrasings = append([]string{strings.Join(args, " ")}, in.Query.Phrasings...)
			return in.Query.Check()
		},
		Run: func(ctx context.Context, env *cli.Env, in searchInput) ([]catalog.Hit, error) {
			recipes, release, err := open(ctx, env, in.Store)
			if err != nil {
				return nil, err
			}
			defer release()
			hits, err := recipes.Search(ctx, in.Query)
			if err == nil && len(hits) == 0 {
				env.Notef("none of %d recipes matches", recipes.Len())
			}
			return hits, err
		},
		JSON: func(hits []catalog.Hit, _ cli.RunInfo) any { return catalog.Brief(hits) },
		Text: func(hits []catalog.Hit, _ cli.RunInfo) string {
			var text strings.Builder
			for _, match := range catalog.Brief(hits).Recipes {
				fmt.Fprintf(&text, "%s (%.3f)\n    %s\n    %s\n", match.ID, match.Score, match.Name, match.Description)
			}
			return text.String()
		},
	}
}

type ingestInput struct {
	Source string
	Store  catalogflags.Store
}

type ingested struct {
	Recipes int    `json:"recipes"`
	To      string `json:"to"`
}

func (i ingested) String() string { return fmt.Sprintf("saved %d recipes to %s", i.Recipes, i.To) }

func ingestFlow() cli.Command {
	return &cli.Flow[ingestInput, ingested]{
		Name: "ingest", Args: "SOURCE", Short: "Save the recipes of a checkout of OpenRewrite's documentation, or of a JSON Lines file.",
		Model: cli.Unused, Repo: cli.Unused, NoRun: true,
		Flags: func(flags *cli.FlagSet, in *ingestInput) {
			in.Store.Bind(flags, "replace the catalogue at `PATH`: a JSON Lines file or a postgres:// URL (default: the one that search reads)")
		},
		Input: func(env *cli.Env, args []string, in *ingestInput) error { in.Source = env.Path(args[0]); return nil },
		Run: func(ctx context.Context, env *cli.Env, in ingestInput) (ingested, error) {
			recipes, err := catalogflags.Load(ctx, in.Source)
			if err != nil {
				return ingested{}, err
			}
			to, err := in.Store.Save(ctx, env, recipes)
			if err != nil {
				return ingested{}, err
			}
			return ingested{len(recipes), to}, nil
		},
	}
}

type serveInput struct {
	Store   catalogflags.Store
	Address string
	Hosts   []string
}

func serveFlow() cli.Command {
	return &cli.Flow[serveInput, string]{
		Name: "serve", Short: "Serve find_recipes, get_recipe and test_connection over MCP.",
		Long:  "It speaks on standard input and output unless --http is given. Over HTTP, clients must send\nTENON_MCP_TOKEN as a bearer token if it is set. Any address but loopback needs it.",
		Model: cli.Unused, Repo: cli.Unused, NoRun: true,
		Flags: func(flags *cli.FlagSet, in *serveInput) {
			in.Store.Bind(flags, catalogflags.ReadUsage)
			flags.StringVar(&in.Address, "http", "", "serve streamable HTTP at `[HOST]:PORT`; the host defaults to 127.0.0.1")
			flags.StringArrayVar(&in.Hosts, "host", nil, "with --http, also answer to this host `NAME`; may be repeated")
		},
		Run: func(ctx context.Context, env *cli.Env, in serveInput) (string, error) { return "", serve(ctx, env, in) },
	}
}

func serve(ctx context.Context, env *cli.Env, in serveInput) error {
	if in.Address == "" && (in.Hosts != nil || env.JSON) {
		return cli.Usagef("--host and --json go with --http")
	}
	recipes, release, err := open(ctx, env, in.Store)
	if err != nil {
		return err
	}
	defer release()
	token, _ := env.Process.LookupEnv("TENON_MCP_TOKEN")
	server := &mcp.Server{Name: "tenon-recipes", Tools: recipes.Tools(), Token: runs.Secret(token), Hosts: in.Hosts}
	if in.Address == "" {
		return server.ServeStdio(ctx, env.Process.Stdin, env.Process.Stdout)
	}
	listener, err := server.Listen(ctx, in.Address)
	if err != nil {
		return cli.Usagef("%v (see --http and TENON_MCP_TOKEN)", err)
	}
	env.Notef("serving %d recipes at %s", recipes.Len(), listener.URL)
	return errors.Join(listener.Wait(), ctx.Err())
}
