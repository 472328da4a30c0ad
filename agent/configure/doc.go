// Package configure keeps configuration files true to a spec.
//
//	configurer := &configure.Configurer{Spec: configure.Spec{
//		Vars:  map[string]any{"port": 8080},
//		Files: []configure.File{{Path: "app.yaml", Template: "server:\n  port: {{ port }}\n"}},
//	}}
//	report, err := configurer.Ensure(ctx, ws)
//
// A YAML, JSON, TOML or .env file with a template is judged by code, with no model. It complies if it
// holds every key and value of the rendered template, in any order or layout. A repair changes only the
// bytes of what differs, and is then parsed and compared, so that no other value can have changed.
//
// Any other file goes to a model, which has no tools: it gives a verdict, and edits to that one file,
// whose result must parse. Verdicts are remembered by the hash of spec and content.
//
// [Configurer.Check] and [Configurer.Propose] write nothing. A second [Configurer.Ensure] changes no byte
// and calls no model. All three resume inside runs.Execute. docs/configure.md gives the rules in full.
package configure
