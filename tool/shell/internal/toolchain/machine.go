package toolchain

import (
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"github.com/tenon-go/tenon/internal/secret"
)

const (
	// systemDirs leaves out /run, /var and /tmp, whose sockets would lead out of the sandbox, and /opt, /usr/src
	// and most of /usr/local, where other projects are deployed. A toolchain there is found by its programs.
	systemDirs = `/bin /sbin /lib /lib32 /lib64 /libx32 /etc /nix/store /snap /etc/resolv.conf
		/usr/bin /usr/sbin /usr/lib* /usr/include /usr/share /usr/games /usr/*-linux-* /usr/*-mingw32
		/usr/local/bin /usr/local/sbin /usr/local/lib* /usr/local/include /usr/local/share /usr/local/etc
		/sys/devices/system/cpu /sys/fs/cgroup /sys/kernel/mm`
	macDirs = `/opt/homebrew /opt/local /usr/local/Cellar /usr/local/opt /usr/local/Frameworks
		/System/Library /System/Cryptexes /System/Volumes/Preboot/Cryptexes /Library/Apple /Library/Developer /Library/Frameworks
		/Library/Java /Applications/Xcode.app /private/var/db/timezone /private/var/db/xcode_select_link /private/var/select`
	// systemSettings can be read by anyone, and often hold credentials all the same.
	systemSettings = `/etc/gitconfig /usr/local/etc/gitconfig /opt/homebrew/etc/gitconfig /etc/environment /etc/pip.conf /etc/npmrc
		/usr/local/etc/npmrc /etc/apt/auth.conf /etc/apt/auth.conf.d /etc/ssh /etc/ssl/private /etc/docker /etc/kubernetes /etc/rancher`

	// installation has the parts of a program's prefix that it needs to run.
	installation = "lib lib64 libexec include share boot"
	// wholeInstallation has files that mark a prefix which holds nothing but a toolchain: a virtual
	// environment, conda's, Go's and a JDK.
	wholeInstallation = "pyvenv.cfg conda-meta pkg/tool lib/jrt-fs.jar"

	// hostOnly has the variables that lead to the user's agents, settings and session.
	hostOnly = `SSH_AUTH_SOCK GIT_SSH GIT_SSH_COMMAND GIT_CONFIG_GLOBAL GIT_CONFIG_SYSTEM DBUS_SESSION_BUS_ADDRESS
		XDG_CACHE_HOME XDG_CONFIG_HOME XDG_DATA_HOME XDG_RUNTIME_DIR`
	proxies = "HTTP_PROXY HTTPS_PROXY ALL_PROXY http_proxy https_proxy all_proxy"
)

func (b *builder) system() {
	dirs := systemDirs
	if runtime.GOOS == "darwin" {
		dirs += " " + macDirs
	}
	for pattern := range strings.FieldsSeq(dirs) {
		found, _ := filepath.Glob(pattern)
		// The home directory and the repository are hidden by rules of their own.
		b.Setup.Readable = append(b.Setup.Readable, found...)
	}
	b.Setup.Hidden = append(b.Setup.Hidden, strings.Fields(systemSettings)...)
	// Root could read what the system keeps from everyone else.
	_ = filepath.WalkDir("/etc/", func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.Type() == fs.ModeSymlink {
			return nil
		}
		if info, err := entry.Info(); err != nil || info.Mode()&0o004 != 0 {
			return nil
		}
		if b.Setup.Hidden = append(b.Setup.Hidden, path); entry.IsDir() {
			return fs.SkipDir
		}
		return nil
	})
	for name := range strings.FieldsSeq(`SSL_CERT_FILE SSL_CERT_DIR CURL_CA_BUNDLE REQUESTS_CA_BUNDLE NODE_EXTRA_CA_CERTS GIT_SSL_CAINFO
		GIT_EXEC_PATH GOROOT JAVA_HOME MAVEN_HOME DOTNET_ROOT GEM_HOME GEM_PATH NODE_PATH PKG_CONFIG_PATH SDKROOT DEVELOPER_DIR`) {
		for _, path := range filepath.SplitList(b.Env[name]) {
			b.read(path)
		}
	}
}

// programs shares what is on PATH, with the installations that it belongs to.
func (b *builder) programs() {
	seen := map[string]bool{}
	program := func(path string) {
		target, err := filepath.EvalSymlinks(path)
		dir := filepath.Dir(target)
		if err != nil || seen[dir] || beneath(path, b.Trees) {
			return
		}
		if info, err := os.Stat(target); err != nil || info.IsDir() {
			return
		}
		if seen[dir] = beneath(dir, b.Setup.Readable); !seen[dir] && b.read(target) {
			if shared := []string{"/opt", "/usr/local"}; beneath(dir, shared) && !slices.Contains(shared, dir) { // A package there keeps its files beside its program.
				b.readWithoutSecrets(dir)
			}
			b.installationOf(dir)
		}
	}
	for _, dir := range filepath.SplitList(b.Env["PATH"]) {
		if !beneath(dir, b.Setup.Readable) {
			if !b.readWithoutSecrets(dir) {
				continue
			}
			b.installationOf(dir)
		}
		entries, _ := os.ReadDir(dir)
		for _, entry := range entries {
			if entry.Type() == fs.ModeSymlink {
				program(filepath.Join(dir, entry.Name()))
			}
		}
	}
	if filepath.IsAbs(b.Args[0]) && b.read(b.Args[0]) {
		b.installationOf(filepath.Dir(b.Args[0]))
		program(b.Args[0])
	}
}

// readWithoutSecrets is read for a folder in which a person may keep more than programs.
func (b *builder) readWithoutSecrets(dir string) bool {
	const mostEntries = 5000
	if slices.Contains(b.Setup.Readable, dir) {
		return true
	}
	if !b.read(dir) {
		return false
	}
	entries := 0
	_ = fs.WalkDir(os.DirFS(dir), ".", func(name string, entry fs.DirEntry, err error) error {
		hide := err == nil && entry.Type() != fs.ModeSymlink && (entry.Name() == ".git" || secret.IsFile(strings.ToLower(name), entry.IsDir()))
		if hide {
			b.Setup.Hidden = append(b.Setup.Hidden, filepath.Join(dir, name))
		}
		if entries++; err == nil && entry.IsDir() && (hide || entries > mostEntries || entry.Name() == "node_modules" || entry.Name() == "lib") {
			return fs.SkipDir
		}
		return nil
	})
	return true
}

// installationOf shares the prefix that a folder of programs is a part of.
func (b *builder) installationOf(bin string) {
	// A Node program loads the packages beside its own.
	if before, _, found := strings.Cut(bin+"/", "/node_modules/"); found {
		b.read(before, "node_modules")
		return
	}
	prefix := filepath.Dir(bin)
	switch {
	case filepath.Base(bin) != "bin" || beneath(prefix, b.Trees):
	case slices.ContainsFunc(strings.Fields(wholeInstallation), func(mark string) bool { return exists(prefix, mark) }):
		b.wholePrefix(prefix)
	case prefix == b.UserHome:
	case filepath.Base(prefix) == ".local": // Its share folder holds the user's data.
		b.read(prefix, "lib")
	default:
		b.readWithoutSecrets(bin)
		b.readWithoutSecrets(filepath.Join(prefix, "conf"))
		for part := range strings.FieldsSeq(installation) {
			b.read(prefix, part)
		}
	}
}

func (b *builder) wholePrefix(prefix string) {
	if !slices.Contains(b.Setup.Readable, prefix) && b.read(prefix) {
		b.Setup.Hidden = append(b.Setup.Hidden, filepath.Join(prefix, ".condarc"), filepath.Join(prefix, "pip.conf"))
		b.interpreterOf(prefix)
	}
}

// environment comes last, since the steps before it read the user's values.
func (b *builder) environment() {
	drop := hostOnly
	if !b.Network {
		drop += " " + proxies
	}
	for name := range strings.FieldsSeq(drop) {
		delete(b.Env, name)
	}
	for name, value := range b.Env {
		b.Env[name] = withoutLogins(value)
	}
	b.Env["HOME"], b.Env["TMPDIR"] = b.Home, b.Temp
}

func (b *builder) git() {
	b.Env["GIT_CONFIG_NOSYSTEM"] = "1"
	if users := b.user("", ".gitconfig"); !beneath(users, b.Readable) {
		b.write(b.home, ".gitconfig", "[user]\n\tname = Tenon\n\temail = tenon@localhost\n[safe]\n\tdirectory = *\n")
	}
}
