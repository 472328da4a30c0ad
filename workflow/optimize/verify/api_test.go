package verify

import (
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestExportedAPI(t *testing.T) {
	for _, c := range []struct {
		before, after string
		same          bool
	}{
		{"func F(a, b int) {}", "func F(x int, y int) { _ = 1 }\nfunc helper() {}", true},
		{"type T struct{ A int }", "type T struct{ A int; cache []int }", true},
		{"var V = 1", "var V = 2", true},
		{`import "io"` + "\nfunc F(io.Reader) any", `import i "io"` + "\nfunc F(i.Reader) interface{}", true},
		{"func F(int) {}", "func F(int64) {}", false},
		{"func F() {}", "func F() {}\nfunc G() {}", false},
		{"type T struct{}\nfunc (T) M() {}", "type T struct{}\nfunc (*T) M() {}", false},
		{"type T struct{ A int }", "type T struct{ A int `json:\"a\"` }", false},
		{"type I interface{ M() }", "type I interface{ M(); n() }", false},
		{"const (A = iota; B)", "const (B = iota; A)", false},
		{"func F[T any](T) {}", "func F[T comparable](T) {}", false},
		{`import "math/rand"` + "\nvar R *rand.Rand", `import "math/rand/v2"` + "\nvar R *rand.Rand", false},
	} {
		api := func(source string) []string {
			return slices.Sorted(slices.Values(fileAPI([]byte("package p\n" + source))))
		}
		assert.Equal(t, c.same, slices.Equal(api(c.before), api(c.after)), "%s\n%s", c.before, c.after)
	}
}
