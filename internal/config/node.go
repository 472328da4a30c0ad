package config

import (
	"fmt"
	"slices"
	"strings"
)

// rank orders the sources of a setting. The higher one wins.
type rank int

const (
	fromFile rank = iota
	fromEnvFile
	fromEnvironment
	fromFlag
)

// A node is a setting, a table or an array, with where it came from.
type node struct {
	key string
	// where names it for a person: "tenon.toml:3: agents.timeout" or "TENON_TIMEOUT".
	where string
	rank  rank
	// value is a TOML scalar, a table or an array.
	value any
	// unset is why a variable of the env file has no value. It matters only once the variable is used.
	unset error
	// secret is set by decoding the node into a credential.
	secret bool
	// typed is set by decoding the node into a number or a boolean, which a variable gives as text.
	typed any
}

type (
	table []*node
	array []*node
)

// fold makes a key or a provider's name the same in any case, and with "_" or "-".
func fold(name string) string {
	return strings.ReplaceAll(strings.ToLower(strings.TrimSpace(name)), "_", "-")
}

func (t table) get(key string) *node {
	for _, n := range t {
		if fold(n.key) == fold(key) {
			return n
		}
	}
	return nil
}

// without returns a copy of t that lacks the key.
func (t table) without(key string) table {
	return slices.DeleteFunc(slices.Clone(t), func(n *node) bool { return fold(n.key) == fold(key) })
}

// with returns a copy of t in which the key is the first of the nodes that is not nil.
func (t table) with(key string, nodes ...*node) table {
	for _, n := range nodes {
		if n != nil {
			renamed := *n
			renamed.key = key
			return append(t.without(key), &renamed)
		}
	}
	return t
}

// flag returns the node for a value that the caller passed, or nil if it is empty.
func flag(name, value string) *node {
	if value = strings.TrimSpace(value); value == "" {
		return nil
	}
	return &node{where: name, rank: fromFlag, value: value}
}

func (n *node) errorf(format string, args ...any) error {
	return fmt.Errorf("%s: %w", n.where, fmt.Errorf(format, args...))
}

// mismatch says what was wanted. It never shows the value, which may be a key in the wrong place.
func (n *node) mismatch(want string) error {
	got := "a date or time"
	switch n.value.(type) {
	case string:
		got = "this text"
	case int64:
		got = "a number"
	case float64:
		got = "a decimal number"
	case bool:
		got = "a boolean"
	case table:
		got = "a table"
	case array:
		got = "an array"
	}
	return n.errorf("want %s, not %s", want, got)
}
