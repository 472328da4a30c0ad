package runscmd

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/tenon-go/tenon/agent/eval/runanalysis"
	"github.com/tenon-go/tenon/internal/testkit/clitest"
	"github.com/tenon-go/tenon/internal/testkit/imitation"
)

func TestAnalyzeAdvisesOnlyWithAModel(t *testing.T) {
	user := withRuns(t)
	assert.Regexp(t, `(?s)Error: broke.*Failed tool calls: none`, user.Run(Program(), "analyze", "failed").Exits(0).Stdout)
	user.Run(Program(), "analyze", "missing").Exits(2)

	user.Serve(imitation.InOrder(clitest.Say("Mend it.")))
	var report runanalysis.Report
	user.Run(Program(), "analyze", "failed", "--json").Exits(0).Decode(&report)
	assert.Equal(t, "Mend it.", report.Advice)
}
