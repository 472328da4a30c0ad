// Package errlist makes one readable error of many.
package errlist

import (
	"errors"
	"fmt"
	"slices"
)

// Some joins at most limit of the errors that are not nil, and counts the rest.
func Some(errs []error, limit int) error {
	errs = slices.DeleteFunc(slices.Clone(errs), func(err error) bool { return err == nil })
	if rest := len(errs) - limit; rest > 0 {
		errs = append(errs[:limit], fmt.Errorf("and %d more", rest))
	}
	return errors.Join(errs...)
}

// Alike prints only its first error, since the others are mostly the same. It wraps them all, so that a
// resume retries each.
type Alike []error

func (a Alike) Unwrap() []error { return a }

func (a Alike) Error() string {
	if len(a) == 1 {
		return a[0].Error()
	}
	return fmt.Sprintf("%v (and %d more)", a[0], len(a)-1)
}
