// Package catalogflags has the flags by which the recipe and recipes examples find a catalogue.
package catalogflags

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"net/url"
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
	defaultEmbedModel = "all-minilm"
	connectTimeout    = 15 * time.Second
)

// ReadUsage describes --catalog for a command that reads the catalogue.
const ReadUsage = "read the recipes at `PATH`: a checkout of OpenRewrite's documentation, a JSON Lines file or a postgres:// URL (default: what was last ingested, or else the built-in list)"

// A Store is where the flags say that the catalogue is, and how it is embedded.
type Store struct {
	Path, EmbedURL, EmbedModel, CacheDir string
}

// Bind declares the flags, with usage as that of --catalog.
func (s *Store) Bind(flags *cli.FlagSet, usage string) {
	flags.StringVar(&s.Path, "catalog", "", usage)
	flags.StringVar(&s.EmbedURL, "embed-url", "", "also rank by vectors from the OpenAI-compatible server at `URL`")
	flags.StringVar(&s.EmbedModel, "embed-model", "", "that server's model, by `NAME` (default: "+defaultEmbedModel+")")
	flags.StringVar(&s.CacheDir, "cache", "", "keep the vectors in `DIR` (default: tenon in the user's cache directory)")
}

// IsDatabase reports whether the catalogue is in PostgreSQL.
func (s Store) IsDatabase() bool {
	return strings.HasPrefix(s.Path, "postgres://") || strings.HasPrefix(s.Path, "postgresql://")
}

// HasPassword reports whether the database's URL has a password, which a saved run must not keep.
func (s Store) HasPassword() bool {
	address, err := url.Parse(s.Path)
	if !s.IsDatabase() || err != nil {
		return s.IsDatabase() // A URL that cannot be read may have one.
	}
	_, has := address.User.Password()
	return has || address.Query().Has("password")
}

// IsBuiltin reports whether there is no catalogue but the built-in list.
func (s Store) IsBuiltin(env *cli.Env) bool {
	_, err := os.Stat(s.File(env))
	return s.Path == "" && errors.Is(err, fs.ErrNotExist)
}

// File is the catalogue's path. It is empty if none is named and the user has no directory for configuration.
func (s Store) File(env *cli.Env) string {
	switch {
	case s.Path != "":
		return env.Path(s.Path)
	case env.Process.ConfigDir != "":
		return filepath.Join(env.Process.ConfigDir, "tenon", "recipes.jsonl")
	}
	return ""
}

func (s Store) options(env *cli.Env) (catalog.Options, error) {
	if s.EmbedURL == "" {
		if s.EmbedModel != "" || s.CacheDir != "" {
			return catalog.Options{}, cli.Usagef("--embed-model and --cache go with --embed-url")
		}
		return catalog.Options{}, nil
	}
	model := cmp.Or(s.EmbedModel, defaultEmbedModel)
	embedder, err := openai.NewEmbedder(provider.Config{BaseURL: s.EmbedURL, Model: model})
	if err != nil {
		return catalog.Options{}, cli.Usagef("--embed-url: %w", err)
	}
	return catalog.Options{Embedder: embedder, Model: model, CacheDir: cmp.Or(env.Path(s.CacheDir), env.CacheDir())}, nil
}

func (s Store) connect(ctx context.Context) (*pgxpool.Pool, error) {
	config, err := pgxpool.ParseConfig(s.Path)
	if err != nil {
		return nil, cli.Usagef("--catalog: %w", err)
	}
	config.ConnConfig.ConnectTimeout = cmp.Or(config.ConnConfig.ConnectTimeout, connectTimeout)
	return pgxpool.NewWithConfig(ctx, config)
}

// Open reads the catalogue. Call release when it has been used.
func (s Store) Open(ctx context.Context, env *cli.Env) (_ *catalog.Catalog, release func(), _ error) {
	opts, err := s.options(env)
	if err != nil {
		return nil, nil, err
	}
	if s.IsDatabase() {
		return s.openDatabase(ctx, env, opts)
	}
	recipes := catalog.Builtin()
	if !s.IsBuiltin(env) {
		if recipes, err = Load(ctx, s.File(env)); err != nil {
			return nil, nil, err
		}
	}
	c, err := catalog.New(recipes, opts)
	return c, func() {}, err
}

func (s Store) openDatabase(ctx context.Context, env *cli.Env, opts catalog.Options) (*catalog.Catalog, func(), error) {
	pool, err := s.connect(ctx)
	if err != nil {
		return nil, nil, err
	}
	c, err := pgcatalog.Open(ctx, pool, pgcatalog.Options{Embedder: opts.Embedder, Model: opts.Model})
	if err != nil {
		pool.Close()
	}
	if errors.Is(err, pgvector.ErrEmpty) {
		err = cli.Usagef("the database has no catalogue: run `%s` with this --catalog first", env.CommandLine("recipes", "ingest"))
	}
	return c, pool.Close, err
}

// Save replaces the catalogue, and returns where the recipes went, without any password.
func (s Store) Save(ctx context.Context, env *cli.Env, recipes []catalog.Recipe) (string, error) {
	opts, err := s.options(env)
	switch {
	case err != nil:
		return "", err
	case opts.Embedder == nil && s.IsDatabase():
		return "", cli.Usagef("a catalogue in PostgreSQL needs --embed-url")
	case s.File(env) == "":
		return "", cli.Usagef("there is no directory for configuration: give --catalog")
	case opts.Embedder != nil:
		env.Notef("embedding those of %d recipes that are new; an interrupted ingest goes on from where it was", len(recipes))
	}
	if s.IsDatabase() {
		pool, err := s.connect(ctx)
		if err != nil {
			return "", err
		}
		defer pool.Close()
		_, err = pgcatalog.Save(ctx, pool, recipes, pgcatalog.Options{Embedder: opts.Embedder, Model: opts.Model})
		return "the database " + pool.Config().ConnConfig.Database, err
	}
	if err := catalog.Save(s.File(env), recipes); err != nil || opts.Embedder == nil {
		return s.File(env), err
	}
	c, err := catalog.New(recipes, opts)
	if err == nil {
		_, err = c.Search(ctx, catalog.Query{Phrasings: []string{"recipe"}}) // The first search fills the cache.
	}
	return s.File(env), err
}

// Load is catalog.Load, for which a path that cannot be read is wrong usage.
func Load(ctx context.Context, path string) ([]catalog.Recipe, error) {
	recipes, err := catalog.Load(ctx, path)
	if err != nil && ctx.Err() == nil {
		return nil, cli.Usagef("%w", err)
	}
	return recipes, err
}
