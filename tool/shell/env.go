package shell

import (
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
)

// allowed names what programs need to find their toolchains, caches, proxies and the user's git
// credentials. It has whole names only: a prefix such as GO would let GOOGLE_API_KEY through.
const allowed = `
	PATH HOME USER LOGNAME SHELL TMPDIR TZ LANG LANGUAGE LC_ALL LC_CTYPE LC_MESSAGES LC_COLLATE
	XDG_CACHE_HOME XDG_CONFIG_HOME XDG_DATA_HOME XDG_RUNTIME_DIR DBUS_SESSION_BUS_ADDRESS
	HTTP_PROXY HTTPS_PROXY ALL_PROXY NO_PROXY http_proxy https_proxy all_proxy no_proxy
	SSL_CERT_FILE SSL_CERT_DIR CURL_CA_BUNDLE REQUESTS_CA_BUNDLE NODE_EXTRA_CA_CERTS
	SSH_AUTH_SOCK GIT_SSH GIT_SSH_COMMAND GIT_SSL_CAINFO GIT_EXEC_PATH
	GIT_CONFIG_GLOBAL GIT_CONFIG_SYSTEM GIT_CONFIG_NOSYSTEM GIT_AUTHOR_NAME GIT_AUTHOR_EMAIL GIT_COMMITTER_NAME GIT_COMMITTER_EMAIL
	GOROOT GOPATH GOBIN GOCACHE GOMODCACHE GOENV GOFLAGS GOTOOLCHAIN GOPROXY GOPRIVATE GONOPROXY
	GOSUMDB GONOSUMDB CGO_ENABLED CC CXX SDKROOT DEVELOPER_DIR PKG_CONFIG_PATH
	JAVA_HOME GRADLE_USER_HOME MAVEN_HOME CARGO_HOME RUSTUP_HOME DOTNET_ROOT MIX_HOME GEM_HOME GEM_PATH
	VIRTUAL_ENV CONDA_PREFIX PYENV_ROOT NVM_DIR
	SYSTEMROOT SYSTEMDRIVE WINDIR COMSPEC PATHEXT TEMP TMP USERNAME USERPROFILE HOMEDRIVE HOMEPATH
	APPDATA LOCALAPPDATA PROGRAMDATA PROGRAMFILES`

// HostFromEnv returns a [Host] with those variables of this process that are on an allow list
// (paths, locale, proxies, toolchains, the SSH agent) or named in also. No provider key is on the
// list. The environment is read once, now.
func HostFromEnv(also ...string) *Host {
	host := &Host{}
	for _, name := range append(strings.Fields(allowed), also...) {
		if value, ok := os.LookupEnv(name); ok {
			host.Env = append(host.Env, name+"="+value)
		}
	}
	return host
}

// unattended returns the variables that keep programs from waiting for a person.
func unattended() []string {
	return []string{
		"EDITOR=false", "VISUAL=false", "GIT_EDITOR=false", "GIT_SEQUENCE_EDITOR=false",
		"PAGER=cat", "GIT_PAGER=cat", "MANPAGER=cat", "TERM=dumb", "NO_COLOR=1",
		"GIT_TERMINAL_PROMPT=0", "GIT_ASKPASS=", "SSH_ASKPASS_REQUIRE=never", "GCM_INTERACTIVE=never",
	}
}

// lookPath finds a program in the PATH of env. Relative entries are passed over, since they would
// run a file of the repository under study.
func lookPath(program string, env []string) (string, error) {
	if filepath.Base(program) != program {
		return program, nil
	}
	for _, entry := range slices.Backward(env) {
		name, value, _ := strings.Cut(entry, "=")
		if name != "PATH" && (runtime.GOOS != "windows" || !strings.EqualFold(name, "PATH")) {
			continue
		}
		for _, dir := range filepath.SplitList(value) {
			if found, err := exec.LookPath(filepath.Join(dir, program)); err == nil && filepath.IsAbs(dir) {
				return found, nil
			}
		}
		return "", &exec.Error{Name: program, Err: exec.ErrNotFound}
	}
	return exec.LookPath(program)
}
