package cli

import (
	"path/filepath"
	"runtime"
	"runtime/debug"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/tenon-go/tenon/metrics"
)

// screen plays output as a terminal does.
func screen(output string) string {
	lines := strings.Split(output, "\n")
	for i, line := range lines {
		var shown []rune
		for part := range strings.SplitSeq(line, "\r") {
			over := []rune(part)
			shown = append(over, shown[min(len(over), len(shown)):]...)
		}
		lines[i] = strings.TrimRight(string(shown), " ")
	}
	return strings.Join(lines, "\n")
}

func TestTheLiveLineShowsWhatIsAtWorkAndLeavesNoTrace(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var out strings.Builder
		columns := 80
		v := &view{out: &out, columns: func() int { return columns }}
		stop := v.animate()
		after := func(wait time.Duration) string {
			time.Sleep(wait)
			synctest.Wait()
			v.mu.Lock()
			defer v.mu.Unlock()
			return screen(out.String())
		}
		for _, e := range []metrics.Event{
			{Kind: metrics.StepStart, Name: "plan", Position: "a"},
			{Kind: metrics.StepStart, Name: "profile", Position: "b"},
			{Kind: metrics.ModelEnd, Usage: metrics.Usage{Input: 40, Output: 2}, Cost: metrics.Cost{USD: 0.25}},
			{Kind: metrics.ModelEnd, Usage: metrics.Usage{Input: 999}, Replayed: true},
			{Kind: metrics.ToolStart, Name: "grep", Position: "a/1", Text: "{\n}"},
		} {
			v.Observe(t.Context(), e)
		}
		assert.Regexp(t, `^tool grep \{ \}\n. 42 tokens · \$0.2500 · 3s · plan, profile › grep$`, after(3*time.Second))

		v.Observe(t.Context(), metrics.Event{Kind: metrics.StepEnd, Name: "profile", Position: "b", Duration: time.Second})
		v.mu.Lock()
		columns = 12
		v.mu.Unlock()
		assert.Regexp(t, `\nstep profile done after 1s\n. 42 token…$`, after(time.Second))
		stop()
		assert.Equal(t, "tool grep { }\nstep profile done after 1s\n", screen(out.String()))
	})
}

func TestWideCharactersTakeTwoColumns(t *testing.T) {
	assert.Equal(t, "日本…", oneLine("日本語のテキスト", 6))
}

func TestAPrintedCommandSurvivesTheShell(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("PowerShell quotes differently")
	}
	assert.Equal(t, `x --a=b 'my dir' 'it'\''s' '$HOME' ''`, shellLine([]string{"x", "--a=b", "my dir", "it's", "$HOME", ""}))
}

func TestABinaryOfGoRunIsNamedByItsPackage(t *testing.T) {
	build := &debug.BuildInfo{Path: "example.com/m/cmd/x", Main: debug.Module{Path: "example.com/m"}}
	for binary, want := range map[string]string{
		"/tmp/go-build1/b001/exe/x":                     "go run example.com/m/cmd/x",
		"/cache/ab/" + strings.Repeat("a", 64) + "-d/x": "go run example.com/m/cmd/x",
		"x": "x",
	} {
		assert.Equal(t, want, strings.Join(startedBy(filepath.FromSlash(binary), build), " "))
	}
}
