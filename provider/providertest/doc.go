// Package providertest helps to test code that uses a model, and providers themselves.
//
// A [Scripted] provider plays replies that the test wrote, with no network and no key:
//
//	model := providertest.Script(
//		providertest.Call("owner", `{"path":"auth.go"}`),
//		providertest.Say("Ask the security team."),
//	)
//
// [Script] plays them in the order of the calls. [ByTurn] chooses by the length of the conversation,
// so it serves concurrent and resumed runs. [Always] repeats one. A [Reply] is a function, and can
// look at the request or wait. Afterwards [Scripted.Requests] tells what the model was sent.
//
// A script tests the logic around a model. It says nothing of how a real one would answer.
package providertest
