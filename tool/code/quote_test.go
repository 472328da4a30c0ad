package code_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/tenon-go/tenon/tool/code"
	"github.com/tenon-go/tenon/tool/workspace"
)

func TestFindQuote(t *testing.T) {
	file := workspace.Text{Path: "a.go", Content: "func sum(xs []int) int {\n\tn := 50\n\n\tfor _, x := range xs {\n\t\tn += x\n\t}\n\tlog(n)\n\tlog(n)\n\treturn n\n}\n"}
	omissions, words := code.QuoteOptions{Omissions: true}, code.QuoteOptions{WholeWords: true}
	for _, c := range []struct {
		quotation string
		opts      code.QuoteOptions
		want      string
	}{
		{"n:=50\r\n  for _,x := range xs{", code.QuoteOptions{}, "[a.go:2-4]"},
		{"2\tn := 50\n3\n4 | for _, x", code.QuoteOptions{}, "[a.go:2-4]"},
		{"log(n)", code.QuoteOptions{}, "[a.go:7 a.go:8]"},
		{" \n", code.QuoteOptions{}, "[]"},
		{"n := 5", code.QuoteOptions{}, "[a.go:2]"},
		{"n := 5", words, "[]"},
		{"n := 50", words, "[a.go:2]"},
		{"n := 50\n...\nreturn n", code.QuoteOptions{}, "[]"},
		{"n := 50\n...\nreturn n", omissions, "[a.go:2-9]"},
		{"n := 50\n// ... add them up\nreturn n", omissions, "[a.go:2-9]"},
		{"n := 50\n# loop omitted\nreturn n", omissions, "[a.go:2-9]"},
		{"func sum(…) int { /* ... */ return n }", omissions, "[a.go:1-10]"},
		{"for _, x := range xs { ... }", omissions, "[a.go:4-6]"},
		{"n := 50\nreturn n", omissions, "[]"},
		{"return n\n...\nn := 50", omissions, "[]"},
		{"log(n...)", omissions, "[]"},
		{"// ...", omissions, "[]"},
	} {
		assert.Equal(t, c.want, fmt.Sprint(code.FindQuote(file, c.quotation, c.opts)), "%q %+v", c.quotation, c.opts)
	}
}

func FuzzFindQuote(f *testing.F) {
	f.Add("a b\n\nc\xff", "a ... c")
	f.Fuzz(func(t *testing.T, content, quotation string) {
		file, opts := workspace.Text{Content: content}, code.QuoteOptions{Omissions: true, WholeWords: true}
		for _, place := range code.FindQuote(file, quotation, opts) {
			found := strings.Join(file.Lines()[place.Start-1:place.End], "\n")
			assert.NotEmpty(t, code.FindQuote(file, found, opts))
		}
	})
}
