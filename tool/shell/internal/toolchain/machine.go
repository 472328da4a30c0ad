package toolchain

import (
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
)

const (
	// systemDirs leaves out /run, /var and /tmp, whose sockets would lead out of the sandbox.
	systemDirs = `/usr /bin /sbin /lib /lib32 /lib64 /libx32 /etc /opt /nix/store /snap /etc/resolv.conf
		/sys/devices/system/cpu /sys/fs/cgroup /sys/kernel/mm`
	macDirs = `/System/Library /System/Cryptexes /System/Volumes/Preboot/Cryptexes /Library/Apple /Library/Developer /Library/Frameworks
		/Library/Java /Applications/Xcode.app /private/var/db/timezone /private/var/db/xcode_select_link /private/var/select`
	// systemSettings can be read by anyone, and often hold credentials all the same.
	systemSettings = `/etc/gitconfig /usr/local/etc/gitconfig /opt/homebrew/etc/gitconfig /etc/environment /etc/pip.conf /etc/npmrc
		/usr/local/etc/npmrc /etc/apt/auth.conf /etc/apt/auth.conf.d /etc/ssh /etc/ssl/private /etc/docker /etc/kubernetes /etc/rancher`

	// installation has the parts of a program's prefix that it needs to run.
	installation = "lib lib64 libexec include share conf boot"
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
	for dir := range strings.FieldsSeq(dirs) {
		if exists(dir) { // The home directory and the repository are hidden by rules of their own.
			b.Setup.Readable = append(b.Setup.Readable, dir)
		}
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
		if err != nil || beneath(path, b.Trees) || beneath(target, b.Setup.Readable) {
			return
		}
		if dir := filepath.Dir(target); b.read(target) && !seen[dir] {
			seen[dir] = true
			b.installationOf(dir)
		}
	}
	for _, dir := range filepath.SplitList(b.Env["PATH"]) {
		if slices.Contains([]string{"/usr/bin", "/usr/sbin", "/bin", "/sbin"}, dir) || !b.read(dir) {
			continue
		}
		b.installationOf(dir)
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
		b.read(bin)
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
