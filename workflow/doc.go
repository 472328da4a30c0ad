// Package workflow joins Go functions into a graph whose edges the compiler checks.
//
// A [Node] stands for the result of a step. Each step is made from the nodes that it needs, so a wrongly
// typed edge does not compile and a cycle cannot be written:
//
//	flow, err := workflow.Define("review", func(repo workflow.Node[Repo]) workflow.Node[[]Result] {
//		stack := workflow.Then(repo, "stack", detectStack) // func(ctx, Repo) (Stack, error)
//		hot := workflow.Then(repo, "profile", profile)     // runs beside "stack"
//		plan := workflow.Join2(stack, hot, "plan", choose) // func(ctx, Stack, Profile) ([]Task, error)
//		return workflow.Each(plan, "try", attempt)         // func(ctx, Task) (Result, error)
//	})
//	results, err := flow.Run(ctx, Repo{Dir: "."})
//
// [If] branches and [Repeat] loops. [Flow.Run] is itself a step's function, which is how flows nest.
// Package prompt makes steps of templates and agents.
//
// # Durability
//
// Under [Flow.Execute], or any runs.Execute, each step's result is journaled and must survive JSON.
// A resume skips the steps that finished and enters the others again, where agents go on at the call
// that they had reached. So the rule of package runs holds inside a step: side effects, and whatever
// varies, belong in runs.Do. State leaves a step only through its result and through a [Variable].
//
// A result is shared by all the steps that use it. Do not change it.
//
// # Failures and pauses
//
// After a step has failed no other starts, and Run returns once those at work have ended. A step that
// waits for a person holds up only the steps that need it. [Node.Partial] turns the work that
// finished into a result beside the error. Events go to the metrics.Observer of the context.
package workflow
