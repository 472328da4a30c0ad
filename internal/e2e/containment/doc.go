// Package containment tests the sandbox through a workspace, on each of Linux's back ends, as the user who
// runs the tests and, under root, as an ordinary one too.
package containment
