//go:build unix

package realtest

import (
	"bufio"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestScriptKeepsArgumentsStreamsAndStatus(t *testing.T) {
	m := newMachine(t, "ollama")
	out := m.run("bash", "-c", `cat; curl -s "$OLLAMA_HOST"; printf '[%s]' "$@"; exit 7`, "-", "a b", "", "$(x) *")
	assert.Equal(t, "typed\nserved\n[a b][][$(x) *]", out.stdout)
	assert.Equal(t, 7, out.status, out.stderr)
}

func TestScriptConfiguresTheCommandAndHidesOtherProviders(t *testing.T) {
	for program, want := range map[string]string{"ollama": "ollama", "llama-server": "openai-compatible"} {
		t.Run(program, func(t *testing.T) {
			m := newMachine(t, program)
			m.setenv("ANTHROPIC_API_KEY=private", "OPENAI_API_KEY=private", "OPENAI_ORGANIZATION_ID=private",
				"CLAUDE_CODE_OAUTH_TOKEN=private", "OLLAMA_BASE_URL=private", "OLLAMA_MODELS=private", "LLAMA_API_KEY=private",
				"TENON_DEFAULT_PROVIDER=private", "TENON_MAX_TOKENS=99")
			env := m.succeed("env").stdout

			assert.Subset(t, strings.Split(env, "\n"), []string{
				"TENON_DEFAULT_PROVIDER=" + want, "OPENAI_MODEL=" + strings.TrimSuffix(defaultFile, ".gguf"),
				"TENON_CONTEXT_WINDOW=8192", "TENON_MAX_TOKENS=99", "TENON_TEMPERATURE=0", "TENON_SMALL_MODEL=false", "HOME=" + m.dir,
			})
			assert.Regexp(t, `OPENAI_BASE_URL=http://127\.0\.0\.1:\d+/v1\n`, env)
			assert.Regexp(t, `OPENAI_API_KEY=unused(-\d+){3}\n`, env, "a key that is a word would be redacted from source code")
			assert.NotContains(t, env, "=private\n")
			server := m.calls(program)[0]
			assert.NotRegexp(t, `(KEY|TOKEN|MODELS)=private`, strings.Join(server.Env, "\n"))
			if program == "ollama" {
				assert.Contains(t, server.Env, "OLLAMA_NO_CLOUD=1")
				assert.Contains(t, m.calls("ollama create")[0].Modelfile, "PARAMETER num_predict 99\n")
				assert.Contains(t, m.calls("ollama create")[0].Modelfile, "PARAMETER repeat_penalty 1\n")
			} else {
				assert.Subset(t, server.Args, []string{"--offline", "--no-ui", "--n-predict", "99"})
			}
		})
	}
}

func TestScriptStopsTheServerWhenSignalled(t *testing.T) {
	for _, signal := range []syscall.Signal{syscall.SIGINT, syscall.SIGTERM, syscall.SIGKILL} {
		t.Run(signal.String(), func(t *testing.T) {
			m := newMachine(t, "llama-server")
			cmd := m.command("bash", "-c", `trap 'curl -s "$OPENAI_BASE_URL"; exit 9' INT TERM; echo ready; while :; do sleep 0.1; done`)
			cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
			stdout, err := cmd.StdoutPipe()
			require.NoError(t, err)
			require.NoError(t, cmd.Start())
			lines := bufio.NewScanner(stdout)
			require.True(t, lines.Scan())

			require.NoError(t, syscall.Kill(-cmd.Process.Pid, signal)) // To the whole group, as a terminal does.
			lines.Scan()
			require.Error(t, cmd.Wait())
			if signal != syscall.SIGKILL {
				assert.Equal(t, "served", lines.Text(), "the server must outlast the command's own shutdown")
				assert.Equal(t, 9, cmd.ProcessState.ExitCode())
			}
		})
	}
}

func TestScriptRunsAtOnceShareOneDownload(t *testing.T) {
	m := newMachine(t, "ollama")
	var runs sync.WaitGroup
	var outcomes [2]outcome
	for i := range outcomes {
		runs.Go(func() { outcomes[i] = m.run("bash", "-c", `curl -s "$OLLAMA_HOST"`) })
	}
	runs.Wait()
	for _, out := range outcomes {
		assert.Equal(t, "served\n", out.stdout, out.stderr)
	}
	assert.Len(t, m.ranges(), 1)
	assert.Len(t, m.calls("ollama create"), 1)
}

func TestScriptTakesOverTheLockOfADeadRun(t *testing.T) {
	m := newMachine(t, "llama-server")
	dead := m.command("--help")
	require.NoError(t, dead.Run())
	require.NoError(t, os.MkdirAll(m.cache(), 0o700))
	require.NoError(t, os.Symlink(strconv.Itoa(dead.Process.Pid), m.cache("lock")))
	m.succeed("true")
}

func TestScriptInstallsAServerOnce(t *testing.T) {
	for _, installer := range []string{"micromamba", "conda"} {
		t.Run(installer, func(t *testing.T) {
			m := newMachine(t, installer)
			assert.Empty(t, m.succeed("true").stdout)
			m.succeed("true")
			require.Len(t, m.calls(installer), 1)
			assert.Contains(t, strings.Join(m.calls(installer)[0].Args, " "), "--override-channels --channel conda-forge ollama=")
		})
	}
}

func TestScriptServesAFileOfTheUsers(t *testing.T) {
	m := newMachine(t, "ollama")
	require.NoError(t, os.WriteFile(filepath.Join(m.dir, "My Model.gguf"), []byte("GGUF"), 0o600))
	m.setenv("TENON_LOCAL_MODEL=My Model.gguf")
	out := m.succeed("env")
	assert.Contains(t, out.stdout, "OLLAMA_MODEL=my_model\n")
	assert.Contains(t, out.stderr, "not a ChatML model")
	assert.NotContains(t, m.calls("ollama create")[0].Modelfile, "TEMPLATE")
	assert.Empty(t, m.ranges())
}

func TestScriptExplainsWhatItCannotDo(t *testing.T) {
	for name, c := range map[string]struct {
		standIn, setting, command, message string
		status                             int
	}{
		"no command":      {"ollama", "", "", "usage:", 2},
		"unknown command": {"ollama", "", "nope", "nope: command not found", 127},
		"bad window":      {"ollama", "TENON_CONTEXT_WINDOW=8k", "env", "TENON_CONTEXT_WINDOW must be", 2},
		"bad temperature": {"ollama", "TENON_TEMPERATURE=0\nFROM x", "env", "TENON_TEMPERATURE must be", 2},
		"bad server":      {"ollama", "TENON_LOCAL_SERVER=vllm", "env", "TENON_LOCAL_SERVER must be", 2},
		"bad model":       {"ollama", "TENON_LOCAL_MODEL=a/../../b.gguf", "env", "TENON_LOCAL_MODEL must be", 2},
		"no server":       {"", "", "env", "https://ollama.com/download", 1},
		"failed install":  {"conda", "STANDIN_FAIL=conda create", "env", "could not install ollama", 1},
		"failed start":    {"ollama", "STANDIN_FAIL=ollama serve", "env", "the stand-in was told to fail", 1},
		"failed import":   {"ollama", "STANDIN_FAIL=ollama create", "env", "the stand-in was told to fail", 1},
	} {
		t.Run(name, func(t *testing.T) {
			m := newMachine(t, strings.Fields(c.standIn)...)
			m.setenv(c.setting)
			out := m.run(strings.Fields(c.command)...)
			assert.Equal(t, c.status, out.status)
			assert.Contains(t, out.stderr, c.message)
			assert.Empty(t, out.stdout, "the command must not run")
		})
	}
}
