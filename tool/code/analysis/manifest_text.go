package analysis

import (
	"cmp"
	"fmt"
	"regexp"
	"strings"
)

var (
	requirement = regexp.MustCompile(`^([A-Za-z0-9][\w.-]*)\s*(?:\[[^\]]*\])?\s*(?:@\s*(\S+).*|\(?((?:(?:===?|[<>]=?|[!~]=)\s*[\w.*+!-]+\s*,?\s*)+)\)?\s*(?:;.*)?|;.*)?$`)
	// pipExtras are the comment and the options after a requirement.
	pipExtras = regexp.MustCompile(`(?:^|\s)(?:#|--(?:hash|config-settings|global-option)).*`)
	eggName   = regexp.MustCompile(`[#&]egg=([\w.-]+)`)
)

// addRequirement reads one line in the form of PEP 508, and reports whether it is one.
func (m *Manifest) addRequirement(line, scope string) bool {
	match := requirement.FindStringSubmatch(strings.TrimSpace(line))
	if match != nil {
		m.add(match[1], match[2]+strings.Join(strings.Fields(match[3]), ""), scope)
	}
	return match != nil
}

func readRequirements(m *Manifest, text string) error {
	var err error
	pending := ""
	for i, line := range strings.Split(text+"\n", "\n") {
		line = strings.TrimSpace(pipExtras.ReplaceAllString(line, ""))
		if head, continues := strings.CutSuffix(line, `\`); continues && len(pending) < 4096 {
			pending += head
			continue
		}
		line, pending = strings.TrimSpace(pending+line), ""
		source := strings.TrimSpace(strings.TrimPrefix(strings.TrimPrefix(line, "--editable"), "-e"))
		switch egg := eggName.FindStringSubmatch(source); {
		case source == "" || source[0] == '-' || m.addRequirement(source, ""):
		case egg != nil:
			m.add(egg[1], source[:strings.Index(source, egg[0])], "")
		case strings.Contains(source, "/") || source[0] == '.':
			m.add(source, "", "")
		case err == nil:
			err = fmt.Errorf("line %d is not a requirement", i+1)
		}
	}
	return err
}

var (
	setupName     = regexp.MustCompile(`\bname\s*=\s*["']([^"']+)`)
	setupPython   = regexp.MustCompile(`\bpython_requires\s*=\s*["']([^"']+)`)
	setupRequires = regexp.MustCompile(`\b(install_requires|tests_require)\s*=\s*[\[(]((?:\s*(?:"[^"]*"|'[^']*')\s*,?)*)`)
	pythonString  = regexp.MustCompile(`("[^"]*"|'[^']*')`)
)

func readSetupPy(m *Manifest, text string) error {
	text = hashComment.ReplaceAllString(text, "$1")
	_, call, _ := strings.Cut(text, "setup(")
	m.Name = cmp.Or(groups(setupName, call)...)
	m.setRuntime("python", cmp.Or(groups(setupPython, text)...))
	for _, match := range setupRequires.FindAllStringSubmatch(text, -1) {
		for _, item := range groups(pythonString, match[2]) {
			m.addRequirement(item[1:len(item)-1], lookup("test: tests_require", match[1]))
		}
	}
	return nil
}

var (
	slashComment = regexp.MustCompile(`("(?:\\.|[^"\\\n])*"|'[^'\n]*')|//.*|(?s:/\*.*?\*/)`)
	hashComment  = regexp.MustCompile(`("(?:\\.|[^"\\\n])*"|'[^'\n]*')|#.*`)
	quoted       = regexp.MustCompile(`["']([^"'\n]*)["']`)

	gradleVariable = regexp.MustCompile(`(\w+)\s*=\s*["'](\d[^"'\n]*)["']`)
	gradleUse      = regexp.MustCompile(`\$\{?(?:\w+\.)*?\w+\}|\$\w+`)
	gradleShort    = regexp.MustCompile(`(\w+)["']?\s*\(?\s*(?:\w*[pP]latform\s*\(\s*)?["']([\w.-]+:[\w.-]+(?::[^"'\s]+)?)["']`)
	gradleLong     = regexp.MustCompile(`(\w+)\s*\(?\s*group\s*[:=]\s*["']([^"']+)["']\s*,\s*name\s*[:=]\s*["']([^"']+)["'](?:\s*,\s*version\s*[:=]\s*["']([^"']+))?`)
	gradlePlugin   = regexp.MustCompile(`\b(?:id|apply\s+plugin\s*:)\s*\(?\s*["']([\w.-]+)["']\s*\)?(?:\s*version\s*\(?\s*["']([^"']+))?`)
	gradleInclude  = regexp.MustCompile(`\binclude\s*\(?((?:\s*["'][^"'\n]+["']\s*,?)+)`)
	gradleKotlin   = regexp.MustCompile(`(?m)(?:^|[{;])\s*kotlin\(\s*"([\w.-]+)"\s*\)(?:\s*version\s*"([^"]+))?`)
	// gradleScope matches the configurations of the usual plugins. Any other call may take text with a colon.
	gradleScope = regexp.MustCompile(`(?i)^(?:classpath|kapt\w*|ksp\w*|jmh|\w*(?:implementation|api|compile|runtime|only|processor|desugaring))$`)
	gradleName  = regexp.MustCompile(`rootProject\.name\s*=\s*["']([^"']+)`)
)

// addCoordinates reads "group:artifact:version", or "id:version" for a plugin.
func (m *Manifest) addCoordinates(text, scope string) {
	name, version, _ := strings.Cut(text, ":")
	if scope != "plugin" {
		artifact, rest, _ := strings.Cut(version, ":")
		name, version = name+":"+artifact, rest
	}
	m.add(name, version, scope)
}

func readGradle(m *Manifest, text string) error {
	text = slashComment.ReplaceAllString(text, "$1")
	if strings.Contains(strings.ToLower(m.Path), "settings.gradle") {
		m.Name = cmp.Or(groups(gradleName, text)...)
		for _, project := range groups(quoted, strings.Join(groups(gradleInclude, text), " ")) {
			m.members = append(m.members, strings.ReplaceAll(strings.TrimPrefix(project, ":"), ":", "/"))
		}
		return nil
	}
	variables := map[string]string{}
	for _, match := range gradleVariable.FindAllStringSubmatch(text, -1) {
		variables[match[1]] = match[2]
	}
	add := func(configuration, coordinates string) {
		if among("implementation api compile", configuration) {
			configuration = ""
		}
		m.addCoordinates(gradleUse.ReplaceAllStringFunc(coordinates, func(use string) string {
			return cmp.Or(variables[strings.Trim(use, "${}")], use)
		}), configuration)
	}
	for _, match := range gradleShort.FindAllStringSubmatch(text, -1) {
		if gradleScope.MatchString(match[1]) {
			add(match[1], match[2])
		}
	}
	for _, match := range gradleKotlin.FindAllStringSubmatch(text, -1) {
		add("plugin", "org.jetbrains.kotlin."+match[1]+":"+match[2])
	}
	for _, match := range gradleLong.FindAllStringSubmatch(text, -1) {
		add(match[1], strings.Join(match[2:], ":"))
	}
	for _, match := range gradlePlugin.FindAllStringSubmatch(text, -1) {
		add("plugin", match[1]+":"+match[2])
	}
	return nil
}

var (
	mixDependency = regexp.MustCompile(`\{\s*:(\w+)\s*,\s*(?:"([~<>=\d][^"]*)"|(?:git|github|path):\s*"([^"]*)"|in_umbrella)([^{}]*)\}`)
	mixOnly       = regexp.MustCompile(`only:\s*\[?\s*:(\w+)`)
	mixApp        = regexp.MustCompile(`\bapp:\s*:(\w+)`)
	mixElixir     = regexp.MustCompile(`\belixir:\s*"([^"]*)`)
	mixApps       = regexp.MustCompile(`\bapps_path:\s*"([^"]*)`)
	gemLine       = regexp.MustCompile(`^\s*gem\s*\(?\s*["']([^"']+)["']((?:\s*,\s*["'][^"']*["'])*)`)
	gemGroup      = regexp.MustCompile(`\bgroups?[\s:(\[]+["']?(\w+)`)
)

func readMix(m *Manifest, text string) error {
	text = hashComment.ReplaceAllString(text, "$1")
	m.Name = cmp.Or(groups(mixApp, text)...)
	m.setRuntime("elixir", cmp.Or(groups(mixElixir, text)...))
	for _, dir := range groups(mixApps, text) {
		m.members = append(m.members, dir+"/*")
	}
	for _, match := range mixDependency.FindAllStringSubmatch(text, -1) {
		m.add(match[1], match[2]+match[3], cmp.Or(groups(mixOnly, match[4])...))
	}
	return nil
}

func readGemfile(m *Manifest, text string) error {
	scope := ""
	for line := range strings.Lines(hashComment.ReplaceAllString(text, "$1")) {
		group := cmp.Or(groups(gemGroup, line)...)
		if match := gemLine.FindStringSubmatch(line); match != nil {
			m.add(match[1], strings.Join(groups(quoted, match[2]), ", "), cmp.Or(group, scope))
		} else if group != "" || strings.TrimSpace(line) == "end" {
			scope = group
		}
	}
	return nil
}
