package toolchain

import (
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strings"
)

var (
	localRepository = regexp.MustCompile(`<localRepository>\s*(.*?)\s*</localRepository>`)
	offline         = regexp.MustCompile(`<offline>.*?</offline>`)
)

func (b *builder) maven() {
	// Java asks the system for both directories, and not the environment.
	b.Env["MAVEN_OPTS"] = strings.TrimSpace("-Duser.home=" + b.Home + " -Dstyle.color=never " + b.Env["MAVEN_OPTS"])
	if b.Temp != "/tmp" {
		b.Env["JAVA_TOOL_OPTIONS"] = strings.TrimSpace(`-Duser.home="` + b.Home + `" -Djava.io.tmpdir="` + b.Temp + `" -XX:-UsePerfData ` + b.Env["JAVA_TOOL_OPTIONS"])
	}
	if !b.uses("mvn", "pom.xml") {
		return
	}
	settings, users := b.settingsOf(b.UserHome, ".m2/settings.xml"), b.user("", ".m2/repository")
	if match := localRepository.FindStringSubmatch(settings); match != nil {
		users = strings.ReplaceAll(match[1], "${user.home}", b.UserHome)
	}
	if settings = localRepository.ReplaceAllString(settings, ""); !strings.Contains(settings, "</settings>") {
		settings = "<settings></settings>"
	}
	if !b.Network {
		settings = strings.Replace(offline.ReplaceAllString(settings, ""), "</settings>", "<offline>true</offline></settings>", 1)
	}
	b.write(b.home, ".m2/settings.xml", settings)
	b.settings(".m2/toolchains.xml")
	if beneath(users, b.Writable) {
		link(b.home, ".m2/repository", users)
	} else {
		link(b.home, ".m2/repository", b.built("maven"))
		b.linkEach("maven", users, -1)
	}
	link(b.home, ".m2/wrapper/dists", b.built("maven-wrapper"))
	b.linkEach("maven-wrapper", b.user("", ".m2/wrapper/dists"), 3)
}

func (b *builder) gradle() {
	users := b.user("GRADLE_USER_HOME", ".gradle")
	delete(b.Env, "GRADLE_USER_HOME")
	if !b.uses("gradle", "build.gradle*", "settings.gradle*") {
		return
	}
	b.Env["GRADLE_OPTS"] = strings.TrimSpace("-Dorg.gradle.daemon=false " + b.Env["GRADLE_OPTS"])
	if b.Env["GRADLE_USER_HOME"] = users; beneath(users, b.Writable) {
		return
	}
	b.Env["GRADLE_USER_HOME"] = b.built("gradle")
	if b.read(users, "caches/modules-2") {
		link(b.home, ".gradle-packages/modules-2", filepath.Join(users, "caches/modules-2"))
		b.Env["GRADLE_RO_DEP_CACHE"] = filepath.Join(b.Home, ".gradle-packages")
	}
	b.linkEach("gradle/wrapper/dists", filepath.Join(users, "wrapper/dists"), 3)
	b.linkEach("gradle/jdks", filepath.Join(users, "jdks"), 1)
	scripts, _ := fs.Glob(os.DirFS(users), "init.d/*")
	for _, name := range append(scripts, "gradle.properties", "init.gradle", "init.gradle.kts") {
		b.write(b.builds, filepath.Join("gradle", name), b.settingsOf(users, name))
	}
}

// linkEach fills a cache of Tenon's with links to the user's packages, down to a depth, so that a tool can
// add others beside them. The files in which the tool keeps its books are its own.
func (b *builder) linkEach(name, users string, depth int) {
	if b.read(users) {
		b.built(name)
		b.linkEntries(name, users, depth)
	}
}

func (b *builder) linkEntries(name, users string, depth int) {
	entries, _ := os.ReadDir(users) // What cannot be read is downloaded, or missed.
	has := map[string]bool{}
	linked, _ := fs.ReadDir(b.builds.FS(), name)
	for _, entry := range linked {
		has[entry.Name()] = true
	}
	for _, entry := range entries {
		base, from, to := entry.Name(), filepath.Join(users, entry.Name()), filepath.Join(name, entry.Name())
		switch ext := filepath.Ext(base); {
		case entry.IsDir() && depth != 1:
			b.linkEntries(to, from, depth-1)
		case has[base] || ext == ".lck" || ext == ".lock" || ext == ".lastUpdated" || base == "_remote.repositories":
		case strings.HasPrefix(base, "maven-metadata") || base == "resolver-status.properties":
			content, _ := os.ReadFile(from)
			b.write(b.builds, to, string(content))
		default:
			link(b.builds, to, from)
		}
	}
}
