package shell

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

const (
	// systemDirs leaves out /run, /var and /tmp, whose sockets would lead out of the sandbox.
	systemDirs = "/usr /bin /sbin /lib /lib32 /lib64 /etc /opt /nix/store"
	// systemSecrets are what root could read there.
	systemSecrets = "/etc/shadow /etc/shadow- /etc/gshadow /etc/gshadow- /etc/ssh /etc/ssl/private"
)

// A mount is bubblewrap's arguments for one path.
type mount struct {
	path string
	args []string
}

func bind(option, source, path string) mount { return mount{path, []string{option, source, path}} }

func within(path, dir string) bool {
	rel, err := filepath.Rel(dir, path)
	return err == nil && filepath.IsLocal(rel)
}

// mounts returns the arguments that build the sandbox's file system.
func (s *Sandbox) mounts(ctx context.Context, home string) ([]string, error) {
	root, err := realPath(s.Dir)
	if err != nil {
		return nil, err
	}
	if realHome, err := realPath(home); root == "/" || home != "" && err == nil && within(realHome, root) {
		return nil, fmt.Errorf("the workspace %s holds the home directory", root)
	}
	mounts := []mount{{"/dev", []string{"--dev", "/dev"}}, {"/proc", []string{"--proc", "/proc"}}, {"/tmp", []string{"--tmpfs", "/tmp"}}}
	// Root could write the kernel's settings without any capability.
	mounts = append(mounts, bind("--ro-bind", "/proc/sys", "/proc/sys"), bind("--ro-bind-try", "/proc/sysrq-trigger", "/proc/sysrq-trigger"))
	for dir := range strings.FieldsSeq(systemDirs) {
		mounts = append(mounts, bind("--ro-bind-try", dir, dir))
	}
	if resolver, err := realPath("/etc/resolv.conf"); s.Network && err == nil {
		mounts = append(mounts, bind("--ro-bind", resolver, resolver))
	}
	if home = filepath.Clean(home); filepath.IsAbs(home) && home != "/" {
		mounts = append(mounts, mount{home, []string{"--tmpfs", home}})
	}
	named, err := s.named(root)
	if err != nil {
		return nil, err
	}
	readOnly, private, err := privatePaths(ctx, root)
	if err != nil {
		return nil, err
	}
	mounts = slices.Concat(mounts, named, []mount{bind("--bind", root, root)}, readOnly)
	// A later mount covers an earlier one, so parents go first.
	slices.SortStableFunc(mounts, func(a, b mount) int { return len(a.path) - len(b.path) })
	return hide(mounts, slices.Concat(strings.Fields(systemSecrets), s.Hidden, private))
}

// named returns the mounts of Readable and Caches.
func (s *Sandbox) named(root string) (mounts []mount, err error) {
	for i, path := range slices.Concat(s.Readable, s.Caches) {
		if !filepath.IsAbs(path) {
			return nil, fmt.Errorf("%q is not an absolute path", path)
		}
		option := "--ro-bind"
		if i >= len(s.Readable) {
			option = "--bind"
			// A command could swap it for a link, and so choose what the next one may write.
			if within(path, root) {
				continue
			}
			if err := os.MkdirAll(path, 0o700); err != nil {
				return nil, err
			}
		}
		source, err := realPath(path)
		if err != nil {
			return nil, err
		}
		if within(path, root) && !within(source, root) {
			return nil, fmt.Errorf("%s is a link that leads out of the workspace", path)
		}
		mounts = append(mounts, bind(option, source, filepath.Clean(path)))
	}
	return mounts, nil
}

// privatePaths finds the directories of git, submodules' included, and of Tenon.
func privatePaths(ctx context.Context, root string) (readOnly []mount, hidden []string, err error) {
	err = filepath.WalkDir(root, func(path string, entry fs.DirEntry, err error) error {
		switch {
		case errors.Is(err, fs.ErrNotExist):
			return nil
		case errors.Is(err, fs.ErrPermission) && path != root: // It may hold a .git.
			hidden = append(hidden, path)
			return fs.SkipDir
		case err != nil:
			return err
		case path == root || entry.Name() != ".git" && entry.Name() != ".tenon":
			return ctx.Err()
		case entry.Type() == fs.ModeSymlink:
			return fmt.Errorf("%s is a link, which cannot be protected", path)
		case entry.Name() == ".git":
			readOnly = append(readOnly, bind("--ro-bind", path, path))
		default:
			hidden = append(hidden, path)
		}
		if entry.IsDir() {
			return fs.SkipDir
		}
		return nil
	})
	return readOnly, hidden, err
}

// hide returns the arguments of mounts, and then those that cover the paths.
func hide(mounts []mount, paths []string) (args []string, err error) {
	for _, m := range mounts {
		args = append(args, m.args...)
	}
	var covers []mount
	for _, path := range paths {
		path, err := realPath(path)
		if errors.Is(err, fs.ErrNotExist) || errors.Is(err, fs.ErrPermission) {
			continue
		}
		info, statErr := os.Stat(path)
		if err := errors.Join(err, statErr); err != nil {
			return nil, err
		}
		if info.IsDir() {
			covers = append(covers, mount{path, []string{"--tmpfs", path, "--remount-ro", path}})
		} else if info.Mode()&fs.ModeDevice == 0 {
			covers = append(covers, bind("--ro-bind", os.DevNull, path))
		}
	}
	// Children go first: nothing can be mounted inside a cover.
	slices.SortFunc(covers, func(a, b mount) int { return len(b.path) - len(a.path) })
	for _, m := range covers {
		args = append(args, m.args...)
	}
	return args, nil
}
