package compattest

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

var (
	subcommandList = regexp.MustCompile(`(?s)Available Commands:\n(.*?)\n\n`)
	// flagLine matches the help of cobra, and then that of package flag.
	flagLine = regexp.MustCompile(`(?m)^ {2}(?:(-\w), | {4})(--[\w-]+)|^ {2}(-[\w-]+)`)
)

// usageOf lists the flags and subcommands that the help of a command line shows.
func usageOf(t *testing.T, dir string, words ...string) []string {
	command := exec.CommandContext(t.Context(), filepath.Join(dir, words[0]), append(words[1:len(words):len(words)], "--help")...)
	command.Dir, command.Env = dir, []string{}
	help, err := command.CombinedOutput()
	require.NoError(t, err, "%s: %s", words, help)

	name := strings.TrimSuffix(words[0], ".exe") + strings.Join(append([]string{""}, words[1:]...), " ")
	features := []string{name}
	for _, match := range flagLine.FindAllStringSubmatch(string(help), -1) {
		features = append(features, name+": "+match[2]+match[3])
		if match[1] != "" {
			features = append(features, name+": "+match[1]+" is "+match[2])
		}
	}
	if list := subcommandList.FindSubmatch(help); list != nil {
		for _, line := range lines(string(list[1])) {
			if sub := strings.Fields(line)[0]; sub != "help" {
				features = append(features, usageOf(t, dir, append(words[:len(words):len(words)], sub)...)...)
			}
		}
	}
	return features
}

func TestCommandsKeepTheirFlagsAndRoutes(t *testing.T) {
	if testing.Short() {
		t.Skip("it builds every example")
	}
	dir := t.TempDir()
	goCommand(t, "build", "-ldflags=-s", "-o", dir, "./examples/...")
	programs, err := os.ReadDir(dir)
	require.NoError(t, err)
	var features []string
	for _, program := range programs {
		if !strings.HasPrefix(program.Name(), "hello") { // It has no flags, and would ask a model.
			features = append(features, usageOf(t, dir, program.Name())...)
		}
	}
	for _, route := range matchesIn(t, filepath.Join(root, "examples", "service"), false, `"((?:GET|PUT|POST|DELETE) /[^"]*)"`) {
		features = append(features, "service: "+route[1])
	}
	compareWithRecord(t, "testdata/commands.txt", features, features)
}
