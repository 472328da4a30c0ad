package configure_test

import (
	"context"
	"encoding/base64"
	"encoding/json"
	"flag"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/joho/godotenv"
	"github.com/pelletier/go-toml/v2"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.yaml.in/yaml/v3"
	"pgregory.net/rapid"

	"github.com/tenon-go/tenon/agent/configure"
	"github.com/tenon-go/tenon/runs"
	"github.com/tenon-go/tenon/tool/workspace"
)

func TestMain(m *testing.M) {
	_ = flag.Set("rapid.seed", "1")
	_ = flag.Set("rapid.nofailfile", "true")
	m.Run()
}

func TestOneFailureDoesNotStopTheRest(t *testing.T) {
	spec := specOf(
		configure.File{Path: "broken.yaml", Template: "a: 1"},
		configure.File{Path: "../out.yaml", Template: "a: 1"},
		configure.File{Path: "drift.json", Template: `{"port": 81}`},
		configure.File{Path: "sub/new.toml", Template: "# why\na = 1\n"},
		configure.File{Path: "good.yaml", Template: "a: 1"},
	)
	files := map[string]string{"broken.yaml": "a: [", "drift.json": "\uFEFF{\"port\":80}", "good.yaml": "{b: 2, 'a': 0x1}"}
	ws, configurer := open(t, spec, files), &configure.Configurer{Spec: spec}

	report, err := configurer.Check(t.Context(), ws)
	require.ErrorIs(t, err, configure.ErrFailed)
	require.ErrorIs(t, err, workspace.ErrOutside)
	assert.Equal(t, []configure.Status{"failed", "failed", "drifted", "missing", "compliant"}, statuses(report))
	assert.Equal(t, []configure.Drift{{Key: "port"}}, report.Files[2].Drift)
	assert.Equal(t, files["drift.json"], read(t, ws, "drift.json"))
	assert.NoDirExists(t, filepath.Join(ws.Dir(), "sub"))

	report, err = configurer.Ensure(t.Context(), ws)
	require.ErrorIs(t, err, configure.ErrFailed)
	assert.Equal(t, []configure.Status{"failed", "failed", "updated", "created", "unchanged"}, statuses(report))
	assert.Equal(t, "a: [", read(t, ws, "broken.yaml"))
	assert.Equal(t, "\uFEFF{\"port\":81}", read(t, ws, "drift.json"))
	assert.Equal(t, "# why\na = 1\n", read(t, ws, "sub/new.toml"))
}

func TestJSONAsItsProgramsAcceptIt(t *testing.T) {
	const commented = "{\n  \"strict\": false, // soon\n}\n"
	var spec configure.Spec
	for _, name := range []string{"tsconfig.base.json", "package.json", "touched.json"} {
		spec.Files = append(spec.Files, configure.File{Path: name, Template: `{"strict": true}`})
	}
	ws := open(t, spec, map[string]string{"tsconfig.base.json": commented, "package.json": commented, "touched.json": "\uFEFF\r\n"})
	report, err := (&configure.Configurer{Spec: spec}).Ensure(t.Context(), ws)
	require.ErrorIs(t, err, configure.ErrFailed)
	assert.Equal(t, []configure.Status{"updated", "failed", "created"}, statuses(report))
	assert.Equal(t, strings.Replace(commented, "false", "true", 1), read(t, ws, "tsconfig.base.json"))
	assert.Equal(t, "\uFEFF{\"strict\": true}", read(t, ws, "touched.json"))
}

func TestBytesThatAreNotUTF8Survive(t *testing.T) {
	spec := specOf(configure.File{Path: ".env", Template: "A=2\nB=2\nC=2"})
	ws := open(t, spec, map[string]string{".env": "A=1\r\n# caf\xE9\r\nB=1\r\n"})
	_, err := (&configure.Configurer{Spec: spec}).Ensure(t.Context(), ws)
	require.NoError(t, err)
	assert.Equal(t, "A=2\r\n# caf\xE9\r\nB=2\r\nC=2\r\n", read(t, ws, ".env"))
}

func TestModeAndLinksSurvive(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("Windows has no modes, and links need a privilege")
	}
	spec := specOf(configure.File{Path: "link.yaml", Template: "a: 2"})
	ws := open(t, spec, map[string]string{"real.yaml": "a: 1"})
	require.NoError(t, os.Symlink("real.yaml", filepath.Join(ws.Dir(), "link.yaml")))
	_, err := (&configure.Configurer{Spec: spec}).Ensure(t.Context(), ws)
	require.NoError(t, err)
	assert.Equal(t, "a: 2", read(t, ws, "real.yaml"))
	info, err := os.Stat(filepath.Join(ws.Dir(), "real.yaml"))
	require.NoError(t, err)
	assert.Equal(t, os.FileMode(0o600), info.Mode())
}

func TestVariablesStayTextAndEnsureIsIdempotent(t *testing.T) {
	spec := specOf(
		configure.File{Path: "a.yaml", Template: "# {{ v }}\nbare: {{ v }}\nquoted: '{{ v }}'\ninside: x{{ v }}x\nport: {{ port }}\n"},
		configure.File{Path: "a.json", Template: `{"bare": {{ v }}, "quoted": "{{ v }}", "inside": "x{{ v }}x", "port": {{ port }} }`},
		configure.File{Path: "a.toml", Template: "bare = {{ v }}\nquoted = '{{ v }}'\ninside = \"x{{ v }}x\"\nport = {{ port }}\n"},
	)
	ws := open(t, spec, nil)
	pieces := rapid.SampledFrom([]string{"true", "no", "007", "null", ": ", " #", "\n", `"`, "'", `\`, "é", "$HOME", "{{ x }}", "- ", "*", "\t", ",", "\r"})
	rapid.Check(t, func(t *rapid.T) {
		v := strings.Join(rapid.SliceOfN(pieces, 0, 3).Draw(t, "v"), "")
		spec.Vars = map[string]any{"v": v, "port": 80}
		configurer := &configure.Configurer{Spec: spec}
		_, err := configurer.Ensure(context.Background(), ws)
		require.NoError(t, err)
		for name, decode := range map[string]func([]byte, any) error{"a.yaml": yaml.Unmarshal, "a.json": json.Unmarshal, "a.toml": toml.Unmarshal} {
			var got map[string]any
			require.NoError(t, decode([]byte(read(t, ws, name)), &got))
			require.Equal(t, []any{v, v, "x" + v + "x"}, []any{got["bare"], got["quoted"], got["inside"]}, name)
			require.EqualValues(t, 80, got["port"])
		}
		report, err := configurer.Ensure(context.Background(), ws)
		require.NoError(t, err)
		require.Equal(t, []configure.Status{"unchanged", "unchanged", "unchanged"}, statuses(report))
	})
}

func TestVariablesInKeysBlocksAndFilters(t *testing.T) {
	for template, want := range map[string]string{
		"{{ v }}: 1\n":                        "\"a #b\": 1\n",
		"s: |\n  {{ lines }}\n":               "s: |\n  one\n  two\n",
		"s: {{ v|upper|tojson }}\n":           "s: \"A #B\"\n",
		"{% if v == 'a #b' %}s: 1{% endif %}": "s: 1",
		"s: {{ v|upper }}\n":                  "",
	} {
		spec := specOf(configure.File{Path: "a.yaml", Template: template})
		spec.Vars = map[string]any{"v": "a #b", "lines": "one\ntwo"}
		ws := open(t, spec, nil)
		_, err := (&configure.Configurer{Spec: spec}).Ensure(t.Context(), ws)
		if want == "" {
			require.ErrorContains(t, err, "the variable v is filtered or tested")
			continue
		}
		require.NoError(t, err)
		assert.Equal(t, want, read(t, ws, "a.yaml"))
	}
}

func TestEnvValuesAreInNoReportOrJournal(t *testing.T) {
	spec := specOf(configure.File{Path: ".env", Template: "PASSWORD={{ password }}\n"})
	spec.Vars = map[string]any{"password": "new $ECRET #1"}
	before := "TOKEN=hunter2\nPASSWORD=old-secret\n"
	ws := open(t, spec, map[string]string{".env": before})
	manager := &runs.Manager{Store: runs.NewMemoryStore()}
	report, err := runs.Execute(t.Context(), manager, runs.Options{Name: "configure", ID: "one"}, "",
		func(ctx context.Context, _ string) (*configure.Report, error) {
			return (&configure.Configurer{Spec: spec}).Ensure(ctx, ws)
		})
	require.NoError(t, err)
	values, err := godotenv.Unmarshal(read(t, ws, ".env"))
	require.NoError(t, err)
	assert.Equal(t, map[string]string{"TOKEN": "hunter2", "PASSWORD": "new $ECRET #1"}, values)

	journal, err := manager.Store.Read(t.Context(), "one")
	require.NoError(t, err)
	assert.NotRegexp(t, "hunter2|old-secret|ECRET|"+base64.StdEncoding.EncodeToString([]byte(before[:12])), report.String()+string(journal))
}

func TestProposeGivesAPatchAndLeavesTheTree(t *testing.T) {
	spec := specOf(configure.File{Path: "a.yaml", Template: "b: 2"}, configure.File{Path: "new.json", Template: "{}"})
	ws, configurer := open(t, spec, map[string]string{"a.yaml": "a: 1\r\nb: 1"}), &configure.Configurer{Spec: spec}
	git := func(stdin string, args ...string) string {
		command := exec.CommandContext(t.Context(), "git", append([]string{"-c", "user.name=t", "-c", "user.email=t@example.com", "-c", "core.autocrlf=false"}, args...)...)
		command.Dir, command.Stdin = ws.Dir(), strings.NewReader(stdin)
		output, err := command.CombinedOutput()
		require.NoError(t, err, string(output))
		return strings.TrimSpace(string(output))
	}
	git("", "init")
	git("", "add", ".")
	git("", "commit", "-m", "Start")

	report, err := configurer.Propose(t.Context(), ws)
	require.NoError(t, err)
	assert.True(t, report.Found())
	assert.Equal(t, git("", "rev-parse", "HEAD"), report.Base)
	assert.Empty(t, git("", "status", "--porcelain"))

	git(report.Patch, "apply")
	assert.Equal(t, "a: 1\r\nb: 2", read(t, ws, "a.yaml"))
	report, err = configurer.Propose(t.Context(), ws)
	require.NoError(t, err)
	assert.Empty(t, report.Patch)
}
