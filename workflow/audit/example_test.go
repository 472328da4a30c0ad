package audit_test

import (
	"context"
	"fmt"
	"log"

	"github.com/tenon-go/tenon/agent"
	"github.com/tenon-go/tenon/provider/providertest"
	"github.com/tenon-go/tenon/tool/workspace"
	"github.com/tenon-go/tenon/workflow/audit"
)

// A script stands in for the model. It gives the wrong line, and code corrects that.
func Example() {
	model := providertest.Script(
		providertest.Say(`{"suspicions":[{"file":"Vault.sol","line":11,"snippet":"balances[msg.sender] = 0;",
			"category":"late-writes","title":"Balance cleared after the call","claim":"The receiver can call again first."}]}`),
		providertest.Say(`{"reason":"No lock prevents it.","verdict":"confirmed","severity":"high","confidence":"high",
			"description":"Ether is sent first.","scenario":"A receiver withdraws twice.","recommendation":"Clear the balance first."}`),
		providertest.Say("Repair withdraw before the release."),
	)
	ws, err := workspace.Open("testdata/reentrancy/flawed", workspace.Options{})
	if err != nil {
		log.Fatal(err)
	}
	defer ws.Close()

	auditor := &audit.Auditor{
		Agent:    &agent.Loop{Provider: model},
		Detector: audit.Detector{Name: "late-writes", Task: "Look for state that is written after an external call."},
	}
	flow, err := auditor.Flow(ws)
	if err != nil {
		log.Fatal(err)
	}
	report, err := flow.Run(context.Background(), audit.Request{Scope: []string{"Vault.sol"}, NoAnalyzers: true})
	if err != nil {
		log.Fatal(err)
	}
	for _, finding := range report.Findings {
		fmt.Println(finding.ID, finding.Severity, finding.Location, finding.Location.Symbol)
	}
	fmt.Println("complete:", report.Complete())
	// Output:
	// 38a57b2d393218b8 high Vault.sol:15 Vault.withdraw
	// complete: true
}
