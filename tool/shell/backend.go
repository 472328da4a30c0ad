package shell

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"strconv"
	"strings"
	"time"

	"github.com/tenon-go/tenon/tool/internal/tempdir"
	"github.com/tenon-go/tenon/tool/shell/internal/jail"
)

// The names of the back ends.
const (
	// Bubblewrap is the first choice on Linux. It needs the program bwrap and user namespaces.
	Bubblewrap = "bubblewrap"
	// Landlock is a part of Linux 5.13 and later, and works in most containers.
	Landlock = "landlock"
	// Seatbelt is macOS's sandbox-exec.
	Seatbelt = "seatbelt"
)

const probeTimeout = 30 * time.Second

// A Backend is a way to confine commands.
type Backend struct {
	// Name is Bubblewrap, Landlock or Seatbelt. Empty means the first that works here.
	Name string
	// Overlays says that a copy can stand at its original's path. It needs bubblewrap 0.11. Probe sets it.
	Overlays bool

	jail jail.Jail
}

// Gaps names what a back end from [Sandbox.Probe] cannot confine, for commands that have the network or not.
func (b Backend) Gaps(network bool) []string {
	if b.jail == nil {
		return nil
	}
	return b.jail.Gaps(network)
}

// Confines reports whether a back end from [Sandbox.Probe] keeps commands from the content of other files, and
// from all of the network.
func (b Backend) Confines() (files, network bool) {
	if b.jail == nil {
		return false, false
	}
	return b.jail.Confines()
}

// Probe returns the first back end that proves itself: a command in it must be able to write where it may,
// and unable to read or write where it may not. Set the result as Backend, so that commands need not probe.
// The error matches [ErrNoSandbox], and gives each back end's reason.
func (s *Sandbox) Probe(ctx context.Context) (Backend, error) {
	if s.Backend.jail != nil {
		return s.Backend, nil
	}
	names := map[string][]string{"linux": {Bubblewrap, Landlock}, "darwin": {Seatbelt}}[runtime.GOOS]
	if s.Backend.Name != "" || s.Program != "" {
		names = []string{cmp.Or(s.Backend.Name, Bubblewrap)}
	}
	var reasons []string
	for _, name := range names {
		backend, err := s.probe(ctx, name)
		if err == nil || ctx.Err() != nil {
			return backend, ctx.Err()
		}
		reasons = append(reasons, name+": "+strings.TrimPrefix(err.Error(), ErrNoSandbox.Error()+": "))
	}
	return Backend{}, fmt.Errorf("%w (%s). To run it with all your rights, pass --no-sandbox, or in Go use shell.Unsandboxed",
		ErrNoSandbox, cmp.Or(strings.Join(reasons, "; "), "there is none for "+runtime.GOOS))
}

func (s *Sandbox) probe(ctx context.Context, name string) (backend Backend, err error) {
	switch backend.Name = name; name {
	case Bubblewrap:
		program, err := lookPath(cmp.Or(s.Program, "bwrap"), s.Env)
		if err != nil {
			return backend, errors.New("it is not installed")
		}
		backend.jail, backend.Overlays = jail.Bubblewrap{Program: program}, true
		if backend.prove(ctx) == nil {
			return backend, nil
		}
		backend.Overlays = false
	case Landlock:
		backend.jail, err = jail.NewLandlock()
	case Seatbelt:
		backend.jail = jail.Seatbelt{}
	default:
		err = fmt.Errorf("there is no such back end; use %s, %s or %s", Bubblewrap, Landlock, Seatbelt)
	}
	if err != nil {
		return backend, err
	}
	return backend, backend.prove(ctx)
}

// proof runs in a directory that it may write. $1 is a file that it may read, $2 one that it may not, and
// $3 the environment of this process, if it could find that.
const proof = `echo written >new && read -r _ <"$1" || exit 1
if (: <"$2") 2>/dev/null || (: <"$3") 2>/dev/null; then echo "a hidden file could be read"; exit 1; fi
(echo changed >>"$1") 2>/dev/null
(echo changed >>"$2") 2>/dev/null
exit 0`

func (b Backend) prove(ctx context.Context) error {
	top, remove, err := tempdir.Make(ctx, "probe")
	if err != nil {
		return err
	}
	defer remove() //nolint:errcheck // A later command removes what is left.
	const content = "unchanged\n"
	work, readable, hidden := filepath.Join(top, "copy"), filepath.Join(top, "original", "shared", "file"), filepath.Join(top, "hidden")
	err = errors.Join(os.Mkdir(work, 0o700), os.MkdirAll(filepath.Dir(readable), 0o700),
		os.WriteFile(readable, []byte(content), 0o600), os.WriteFile(hidden, []byte(content), 0o600))
	if err != nil {
		return err
	}
	plan := jail.Plan{Dir: work}
	for dir := range strings.FieldsSeq("/usr /bin /lib /lib64 /nix/store /System /private/var/select") {
		plan.Set(dir, jail.Read)
	}
	plan.Set(work, jail.Write)
	if shared := filepath.Dir(readable); b.Overlays {
		plan.Copy, plan.At, plan.Layers = work, filepath.Dir(shared), map[string]string{shared: shared}
	} else {
		plan.Set(shared, jail.Read)
	}
	environment := hidden
	if b.Name == Landlock {
		environment = "/proc/" + strconv.Itoa(os.Getpid()) + "/environ"
	}
	result, err := runConfined(ctx, b.jail, &plan, Command{Args: []string{"/bin/sh", "-c", proof, "probe", readable, hidden, environment}, Timeout: probeTimeout})
	if err != nil {
		return err
	}
	if result.ExitCode != 0 {
		return errors.New(cmp.Or(strings.TrimSpace(result.Output), "the probe failed"))
	}
	for path, want := range map[string]string{filepath.Join(work, "new"): "written\n", readable: content, hidden: content} {
		if found, _ := os.ReadFile(path); string(found) != want {
			return errors.New("the probe's writes were not confined")
		}
	}
	return nil
}
