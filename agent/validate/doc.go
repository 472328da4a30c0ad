// Package validate holds stock checks for what a model answers or writes.
//
// Each is an [agent.Validator], and so is any func(context.Context, T) error of your own. A failure goes back
// to the model, so it says what is wrong, where, and what is wanted:
//
//	plan, _, err := agent.Ask(ctx, planner, request,
//		validate.Field("tasks", func(p Plan) []Task { return p.Tasks },
//			validate.NotEmpty[[]Task](),
//			validate.Each(validate.Field("config", func(t Task) string { return t.Config }, validate.YAML()))))
//
// [NotEmpty], [JSON], [YAML], [TOML], [JSONSchema], [Pattern] and [Headings] judge a value. [File] and [FileIn]
// judge a file that the model was asked to write. [All], [Any], [Not], [Field] and [Each] combine validators, and
// report all failures at once.
//
// A byte order mark, CRLF or one Markdown code fence around an answer does not fail it. A validator cannot change
// the answer, so use [Document] to get the text that was judged.
//
// The validators here keep no state and are safe for concurrent use.
package validate
