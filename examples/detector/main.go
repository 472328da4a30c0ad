// Detector is a detector of one's own: a name and a task. It gets discovery, review, checking and export.
//
//	go run ./examples/detector --repo DIR --export detections.yaml
package main

import (
	_ "embed"

	"github.com/tenon-go/tenon/workflow/audit"
	"github.com/tenon-go/tenon/workflow/audit/auditcli"
	"github.com/tenon-go/tenon/workflow/cli"
	"github.com/tenon-go/tenon/workflow/cli/claudecli"
)

//go:embed task.md
var task string

func main() { cli.Main(claudecli.Enable(program())) }

func program() *cli.Program {
	return cli.New(auditcli.Command(audit.Detector{Name: "timeouts", Description: "Find waits that have no bound.", Task: task}))
}
