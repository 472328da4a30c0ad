// Package searchcmd defines the command line that `tenon search` and examples/search share.
package searchcmd

import (
	"context"
	"errors"
	"fmt"
	"regexp/syntax"
	"strings"

	"github.com/tenon-go/tenon/provider"
	"github.com/tenon-go/tenon/provider/openai"
	"github.com/tenon-go/tenon/tool/code"
	"github.com/tenon-go/tenon/tool/search"
	"github.com/tenon-go/tenon/workflow/cli"
)

const defaultEmbedModel = "all-minilm"

type input struct {
	Query                search.Query
	Grep                 code.GrepQuery
	Map, NoCache         bool
	CacheDir             string
	EmbedURL, EmbedModel string
}

// Program returns the command line.
func Program() *cli.Program {
	return cli.New(&cli.Flow[input, result]{
		Name:  "search",
		Args:  "[QUERY...]",
		Short: "Print the code that best matches a question, the lines that match a pattern, or a map.",
		Model: cli.Unused,
		NoRun: true,
		Flags: func(flags *cli.FlagSet, in *input) {
			flags.IntVar(&in.Query.Limit, "limit", search.DefaultLimit, "print at most `N` excerpts")
			flags.StringArrayVar(&in.Query.Phrasings, "also", nil, "another `PHRASING` of the query; may be repeated")
			flags.StringVar(&in.Query.Path, "path", "", "keep to this `PATH` in the repository")
			flags.StringVar(&in.Grep.Pattern, "grep", "", "print every line that matches this `PATTERN`, in Go's syntax")
			flags.BoolVarP(&in.Grep.IgnoreCase, "ignore-case", "i", false, "with --grep, match any case")
			flags.BoolVarP(&in.Grep.Literal, "literal", "F", false, "with --grep, take the pattern as plain text")
			flags.StringVar(&in.Grep.Glob, "glob", "", "with --grep, keep to the files that match this `GLOB`")
			flags.BoolVar(&in.Map, "map", false, "print the most referenced files and symbols")
			flags.StringVar(&in.CacheDir, "cache", "", "keep the index in `DIR` (default: tenon in the user's cache directory)")
			flags.BoolVar(&in.NoCache, "no-cache", false, "keep no index")
			flags.StringVar(&in.EmbedURL, "embed-url", "", "also rank by vectors from the OpenAI-compatible server at `URL`")
			flags.StringVar(&in.EmbedModel, "embed-model", defaultEmbedModel, "that server's model, by `NAME`")
		},
		Input: readInput,
		Run:   run,
		Text:  func(r result, _ cli.RunInfo) string { return r.text },
		JSON:  func(r result, _ cli.RunInfo) any { return r.document },
	})
}

func readInput(env *cli.Env, args []string, in *input) error {
	query := strings.TrimSpace(strings.Join(args, " "))
	ranked, grep := query != "", in.Grep.Pattern != ""
	switch {
	case ranked && (grep || in.Map), grep && in.Map, !ranked && !grep && !in.Map:
		return errors.New("give one of a query, --grep PATTERN and --map")
	case !grep && in.Grep != code.GrepQuery{}:
		return errors.New("--ignore-case, --literal and --glob go with --grep")
	case !ranked && (in.Query.Phrasings != nil || in.EmbedURL != "" || in.Query.Limit != search.DefaultLimit):
		return errors.New("--limit, --also and --embed-url go with a query")
	case in.EmbedURL == "" && in.EmbedModel != defaultEmbedModel:
		return errors.New("--embed-model goes with --embed-url")
	case in.NoCache && in.CacheDir != "":
		return errors.New("give --cache or --no-cache, not both")
	case in.Query.Limit < 1:
		return errors.New("--limit must be at least 1")
	case grep:
		in.Grep.Path = in.Query.Path
		err := in.Grep.Check()
		if errors.As(err, new(*syntax.Error)) {
			return fmt.Errorf("%w; for plain text, add --literal", err)
		}
		return err
	case in.Map:
		return nil
	case in.CacheDir != "":
		in.CacheDir = env.Path(in.CacheDir)
	}
	in.Query.Phrasings = append([]string{query}, in.Query.Phrasings...)
	return in.Query.Check()
}

func run(ctx context.Context, env *cli.Env, in input) (result, error) {
	if _, err := env.Workspace.Stat(in.Query.Path); err != nil {
		return result{}, cli.Usagef("--path: %w", err)
	}
	switch {
	case in.Map:
		repoMap, err := code.Map(ctx, env.Workspace, code.MapOptions{Path: in.Query.Path})
		if err != nil {
			return result{}, err
		}
		return result{repoMap.String(), repoMap}, nil
	case in.Grep.Pattern != "":
		return grep(ctx, env, in.Grep)
	}
	opts := search.Options{CacheDir: in.CacheDir, NoCache: in.NoCache}
	if in.EmbedURL != "" {
		embedder, err := openai.NewEmbedder(provider.Config{BaseURL: in.EmbedURL, Model: in.EmbedModel})
		if err != nil {
			return result{}, cli.Usagef("--embed-url: %w", err)
		}
		opts.Embedder, opts.Model = embedder, in.EmbedModel+" at "+in.EmbedURL
	}
	found, err := search.New(env.Workspace, opts).Search(ctx, in.Query)
	if err != nil {
		return result{}, err
	}
	note(env, len(found.Hits), found.Skipped)
	return excerpts(found.Hits), nil
}
