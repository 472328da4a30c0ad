// Package viewer shows runs in a browser: their graphs, calls, cost, patches and findings.
//
// [New] returns a handler for the runs of any store. It ignores the path of a request and links only
// to queries, so it works at any address, with or without [net/http.StripPrefix]:
//
//	mux.Handle("/admin/runs", requireLogin(viewer.New(manager, viewer.Options{})))
//
// The handler authenticates nobody, and a journal holds prompts and code. Put it behind your own
// checks. It changes nothing unless [Options.MayAnswer] lets people answer pauses.
//
// [Export] writes one run as a page that needs no server.
//
// All that a run holds is shown as text. The pages load nothing from elsewhere, and their
// Content-Security-Policy admits only their own script and style.
package viewer
