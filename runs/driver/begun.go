package driver

import (
	"context"

	"github.com/tenon-go/tenon/runs/internal/runkey"
)

// Begun reports whether the journal holds the first call of that name in the scope of ctx, or a call inside
// the first section of that name, even if a resume has not reached it yet. With it, a call that is new in a
// program can leave alone the work that an older version began.
func Begun(ctx context.Context, name string) bool {
	r, ok := ctx.Value(runkey.Key{}).(interface {
		Begun(ctx context.Context, name string) bool
	})
	return ok && r.Begun(ctx, name)
}
