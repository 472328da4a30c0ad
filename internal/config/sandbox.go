package config

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/tenon-go/tenon/tool/shell"
)

// Sandbox is the [sandbox] table.
type Sandbox struct {
	Network    bool     `toml:"network"`
	AllowRead  []string `toml:"allow_read"`
	AllowWrite []string `toml:"allow_write"`
	PassEnv    []string `toml:"pass_env"`
	Backend    backend  `toml:"backend"`
	Disabled   bool     `toml:"disabled"`
}

// SandboxFlags has the fields of tenon.SandboxFlags.
type SandboxFlags struct {
	Network, Disabled              *bool
	AllowRead, AllowWrite, PassEnv []string
}

type backend shell.Backend

// UnmarshalText takes a back end's name in any case.
func (b *backend) UnmarshalText(text []byte) error {
	switch fold(string(text)) {
	case "", "auto":
	case "bubblewrap", "bwrap":
		b.Name = shell.Bubblewrap
	case "landlock":
		b.Name = shell.Landlock
	case "seatbelt", "sandbox-exec":
		b.Name = shell.Seatbelt
	default:
		return errors.New("want auto, bubblewrap, landlock or seatbelt")
	}
	return nil
}

var variableName = regexp.MustCompile(`^[A-Za-z_][\w.-]*$`)

// sandboxVariables are the keys of [sandbox]. A TENON_SANDBOX_ variable sets each.
func sandboxVariables() []string {
	return []string{"network", "allow_read", "allow_write", "pass_env", "backend", "disabled"}
}

func sandboxVariableFor(key string) string { return variableFor("sandbox_" + key) }

// resolveSandbox lets a variable replace a list of the file, and flags add to it.
func (c *Config) resolveSandbox() error {
	flags := c.sources.Sandbox
	for _, key := range sandboxVariables() {
		c.sandbox = c.sandbox.with(key, listed(key, c.env.get(sandboxVariableFor(key))))
	}
	c.sandbox = c.sandbox.
		with("network", switchFlag("--network", flags.Network)).
		with("disabled", switchFlag("--no-sandbox", flags.Disabled)).
		adding("allow_read", "--allow-read", flags.AllowRead).
		adding("allow_write", "--allow-write", flags.AllowWrite).
		adding("pass_env", "--pass-env", flags.PassEnv)
	d := &decoder{env: c.env}
	if d.decode(c.sandbox, &c.Sandbox); d.err() != nil {
		return d.err()
	}
	for i, path := range c.Sandbox.AllowRead {
		c.Sandbox.AllowRead[i] = c.allowedPath(d, c.sandbox.item("allow_read", i), path)
	}
	for i, path := range c.Sandbox.AllowWrite {
		c.Sandbox.AllowWrite[i] = c.allowedPath(d, c.sandbox.item("allow_write", i), path)
	}
	for i, name := range c.Sandbox.PassEnv {
		c.pass(d, c.sandbox.item("pass_env", i), strings.TrimSpace(name))
	}
	c.Sandbox.AllowRead = slices.DeleteFunc(c.Sandbox.AllowRead, func(path string) bool { return path == "" })
	c.Sandbox.AllowWrite = slices.DeleteFunc(c.Sandbox.AllowWrite, func(path string) bool { return path == "" })
	return d.err()
}

// listed splits the variable of a list: paths as in PATH, and names at commas or spaces.
func listed(key string, variable *node) *node {
	if variable == nil || variable.unset != nil {
		return variable
	}
	text, _ := variable.value.(string)
	var items []string
	switch key {
	case "allow_read", "allow_write":
		items = filepath.SplitList(text)
	case "pass_env":
		items = strings.Fields(strings.ReplaceAll(text, ",", " "))
	default:
		return variable
	}
	var list array
	for _, item := range items {
		if item = strings.TrimSpace(item); item != "" {
			list = append(list, &node{where: variable.where, rank: variable.rank, value: item})
		}
	}
	return &node{where: variable.where, rank: variable.rank, value: list}
}

func switchFlag(name string, value *bool) *node {
	if value == nil {
		return nil
	}
	return flag(name, strconv.FormatBool(*value))
}

// adding returns a copy of t in which the list of that key ends with the values of a flag.
func (t table) adding(key, flagName string, values []string) table {
	if len(values) == 0 {
		return t
	}
	var list array
	if n := t.get(key); n != nil {
		earlier, isList := n.value.(array)
		if !isList {
			return t // Decoding it will fail.
		}
		list = slices.Clone(earlier)
	}
	for _, value := range values {
		list = append(list, &node{where: flagName, rank: fromFlag, value: value})
	}
	return t.with(key, &node{where: flagName, rank: fromFlag, value: list})
}

// item returns an entry of a list that has been decoded.
func (t table) item(key string, i int) *node {
	list, _ := t.get(key).value.(array)
	return list[i]
}

// allowedPath returns the absolute path, or "" for one that does not exist. That is a mistake in a flag,
// but a file or a variable serves every project and every command.
func (c *Config) allowedPath(d *decoder, n *node, path string) string {
	if path = strings.TrimSpace(path); path == "" {
		d.fail(n.errorf("the path is empty")) // An unset shell variable must not come to mean "here".
		return ""
	}
	path = c.absolute(c.expandHome(d, n, path))
	if _, err := os.Stat(path); err != nil {
		if n.rank == fromFlag || !errors.Is(err, os.ErrNotExist) {
			d.fail(n.errorf("%w", err))
		}
		return ""
	}
	return path
}

// pass looks up a variable that commands are to get. As with a path, only a flag insists that it exists.
func (c *Config) pass(d *decoder, n *node, name string) {
	if !variableName.MatchString(name) {
		d.fail(n.errorf("want the name of a variable, without a value"))
		return
	}
	value, set := c.sources.LookupEnv(name)
	if saved := c.env.file[name]; value == "" && saved != nil {
		text, err := c.env.text(saved)
		if err != nil {
			d.fail(err)
		}
		value, set = text, true
	}
	if !set {
		if n.rank == fromFlag {
			d.fail(n.errorf("%s %w", name, errUnset))
		}
		return
	}
	c.passed = append(c.passed, name+"="+value)
	if c.secrets = append(c.secrets, urlSecrets(value)...); namesSecret(name) {
		c.secrets = append(c.secrets, credentials(value)...)
	}
}

// Executor returns base with the settings in force. An executor of the caller's own is returned as it is.
func (c *Config) Executor(base shell.Executor) (shell.Executor, error) {
	s := c.Sandbox
	var box shell.Sandbox
	switch base := base.(type) {
	case *shell.Host:
		box.Env = base.Env
	case *shell.Sandbox:
		box = *base
	case shell.Unsandboxed:
		if s.Disabled = true; base.Host != nil {
			box.Env = base.Host.Env
		}
	default:
		if len(c.sandbox) > 0 {
			return nil, fmt.Errorf("%s: this program runs commands with an executor of its own, which takes no such setting", c.sandbox[0].where)
		}
		return base, nil
	}
	if s.Disabled {
		return shell.Unsandboxed{Host: &shell.Host{Env: slices.Concat(box.Env, box.Pass, c.passed)}}, nil
	}
	box.Network = box.Network || s.Network
	box.Readable, box.Writable = slices.Concat(box.Readable, s.AllowRead), slices.Concat(box.Writable, s.AllowWrite)
	box.Hidden, box.Pass = slices.Concat(box.Hidden, c.Private()), slices.Concat(box.Pass, c.passed)
	if s.Backend.Name != "" {
		box.Backend.Name = s.Backend.Name
	}
	return &box, nil
}
