package jail

import (
	"bytes"
	"errors"
	"io"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
)

// Bubblewrap gives a program a file system, a network and a process table of its own.
type Bubblewrap struct {
	// Program is the path of bwrap.
	Program string
}

// Gaps implements [Jail].
func (Bubblewrap) Gaps(bool) []string { return nil }

// Confines implements [Jail].
func (Bubblewrap) Confines() (files, network bool) { return true, true }

// Run implements [Jail].
func (b Bubblewrap) Run(cmd *exec.Cmd, plan *Plan) error {
	status, statusEnd, err := os.Pipe()
	if err != nil {
		return err
	}
	defer status.Close()
	args := []string{b.Program, "--unshare-all", "--unshare-user", "--disable-userns", "--cap-drop", "ALL", "--die-with-parent", "--json-status-fd", "3"}
	if plan.Network {
		args = append(args, "--share-net")
	}
	// The shell gives a program that cannot start the usual exit code, which bubblewrap's own failure never has.
	prepend(cmd, slices.Concat(args, mounts(plan), []string{"--chdir", plan.Dir, "--", "/bin/sh", "-c", `exec "$@"`, "tenon"})...)
	cmd.Dir, cmd.ExtraFiles = "/", []*os.File{statusEnd}

	// The sandbox dies with the thread that started it, so that thread must stay.
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	err = cmd.Run()
	_ = statusEnd.Close()
	if cmd.ProcessState.ExitCode() <= 0 {
		return err
	}
	// bubblewrap's own failure is an exit code too, but it reports only the program's.
	if report, _ := io.ReadAll(status); !bytes.Contains(report, []byte(`"exit-code"`)) {
		return &SetupError{errors.New("bubblewrap failed")}
	}
	return err
}

// A mount is bubblewrap's arguments for one path.
type mount struct {
	path string
	args []string
}

func mountOf(path string, args ...string) mount { return mount{path, append(args, path)} }

func mounts(plan *Plan) (args []string) {
	all := []mount{
		mountOf("/dev", "--dev"), mountOf("/proc", "--proc"), mountOf("/tmp", "--tmpfs"),
		// Root could write the kernel's settings without any capability.
		mountOf("/proc/sys", "--ro-bind", "/proc/sys"), mountOf("/proc/sysrq-trigger", "--ro-bind-try", "/proc/sysrq-trigger"),
	}
	if plan.Home != "" {
		all = append(all, mountOf(plan.Home, "--tmpfs"))
	}
	sealed := []string{"--remount-ro", "/"}
	for _, r := range plan.changes() {
		info, err := os.Stat(r.path)
		var cover []string
		switch {
		case err != nil:
			continue
		case r.access == Write:
			all = append(all, mountOf(r.path, "--dev-bind", r.path))
		case r.access == Read:
			all = append(all, mountOf(r.path, "--ro-bind", r.path))
		case info.IsDir():
			cover = []string{"--tmpfs"}
		default:
			cover = []string{"--ro-bind", os.DevNull}
		}
		if cover == nil {
			continue
		}
		paths := []string{r.path}
		if rel, err := filepath.Rel(plan.Copy, r.path); plan.Copy != "" && err == nil && filepath.IsLocal(rel) {
			paths = append(paths, filepath.Join(plan.At, rel))
		}
		for _, path := range paths {
			if all = append(all, mountOf(path, cover...)); info.IsDir() && path != plan.Home {
				sealed = append(sealed, "--remount-ro", path)
			}
		}
	}
	if plan.Copy != "" {
		all = append(all, mountOf(plan.At, "--bind", plan.Copy))
	}
	for _, path := range shortestFirst(plan.Layers) {
		if plan.rules[path] != Write {
			all = append(all, mountOf(path, "--overlay-src", plan.Layers[path], "--tmp-overlay"))
		}
	}
	for _, path := range shortestFirst(plan.Masks) {
		all = append(all, mountOf(path, "--ro-bind", plan.Masks[path]))
	}
	all = append(all, aliasMounts(plan)...)
	// A later mount covers an earlier one, so parents go first.
	slices.SortStableFunc(all, func(a, b mount) int { return len(a.path) - len(b.path) })
	for _, m := range all {
		args = append(args, m.args...)
	}
	return append(args, sealed...)
}

// aliasMounts makes the links that lead to what is mounted, unless a mount shows them already.
func aliasMounts(plan *Plan) (links []mount) {
	targets := maps.Clone(plan.aliases)
	for link := range plan.links {
		targets[link] = plan.At
	}
	for _, alias := range shortestFirst(targets) {
		target := targets[alias]
		shown := plan.Access(filepath.Dir(alias)) != Hidden || plan.At != "" && Within(alias, plan.At) ||
			slices.ContainsFunc(links, func(link mount) bool { return Within(alias, link.path) })
		switch {
		case shown:
		case plan.At != "" && Within(target, plan.At) && !plan.links[alias]:
			links = append(links, mountOf(alias, "--ro-bind", target))
		default:
			links = append(links, mountOf(alias, "--symlink", target))
		}
	}
	return links
}
