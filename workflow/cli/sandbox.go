package cli

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"regexp"
	"strconv"

	"github.com/spf13/pflag"

	"github.com/tenon-go/tenon"
	"github.com/tenon-go/tenon/tool/shell"
	"github.com/tenon-go/tenon/tool/workspace"
)

// declareSandboxFlags adds those that the flow has not taken the name of, as one about a blockchain may
// have taken --network. A flow that is not known to run code accepts them, and does not show them.
func declareSandboxFlags(to *FlagSet, d description, f *tenon.SandboxFlags) {
	if d.repo == Unused && !d.runsCode {
		return
	}
	set := &FlagSet{SortFlags: false}
	set.VarPF(optionalBool{&f.Network}, "network", "", "give sandboxed commands the network, this machine's loopback included").NoOptDefVal = "true"
	set.StringArrayVar(&f.AllowRead, "allow-read", nil, "let sandboxed commands read this `PATH`; may be repeated")
	set.StringArrayVar(&f.AllowWrite, "allow-write", nil, "let sandboxed commands write to this `PATH`; may be repeated")
	set.StringArrayVar(&f.PassEnv, "pass-env", nil, "give commands the variable of this `NAME`; may be repeated")
	set.VarPF(optionalBool{&f.Disabled}, "no-sandbox", "", "run the repository's code and the model's with all your rights").NoOptDefVal = "true"
	set.VisitAll(func(flag *pflag.Flag) {
		if flag.Hidden = !d.runsCode && d.model == Unused; to.Lookup(flag.Name) == nil {
			to.AddFlag(flag)
		}
	})
}

// optionalBool tells --network=false, which overrides the configuration, from no flag.
type optionalBool struct{ value **bool }

func (optionalBool) Type() string     { return "bool" }
func (optionalBool) IsBoolFlag() bool { return true }
func (b optionalBool) String() string { return strconv.FormatBool(*b.value != nil && **b.value) }

func (b optionalBool) Set(text string) error {
	value, err := strconv.ParseBool(text)
	*b.value = &value
	return err
}

// checkContainment says how the flow's commands will be contained, or refuses if they must run and cannot be.
func (s *session) checkContainment(ctx context.Context) error {
	need, configured := Unused, s.env.Settings.Middleware
	switch {
	case s.runsCode != nil:
		need = s.runsCode()
	case configured.EnableShell && !configured.Shell.Unconfined && s.env.Provider != nil && s.env.Workspace != nil:
		need = Required
	}
	if need == Unused {
		return nil
	}
	containment, err := s.containment(ctx)
	switch {
	case err == nil:
		s.env.Notef("%s", containment)
	case !errors.Is(err, shell.ErrNoSandbox):
		return err
	case need == Required:
		return asUsage(err)
	default:
		s.env.Notef("warning: whatever would run the repository's code is skipped: %v", err)
	}
	return nil
}

// containment asks an empty workspace if the flow opens its repositories itself.
func (s *session) containment(ctx context.Context) (workspace.Containment, error) {
	if ws := s.env.Workspace; ws != nil {
		return ws.Containment(ctx)
	}
	dir, err := os.MkdirTemp("", "tenon-probe-")
	if err != nil {
		return workspace.Containment{}, err
	}
	defer os.RemoveAll(dir)
	ws, err := workspace.Open(dir, workspace.Options{Executor: s.env.Executor})
	if err != nil {
		return workspace.Containment{}, err
	}
	defer ws.Close()
	return ws.Containment(ctx)
}

var patternSyntax = regexp.MustCompile(`[\\*?\[ ]`)

// privatePatterns hide the runs and the configuration, where they lie inside the repository at dir, from
// the model's tools and from copies.
func (s *session) privatePatterns(dir string) (patterns []string) {
	for _, path := range s.private {
		if name, err := filepath.Rel(realPath(dir), realPath(path)); err == nil && name != "." && filepath.IsLocal(name) {
			patterns = append(patterns, "/"+patternSyntax.ReplaceAllString(filepath.ToSlash(name), `\$0`))
		}
	}
	return patterns
}
