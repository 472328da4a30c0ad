// Package cli gives any agent or workflow a command line.
//
// Declare a [Flow], and hand it to [Main]:
//
//	func main() {
//		cli.Main(cli.New(&cli.Flow[string, string]{
//			Name:  "ask",
//			Args:  "QUESTION",
//			Input: func(_ *cli.Env, args []string, in *string) error { *in = args[0]; return nil },
//			Run: func(ctx context.Context, env *cli.Env, question string) (string, error) {
//				res, err := env.Loop("Be brief.").Run(ctx, agent.Request{Prompt: question})
//				return res.Text, err
//			},
//		}))
//	}
//
// The program now finds a model, opens or clones --repo, journals its run, keeps to --max-cost, shows
// progress, goes on with --resume, prints --json, writes --export and ends with a telling exit code.
// docs/command.md lists the flags. Results go to standard output and all else to standard error, with
// control characters escaped on both.
//
// # Results
//
// A result type may have any of these methods. None needs this package to be imported.
//
//	Terminal() string                      what is printed; else Markdown, else String, else JSON
//	Markdown() string                      --export FILE.md, and the run's response.md
//	ExportFormats() []string               more extensions, such as ".sarif"; called on a zero value
//	Export(w io.Writer, ext string) error  writes one of those
//	Found() bool                           a check found something: the outcome failed, and exit 3
//
// To say more than Found can, implement [runs.OutcomeReporter]. The outcomes failed and needs_input exit 3.
// If there is a Found as well, it decides whether the outcome is one of those two.
//
// For a type that is not yours, set [Flow.Text], [Flow.JSON] and [Flow.Found].
//
// # Tests
//
// Only [Main] touches the process. [Program.Run] takes its arguments, environment, directory and
// streams from a [Process], and returns the exit code.
package cli
