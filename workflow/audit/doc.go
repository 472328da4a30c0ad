// Package audit reviews a team's own code, and reports only findings whose lines code has checked.
//
//	auditor := &audit.Auditor{Agent: &agent.Loop{Provider: p}, Detector: audit.Reentrancy()}
//	flow, err := auditor.Flow(ws)
//	report, err := flow.Run(ctx, audit.Request{Scope: []string{"contracts"}, FailOn: audit.High})
//	fmt.Print(report.Terminal())
//
// Code lists the scope, takes leads from static analysers and shows the model every line, part by part.
// The model names what it suspects. Each suspicion whose snippet is really in the file goes to a fresh
// conversation that tries to refute it. What survives is a [Finding]. So a finding's place is verified,
// and its claim is a model's opinion unless a regression test has reproduced it.
//
// A [Detector] says what to look for. [General], [Reentrancy], [Uniswap] and [Review] are the stock ones,
// and your own needs a name and a task. Package auditcli gives any of them a command line.
//
// A [Report] names the lines that were not read and the suspicions that were not reviewed, also when it
// comes beside an error. Ask [Report.Complete] before you take one without findings for a clean one.
// Under runs.Execute an audit resumes at the call that it had reached, and saves its report as [Artifact].
package audit
