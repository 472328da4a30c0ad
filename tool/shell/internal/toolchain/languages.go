package toolchain

import (
	"cmp"
	"os"
	"path/filepath"
	"regexp"
	"runtime"
	"strings"
)

// userDirs returns where programs keep their settings and caches, relative to a home directory.
func userDirs() (config, cache string) {
	if runtime.GOOS == "darwin" {
		return "Library/Application Support", "Library/Caches"
	}
	return ".config", ".cache"
}

func (b *builder) golang() {
	config, cache := userDirs()
	file := cmp.Or(b.Env["GOENV"], filepath.Join(b.user("XDG_CONFIG_HOME", config), "go", "env"))
	settings := b.settingsOf(file)
	setting := func(name string) string { return cmp.Or(b.Env[name], valueIn(settings, name)) }
	b.write(b.home, filepath.Join(config, "go", "env"), settings)
	b.write(b.home, filepath.Join(config, "go", "telemetry", "mode"), "off")
	delete(b.Env, "GOENV")

	path, _, _ := strings.Cut(cmp.Or(setting("GOPATH"), b.user("", "go")), string(filepath.ListSeparator))
	modules := cmp.Or(setting("GOMODCACHE"), filepath.Join(path, "pkg", "mod"))
	if b.read(path, "bin") {
		link(b.home, "go/bin", filepath.Join(path, "bin"))
	}
	b.Env["GOPATH"] = filepath.Join(b.Home, "go")
	b.cache("GOCACHE", cmp.Or(setting("GOCACHE"), filepath.Join(b.user("XDG_CACHE_HOME", cache), "go-build")), "go-build")

	shared := b.read(modules)
	b.Setup.Hidden = append(b.Setup.Hidden, filepath.Join(modules, "cache", "vcs")) // Its remotes may have credentials.
	switch {
	case beneath(modules, b.Writable) || shared && !b.Network:
		b.Env["GOMODCACHE"] = modules
	case shared: // What the user has is taken from there, and the rest is downloaded.
		b.Env["GOPROXY"] = "file://" + filepath.Join(modules, "cache", "download") + "," + cmp.Or(setting("GOPROXY"), "https://proxy.golang.org,direct")
		fallthrough
	default:
		b.Env["GOMODCACHE"] = b.built("go-modules")
	}
	if !b.Network {
		b.Env["GOPROXY"] = "off"
	}
}

// valueIn returns the value of a line "name = value".
func valueIn(settings, name string) string {
	if match := regexp.MustCompile(`(?m)^\s*` + name + `\s*=(.*)$`).FindStringSubmatch(settings); match != nil {
		return strings.TrimSpace(match[1])
	}
	return ""
}

func (b *builder) python() {
	if root := b.user("PYENV_ROOT", ".pyenv"); b.read(root) {
		b.Env["PYENV_ROOT"] = root
	}
	b.share(`.local/lib .local/pipx/venvs .local/pipx/shared .local/share/pipx/venvs .local/share/pipx/shared .local/share/uv/python
		.local/share/uv/tools .local/share/pypoetry/venv .local/share/virtualenvs .virtualenvs .cache/pypoetry/virtualenvs Library/Python`)
	for _, variable := range []string{"VIRTUAL_ENV", "CONDA_PREFIX"} {
		if prefix := b.Env[variable]; filepath.IsAbs(prefix) {
			b.installationOf(filepath.Join(prefix, "bin"))
		}
	}
	for _, dir := range b.Dependencies {
		b.interpreterOf(dir)
	}
	b.settings(".config/pip/pip.conf", ".pip/pip.conf", ".config/uv/uv.toml")
	b.Env["PIP_CACHE_DIR"], b.Env["UV_CACHE_DIR"] = b.built("pip"), b.built("uv")
	if !b.Network {
		// uv would build the project again, and download what that needs.
		b.Env["UV_OFFLINE"], b.Env["UV_NO_SYNC"], b.Env["PIP_RETRIES"] = "1", "1", "0"
	}
}

// interpreterOf shares the Python that a virtual environment was made from. The repository may have
// written the file, so it counts only if a Python is really there.
func (b *builder) interpreterOf(venv string) {
	config, _ := os.ReadFile(filepath.Join(venv, "pyvenv.cfg")) // Most folders have none.
	if bin := valueIn(string(config), "home"); filepath.Base(bin) == "bin" && exists(bin, "python3") {
		b.installationOf(bin)
	}
}

func (b *builder) node() {
	nvm := b.user("NVM_DIR", ".nvm")
	for part := range strings.FieldsSeq("versions alias nvm.sh nvm-exec") {
		if b.read(nvm, part) {
			link(b.home, filepath.Join(".nvm", part), filepath.Join(nvm, part))
		}
	}
	b.share(`.volta .fnm .local/share/fnm .local/share/pnpm .bun/bin .yarn/berry/cache .cache/node/corepack .cache/ms-playwright
		.cache/puppeteer .cache/Cypress .cache/node-gyp`)
	b.settings(".npmrc", ".yarnrc.yml")
	b.Env["npm_config_cache"], b.Env["npm_config_update_notifier"] = b.built("npm"), "false"
	if !b.Network {
		b.Env["npm_config_offline"] = "true"
	}
}

func (b *builder) others() {
	b.share(`.foundry/bin .foundry/versions .svm .local/share/svm .solc-select .cache/hardhat-nodejs
		.asdf .tool-versions .local/share/mise/installs .local/share/mise/shims .rbenv .sdkman/candidates .jdks`)
	b.Env["CCACHE_DIR"], b.Env["GOLANGCI_LINT_CACHE"] = b.built("ccache"), b.built("golangci-lint")
	if !b.Network {
		b.Env["FOUNDRY_OFFLINE"] = "true"
	}
}
