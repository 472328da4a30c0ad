package main

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/tenon-go/tenon/provider"
	"github.com/tenon-go/tenon/provider/openai"
	"github.com/tenon-go/tenon/tool/search/pgvector"
	"github.com/tenon-go/tenon/workflow/cli"
	"github.com/tenon-go/tenon/workflow/recipe/catalog"
	"github.com/tenon-go/tenon/workflow/recipe/catalog/pgcatalog"
)

const (
	readUsage         = "read the recipes at `PATH`: a checkout of OpenRewrite's documentation, a JSON Lines file or a postgres:// URL (default: what ingest saved, or else the built-in list)"
	defaultEmbedModel = "all-minilm"
	connectTimeout    = 15 * time.Second
)

// A store is where the flags say that the catalogue is, and how it is embedded.
type store struct {
	Path, EmbedURL, EmbedModel, CacheDir string
}

func (s *store) flags(flags *cli.FlagSet, usage string) {
	flags.StringVar(&s.Path, "catalog", "", usage)
	flags.StringVar(&s.EmbedURL, "embed-url", "", "also rank by vectors from the OpenAI-compatible server at `URL`")
	flags.StringVar(&s.EmbedModel, "embed-model", defaultEmbedModel, "that server's model, by `NAME`")
	flags.StringVar(&s.CacheDir, "cache", "", "keep the vectors in `DIR` (default: tenon in the user's cache directory)")
}

func (s store) isDatabase() bool {
	return strings.HasPrefix(s.Path, "postgres://") || strings.HasPrefix(s.Path, "postgresql://")
}

// file is empty if none is named and the user has no directory for configuration.
func (s store) file(env *cli.Env) string {
	switch {
	case s.Path != "":
		return env.Path(s.Path)
	case env.Process.ConfigDir != "":
		return filepath.Join(env.Process.ConfigDir, "tenon", "recipes.jsonl")
	}
	return ""
}

func (s store) options(env *cli.Env) (catalog.Options, error) {
	if s.EmbedURL == "" {
		if s.EmbedModel != defaultEmbedModel || s.CacheDir != "" {
			return catalog.Options{}, cli.Usagef("--embed-model and --cache go with --embed-url")
		}
		return catalog.Options{}, nil
	}
	embedder, err := openai.NewEmbedder(provider.Config{BaseURL: s.EmbedURL, Model: s.EmbedModel})
	if err != nil {
		return catalog.Options{}, cli.Usagef("--embed-url: %w", err)
	}
	opts := catalog.Options{Embedder: embedder, Model: s.EmbedModel}
	if s.CacheDir != "" {
		opts.CacheDir = env.Path(s.CacheDir)
	} else if dir, err := os.UserCacheDir(); err == nil { // A user with no home has no cache.
		opts.CacheDir = filepath.Join(dir, "tenon")
	}
	return opts, nil
}

func (s store) connect(ctx context.Context) (*pgxpool.Pool, error) {
	config, err := pgxpool.ParseConfig(s.Path)
	if err != nil {
		return nil, cli.Usagef("--catalog: %w", err)
	}
	config.ConnConfig.ConnectTimeout = cmp.Or(config.ConnConfig.ConnectTimeout, connectTimeout)
	return pgxpool.NewWithConfig(ctx, config)
}

func (s store) open(ctx context.Context, env *cli.Env) (_ *catalog.Catalog, release func(), _ error) {
	opts, err := s.options(env)
	if err != nil {
		return nil, nil, err
	}
	if s.isDatabase() {
		return s.openDatabase(ctx, opts)
	}
	recipes, err := load(ctx, s.file(env))
	if s.Path == "" && errors.Is(err, fs.ErrNotExist) {
		recipes, err = catalog.Builtin(), nil
		env.Notef("using the %d built-in recipes; for all of them, ingest a checkout of openrewrite/rewrite-docs", len(recipes))
	}
	if err != nil {
		return nil, nil, err
	}
	c, err := catalog.New(recipes, opts)
	return c, func() {}, err
}

func (s store) openDatabase(ctx context.Context, opts catalog.Options) (*catalog.Catalog, func(), error) {
	pool, err := s.connect(ctx)
	if err != nil {
		return nil, nil, err
	}
	c, err := pgcatalog.Open(ctx, pool, pgcatalog.Options{Embedder: opts.Embedder, Model: opts.Model})
	if err != nil {
		pool.Close()
	}
	if errors.Is(err, pgvector.ErrEmpty) {
		err = cli.Usagef("the database has no catalogue: run ingest with this --catalog first")
	}
	return c, pool.Close, err
}

// save returns where the recipes went, without any password.
func (s store) save(ctx context.Context, env *cli.Env, recipes []catalog.Recipe) (string, error) {
	opts, err := s.options(env)
	switch {
	case err != nil:
		return "", err
	case opts.Embedder == nil && s.isDatabase():
		return "", cli.Usagef("a catalogue in PostgreSQL needs --embed-url")
	case s.file(env) == "":
		return "", cli.Usagef("there is no directory for configuration: give --catalog")
	case opts.Embedder != nil:
		env.Notef("embedding those of %d recipes that are new; an interrupted ingest goes on from where it was", len(recipes))
	}
	if s.isDatabase() {
		pool, err := s.connect(ctx)
		if err != nil {
			return "", err
		}
		defer pool.Close()
		_, err = pgcatalog.Save(ctx, pool, recipes, pgcatalog.Options{Embedder: opts.Embedder, Model: opts.Model})
		return "the database " + pool.Config().ConnConfig.Database, err
	}
	if err := catalog.Save(s.file(env), recipes); err != nil || opts.Embedder == nil {
		return s.file(env), err
	}
	c, err := catalog.New(recipes, opts)
	if err == nil {
		_, err = c.Search(ctx, catalog.Query{Phrasings: []string{"recipe"}}) // The first search fills the cache.
	}
	return s.file(env), err
}

func load(ctx context.Context, path string) ([]catalog.Recipe, error) {
	recipes, err := catalog.Load(ctx, path)
	if err != nil && ctx.Err() == nil {
		return nil, cli.Usagef("%w", err)
	}
	return recipes, err
}
