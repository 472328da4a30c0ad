// Package catalog finds OpenRewrite recipes by what they do.
//
// Recipes come from [Builtin], which needs no download, or from [Load], which reads a checkout of
// OpenRewrite's documentation or a JSON Lines file. [New] indexes them:
//
//	recipes, err := catalog.Load(ctx, "rewrite-docs")
//	...
//	c, err := catalog.New(recipes, catalog.Options{})
//	...
//	hits, err := c.Search(ctx, catalog.Query{Phrasings: []string{"rename a package"}})
//
// Search goes by words, and with an embedder by meaning too. [Catalog.Tools] gives the same to an agent,
// or to an MCP server. Package pgcatalog keeps a catalogue in PostgreSQL, for many processes to share.
package catalog
