// Package provider puts every language model behind one small interface.
//
// A [Provider] is one model behind one endpoint. The subpackages anthropic, openai and ollama build
// the stock ones from a [Config], and [FromLangChain] adapts any model of langchaingo:
//
//	p, err := anthropic.New(provider.Config{APIKey: key})
//	resp, err := p.Generate(ctx, &provider.Request{
//		Messages: []provider.Message{provider.TextMessage(provider.RoleUser, "Hello")},
//	})
//
// Most programs hand the provider to an agent, and never call it themselves.
//
// # What all of them promise
//
// A reply is a [Message] that survives JSON, reasoning and signatures included, so it can go back to
// the model after a restart. Usage has one form whatever the vendor reports, and is marked when it had
// to be estimated. A stream that breaks is an error, never a short answer. A failure is an [*Error]
// whose kind errors.Is can tell, and holds no credentials. Failures that may pass are retried here
// and nowhere else: see [RetryPolicy].
//
// # Your own
//
// Implement [Provider], with [HTTPError] and [RetryPolicy.Do] if they help, and test it with the
// conformance suite in providertest.
package provider
