package provider_test

import (
	"context"
	"errors"
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tenon-go/tenon/provider"
)

type regionConfig struct {
	Region string `toml:"region"`
}

// regional stands in for a user's provider.
type regional struct{ model string }

func (r regional) Info() provider.Info { return provider.Info{Name: "regional", Model: r.model} }

func (regional) Generate(context.Context, *provider.Request) (*provider.Response, error) {
	return nil, errors.ErrUnsupported
}

func newRegional(base provider.Config, own regionConfig) (provider.Provider, error) {
	return regional{model: own.Region + "/" + base.Model}, nil
}

func ExampleRegister() {
	var registry provider.Registry
	if err := provider.Register(&registry, "regional", newRegional); err != nil {
		panic(err)
	}
	p, err := registry.New("regional", provider.Config{Model: "large"}, regionConfig{Region: "eu"})
	if err != nil {
		panic(err)
	}
	fmt.Println(p.Info().Model)
	// Output: eu/large
}

func TestRegistryTakesOwnConfigAsValuePointerOrNil(t *testing.T) {
	var registry provider.Registry
	require.NoError(t, provider.Register(&registry, "My_Cloud", newRegional))
	assert.Equal(t, []string{"my-cloud"}, registry.Names())

	filled, err := registry.OwnConfig("MY-CLOUD")
	require.NoError(t, err)
	filled.(*regionConfig).Region = "us"
	fresh, err := registry.OwnConfig("my-cloud")
	require.NoError(t, err)

	for own, want := range map[any]string{filled: "us/m", fresh: "/m", regionConfig{"eu"}: "eu/m", nil: "/m", (*regionConfig)(nil): "/m"} {
		p, err := registry.New(" my-cloud ", provider.Config{Model: "m"}, own)
		require.NoError(t, err)
		assert.Equal(t, want, p.Info().Model)
	}
	_, err = registry.New("my-cloud", provider.Config{}, "eu")
	assert.ErrorContains(t, err, "takes a provider_test.regionConfig as its config, not a string")
}

func TestRegisterRefusesMistakes(t *testing.T) {
	var registry provider.Registry
	require.NoError(t, provider.Register(&registry, "a", newRegional))
	assert.ErrorContains(t, provider.Register(&registry, "A", newRegional), "the name is taken")
	for _, name := range []string{"", "a.b", "a b"} {
		assert.ErrorContains(t, provider.Register(&registry, name, newRegional), "letters, digits")
	}
	assert.ErrorContains(t, provider.Register(nil, "b", newRegional), "must not be nil")
	assert.ErrorContains(t, provider.Register[struct{}](&registry, "b", nil), "must not be nil")
	assert.ErrorContains(t, provider.Register(&registry, "b", func(provider.Config, string) (provider.Provider, error) {
		return regional{}, nil
	}), "must be a struct")
	assert.Equal(t, []string{"a"}, registry.Names())
}

func TestRegistryReportsWhatItCannotBuild(t *testing.T) {
	var registry provider.Registry
	require.NoError(t, provider.Register(&registry, "broken", func(base provider.Config, _ struct{}) (provider.Provider, error) {
		if base.APIKey == "" {
			return regional{}, provider.ErrAuth
		}
		return nil, nil
	}))
	p, err := registry.New("broken", provider.Config{}, nil)
	assert.Nil(t, p)
	assert.ErrorIs(t, err, provider.ErrAuth)
	_, err = registry.New("broken", provider.Config{APIKey: "k"}, nil)
	assert.ErrorContains(t, err, "neither a provider nor an error")
	_, err = registry.New("other", provider.Config{}, nil)
	assert.EqualError(t, err, `unknown provider "other": the registry holds ["broken"]`)
	_, err = (*provider.Registry)(nil).OwnConfig("other")
	assert.ErrorIs(t, err, provider.ErrNotRegistered)
}
