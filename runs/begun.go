package runs

import (
	"context"
	"strings"
)

// Begun serves package driver.
func (r *run) Begun(ctx context.Context, name string) bool {
	first := scopeOf(ctx).numbered(name, 1)
	inside := first + "/"
	r.mu.Lock()
	defer r.mu.Unlock()
	for position, e := range r.history.calls {
		if e.begin != nil && (position == first || strings.HasPrefix(position, inside)) {
			return true
		}
	}
	return false
}
