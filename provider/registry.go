package provider

import (
	"errors"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"
)

// ErrNotRegistered is a name that a [Registry] does not hold.
var ErrNotRegistered = errors.New("unknown provider")

// A Registry builds providers by name. Its zero value is empty and ready to use, and a nil one reads
// as empty. Names match in any case, with "_" for "-". Once it is filled it is safe for concurrent use.
type Registry struct {
	factories map[string]factory
}

type factory struct {
	ownConfig func() any
	build     func(base Config, own any) (Provider, error)
}

// Register adds a provider to r. C is a struct of the settings that it has beyond [Config], or
// struct{} if it has none. tenon.Load fills C from the provider's table by its toml tags, and rejects
// a key that neither knows. Give a credential the type [Secret].
//
// A name is made of letters, digits and "-". It is an error to register one twice.
func Register[C any](r *Registry, name string, build func(base Config, own C) (Provider, error)) error {
	key := registryKey(name)
	switch {
	case r == nil || build == nil:
		return fmt.Errorf("register provider %q: the registry and the function must not be nil", name)
	case key == "" || strings.Trim(key, "abcdefghijklmnopqrstuvwxyz0123456789-") != "":
		return fmt.Errorf(`register provider %q: a name is made of letters, digits and "-"`, name)
	case reflect.TypeFor[C]().Kind() != reflect.Struct:
		return fmt.Errorf("register provider %q: its config must be a struct, not %v", name, reflect.TypeFor[C]())
	}
	if _, taken := r.factories[key]; taken {
		return fmt.Errorf("register provider %q: the name is taken", name)
	}
	if r.factories == nil {
		r.factories = map[string]factory{}
	}
	r.factories[key] = factory{
		ownConfig: func() any { return new(C) },
		build: func(base Config, own any) (Provider, error) {
			var config C
			switch own := own.(type) {
			case nil:
			case C:
				config = own
			case *C:
				if own != nil {
					config = *own
				}
			default:
				return nil, fmt.Errorf("provider %q takes a %T as its config, not a %T", key, config, own)
			}
			return build(base, config)
		},
	}
	return nil
}

// Names returns the registered names, sorted and in lower case.
func (r *Registry) Names() []string {
	if r == nil {
		return nil
	}
	return slices.Sorted(maps.Keys(r.factories))
}

// OwnConfig returns a pointer to a new zero value of the struct that name was registered with, for
// a decoder to fill and pass to [Registry.New].
func (r *Registry) OwnConfig(name string) (any, error) {
	f, err := r.find(name)
	if err != nil {
		return nil, err
	}
	return f.ownConfig(), nil
}

// New builds the named provider. own is the struct that it was registered with, a pointer to one,
// or nil for its zero value.
func (r *Registry) New(name string, base Config, own any) (Provider, error) {
	f, err := r.find(name)
	if err != nil {
		return nil, err
	}
	p, err := f.build(base, own)
	if err != nil {
		return nil, err
	}
	if p == nil {
		return nil, fmt.Errorf("the function registered as %q returned neither a provider nor an error", name)
	}
	return p, nil
}

func (r *Registry) find(name string) (factory, error) {
	if r != nil {
		if f, ok := r.factories[registryKey(name)]; ok {
			return f, nil
		}
	}
	return factory{}, fmt.Errorf("%w %q: the registry holds %q", ErrNotRegistered, name, r.Names())
}

func registryKey(name string) string {
	return strings.ReplaceAll(strings.ToLower(strings.TrimSpace(name)), "_", "-")
}
