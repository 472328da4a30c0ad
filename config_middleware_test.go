package tenon_test

import (
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tenon-go/tenon"
	"github.com/tenon-go/tenon/agent/middleware"
)

func TestMiddlewareIsChosenAndSavedWithTheRun(t *testing.T) {
	const file = `[agents]
enable_summarization = true
Enable-Todo-List = "yes"
enable_llm_tool_selector = true
enable_tool_retry = true
enable_context_editing = true
enable_file_search = true
approve_tools = ["shell"]
summarization = { trigger_tokens = 900, keep_messages = 4 }
llm_tool_selector.always_include = ["read_*"]
[agents.tool_retry]
first_wait = "2s"
`
	cfg, err := setup{toml: file}.load(t)
	require.NoError(t, err)
	want := middleware.Config{
		EnableSummarization: true, EnableTodoList: true, EnableToolSelector: true, EnableToolRetry: true,
		EnableContextEditing: true, EnableFileSearch: true, ApproveTools: []string{"shell"},
		Summarization: middleware.SummarizationOptions{TriggerTokens: 900, KeepMessages: 4},
		ToolSelector:  middleware.ToolSelectorOptions{AlwaysInclude: []string{"read_*"}},
		ToolRetry:     middleware.ToolRetryOptions{FirstWait: 2 * time.Second},
	}
	assert.Equal(t, want, cfg.Settings.Middleware)
	assert.Len(t, cfg.Settings.Middleware.For(nil), 7)
	saved, err := setup{toml: string(cfg.Runs.Config)}.load(t)
	require.NoError(t, err)
	assert.Equal(t, want, saved.Settings.Middleware)
}

func TestShellCannotSeeRunsOrConfiguration(t *testing.T) {
	cfg, err := setup{toml: "[agents]\nenable_shell_tool = true\nruns_dir = 'history'", dotenv: "A=b"}.load(t)
	require.NoError(t, err)
	for _, name := range []string{"history", "tenon.toml", ".env"} {
		path, err := filepath.Abs(name)
		require.NoError(t, err)
		assert.Contains(t, cfg.Settings.Middleware.Shell.Hidden, path)
	}
}

func TestMiddlewareMistakesNameTheirPlace(t *testing.T) {
	for line, want := range map[string]string{
		"enable_sumarization = true":                                 `did you mean "enable_summarization"`,
		"summarization.keep_messages = 0":                            "want at least 1",
		"approve_tools = 'shell'":                                    "an array",
		"approve_tools = ['[']":                                      "not a tool's name",
		"shell_tool.caches = ['my/cache']\nenable_shell_tool = true": "not an absolute path",
	} {
		_, err := setup{toml: "[agents]\n" + line}.load(t)
		assert.ErrorIs(t, err, tenon.ErrConfig)
		assert.ErrorContains(t, err, "tenon.toml:2")
		assert.ErrorContains(t, err, want)
	}
}
