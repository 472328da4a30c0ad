// Package servicetest holds what docs/service.md promises to a service that embeds Tenon, as tests that
// use several packages together.
package servicetest
