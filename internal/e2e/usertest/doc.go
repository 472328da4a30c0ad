// Package usertest holds the tests that use Tenon as a user does: from another module, and from the docs.
package usertest
