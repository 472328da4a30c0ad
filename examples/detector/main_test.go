package main

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/tenon-go/tenon/internal/testkit/clitest"
	"github.com/tenon-go/tenon/internal/testkit/imitation"
)

func TestANameAndATaskGiveACheckedExport(t *testing.T) {
	user := clitest.New(t)
	user.Write(map[string]string{"get.py": "import requests\n\ndef get(url):\n    return requests.get(url)\n"})
	user.Serve(imitation.InOrder(
		clitest.Say(`{"suspicions":[{"file":"get.py","line":1,"snippet":"requests.get(url)","category":"timeouts","title":"No timeout","claim":"It can hang."}]}`),
		clitest.Say(`{"reason":"None is set.","verdict":"confirmed","severity":"low","confidence":"high",
			"description":"No timeout.","scenario":"The server stays silent.","recommendation":"Set one."}`),
		clitest.Say("Set a timeout."),
	))
	user.Run(program(), "--export", "detections.yaml").Exits(0)
	assert.Regexp(t, `detector: timeouts\s+location:\s+file: get.py\s+start: 4\s+end: 4\s+symbol: get`, user.Read("detections.yaml"))
}
