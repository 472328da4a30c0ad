package main

import (
	"bytes"
	"encoding/hex"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/pelletier/go-toml/v2"

	"github.com/tenon-go/tenon"
	"github.com/tenon-go/tenon/metrics"
	"github.com/tenon-go/tenon/runs"
)

const minTokenBytes = 16

type tenant struct {
	Token     runs.Secret `toml:"token"`
	MaxUSD    metrics.USD `toml:"max_usd"`
	MaxTokens int         `toml:"max_tokens"`
	// Key, in hexadecimal, encrypts the tenant's runs.
	Key runs.Secret `toml:"key"`
	// Repositories has directories and git URLs by name. A request gives only the name.
	Repositories map[string]string `toml:"repositories"`

	name    string
	manager *runs.Manager
	ledger  *runs.MemoryLedger
	// active is guarded by the service's mutex.
	active map[string]*job
}

func readTenants(path string, cfg *tenon.Config) ([]*tenant, error) {
	path, err := fromHome(path)
	if err != nil {
		return nil, err
	}
	data, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	var byName map[string]*tenant
	err = toml.NewDecoder(bytes.NewReader(bytes.TrimPrefix(data, []byte(byteOrderMark)))).DisallowUnknownFields().Decode(&byName)
	if unknown, ok := errors.AsType[*toml.StrictMissingError](err); ok {
		return nil, fmt.Errorf("unknown key %s", strings.Join(unknown.Errors[0].Key(), "."))
	}
	if malformed, ok := errors.AsType[*toml.DecodeError](err); ok {
		line, _ := malformed.Position()
		return nil, fmt.Errorf("line %d: %w", line, err)
	}
	if err != nil {
		return nil, err
	}
	var tenants []*tenant
	for _, name := range slices.Sorted(maps.Keys(byName)) {
		t := byName[name]
		t.name = name
		if slices.ContainsFunc(tenants, func(other *tenant) bool { return other.Token == t.Token || strings.EqualFold(other.name, name) }) {
			return nil, fmt.Errorf("%s has the name or the token of another tenant", name)
		}
		for key, source := range t.Repositories {
			if t.Repositories[key], err = fromHome(source); err != nil {
				return nil, fmt.Errorf("%s: %w", name, err)
			}
		}
		if err := t.open(cfg); err != nil {
			return nil, fmt.Errorf("%s: %w", name, err)
		}
		tenants = append(tenants, t)
	}
	if len(tenants) == 0 {
		return nil, errors.New("it names no tenant")
	}
	return tenants, nil
}

// fromHome expands a leading ~/, as tenon.Load does in its own paths.
func fromHome(path string) (string, error) {
	rest, ok := strings.CutPrefix(path, "~/")
	if !ok {
		return path, nil
	}
	home, err := os.UserHomeDir()
	return filepath.Join(home, rest), err
}

// open gives the tenant a store of its own, so that no id reaches the run of another.
func (t *tenant) open(cfg *tenon.Config) error {
	switch {
	case runs.CheckID(t.name) != nil:
		return errors.New("a name has only letters, digits, dots, hyphens and underscores")
	case len(t.Token) < minTokenBytes:
		return fmt.Errorf("token must have at least %d characters", minTokenBytes)
	case !(t.MaxUSD >= 0) || t.MaxTokens < 0 || t.MaxUSD == 0 && t.MaxTokens == 0:
		return errors.New("max_usd or max_tokens must be above 0, and neither below")
	case t.MaxUSD > 0 && cfg.Provider.Info().Price == nil:
		return fmt.Errorf("max_usd needs the price of %s; set one in --config, or use max_tokens", cfg.Provider.Info().Model)
	}
	var store runs.Store = runs.NewFileStore(filepath.Join(cfg.Settings.RunsDir, t.name))
	if t.Key != "" {
		key, err := hex.DecodeString(string(t.Key))
		if err == nil {
			store, err = runs.Encrypt(store, key)
		}
		if err != nil {
			return errors.New("key must be 64 hexadecimal digits")
		}
	}
	t.manager = &runs.Manager{
		Store: store, Config: cfg.Runs.Config, Secrets: append(slices.Clip(cfg.Runs.Secrets), t.Token, t.Key),
		Observer: metrics.WithoutContent(metrics.Log(cfg.Logger)),
	}
	t.ledger, t.active = runs.NewMemoryLedger(runs.Amount{USD: t.MaxUSD, Tokens: t.MaxTokens}), map[string]*job{}
	return nil
}
