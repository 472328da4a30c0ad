// Package prompt makes workflow steps of a Jinja template, an agent and validators.
//
//	report := prompt.Then[Report](results, "report", prompt.Step{
//		Agent: writer, Template: reportMD, MaxCost: 1, MaxAttempts: 3}, countsAgree)
//
// The step renders the template, asks the agent, decodes the answer and validates it. What was wrong
// goes back into the same conversation. A string result is the reply as it is; any other is asked for
// as JSON, as by agent.Typed.
//
// A template sees:
//
//   - input, the step's input or item
//   - <step>_output for each step upstream, with underscores for the hyphens of its name
//   - the workflow's variables, by name
//   - working_dir and execution_dir: the directories of the run and of the workspace, as tools take them
//
// workflow.Define checks every name and field against the Go types, so a typo in the last step costs
// nothing. Values are never rendered again.
//
// [Then], [Each] and [Extract] add the usual steps. For any other, such as a workflow.Repeat, see [New].
// docs/prompts.md shows how to write the text.
package prompt
