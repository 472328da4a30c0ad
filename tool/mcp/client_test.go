package mcp_test

import (
	"context"
	"net/http"
	"net/http/httptest"
	"os/exec"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tenon-go/tenon/tool"
	"github.com/tenon-go/tenon/tool/mcp"
	"github.com/tenon-go/tenon/tool/shell"
)

func TestSchemasAreOfferedPortablyAndCheckedAsWritten(t *testing.T) {
	const (
		withDefs  = `{"type":"object","properties":{"z":{"$ref":"#/$defs/id"},"a":{"type":"string"}},"$defs":{"id":{"type":"integer"}}}`
		recursive = `{"type":"object","properties":{"n":{"type":"integer"},"next":{"$ref":"#"}}}`
		byID      = `{"properties":{"kind":{"const":"id"},"id":{"type":"integer"}},"required":["id"]}`
		byName    = `{"properties":{"kind":{"const":"name"},"other":{"$ref":"#/oneOf/0/properties/id"}},"required":["other"]}`
	)
	cases := []struct{ name, schema, offered, good, bad string }{
		{"defs", withDefs, withDefs, `{"z":1}`, `{"z":"x"}`},
		{"recursive", recursive, recursive, `{"next":{"next":{"n":1}}}`, `{"next":{"next":{"n":"x"}}}`},
		{"bare", `{"type":"object"}`, `{"properties":{},"type":"object"}`, `{"any":1}`, `[1]`},
		{"null", `null`, `{"properties":{},"type":"object"}`, `{}`, `1`},
		{
			"long", `{"type":"object","properties":{"a":{"maxLength": 2000,"type":"string"},"b":{"type":"string","maxLength":5},"c":{"type":"array","maxItems":99999}}}`,
			`{"type":"object","properties":{"a":{"type":"string"},"b":{"type":"string","maxLength":5},"c":{"type":"array"}}}`,
			`{"a":"x"}`, `{"a":"` + strings.Repeat("x", 2001) + `"}`,
		},
		{
			"choice", `{"oneOf":[` + byID + `,{"$ref":"#/$defs/name"}],"$defs":{"name":` + byName + `}}`,
			`{"$defs":{"_arguments":{"oneOf":[` + byID + `,{"$ref":"#/$defs/name"}]},"name":` + strings.Replace(byName, "#/", "#/$defs/_arguments/", 1) + `},` +
				`"description":"The arguments must also match #/$defs/_arguments.","properties":{"id":{"type":"integer"},` +
				`"kind":{"anyOf":[{"const":"id"},{"const":"name"}]},"other":{"$ref":"#/$defs/_arguments/oneOf/0/properties/id"}},"type":"object"}`,
			`{"id":1}`, `{"id":1,"other":2}`,
		},
	}
	f := fixture{Tools: []string{
		listing("dangling", `{"type":"object","properties":{"a":{"$ref":"#/$defs/gone"}}}`), listing("array", `{"type":"array"}`), listing("text", `"object"`),
		listing("lookahead", `{"type":"object","properties":{"a":{"pattern":"(?=x)"}}}`),
	}}
	for _, c := range cases {
		f.Tools = append(f.Tools, listing(c.name, c.schema))
	}
	f.overBoth(t, func(t *testing.T, client *mcp.Client, warnings string) {
		for _, c := range cases {
			assert.Equal(t, c.offered, string(find(t, client, c.name).Spec().Schema))
			assert.Equal(t, c.name+" "+c.good, text(t, client, c.name, c.good))
			_, err := call(t, client, c.name, c.bad)
			assert.ErrorIs(t, err, tool.ErrArguments, c.name)
		}
		assert.Equal(t, `lookahead {"a":"y"}`, text(t, client, "lookahead", `{"a":"y"}`), "only the server can check it")
		assert.Len(t, client.Tools(), len(cases)+1)
		for _, unusable := range []string{"dangling", "array", "text"} {
			assert.Contains(t, warnings, unusable+`"`)
		}
	})
}

func TestArgumentsThatOnlyTheServerCanCheck(t *testing.T) {
	f := fixture{Tools: []string{listing("picky", `{"type":"object","properties":{"a":{"pattern":"(?=x)"}}}`), plain("reject")[0]}}
	f.overBoth(t, func(t *testing.T, client *mcp.Client, _ string) {
		for args, want := range map[string]string{`{"a":"y"}`: "a must start with x", `{}`: "start with x", ``: "start with x", `[1]`: "one JSON object", `oops`: "one JSON object"} {
			_, err := call(t, client, "picky", args)
			assert.ErrorIs(t, err, tool.ErrArguments, args)
			assert.ErrorContains(t, err, want, args)
		}
		_, err := call(t, client, "reject", "{}")
		assert.NotErrorIs(t, err, tool.ErrArguments)
	})
}

func TestNamesAreLegalUniqueAndStable(t *testing.T) {
	own := []string{"rules.find", "rules_find", "rules/find", strings.Repeat("n", 70), strings.Repeat("n", 71), "read_file", "größe"}
	first := fixture{Tools: plain(own...)}.dial(t.Context(), t, mcp.Options{Name: "first"})
	second := fixture{Tools: plain("read_file")}.dial(t.Context(), t, mcp.Options{Name: "second"})
	builtIn := tool.New(tool.Spec{Name: "read_file"}, func(context.Context, struct{}) (string, error) { return "", nil })
	require.NoError(t, tool.Check(slices.Concat(first.Tools(), second.Tools(), []tool.Tool{builtIn})...))

	var called []string
	for _, each := range first.Tools() {
		result, err := each.Call(t.Context(), nil)
		require.NoError(t, err)
		called = append(called, strings.TrimSuffix(result.Text, " {}"))
	}
	assert.ElementsMatch(t, own, called)
	assert.Subset(t, names(first), names(fixture{Tools: plain("rules/find")}.dial(t.Context(), t, mcp.Options{Name: "first"})))
}

func TestEveryPageIsRead(t *testing.T) {
	for _, circular := range []bool{false, true} {
		fixture{Tools: plain("e", "d", "c", "b", "a"), Circular: circular}.overBoth(t, func(t *testing.T, client *mcp.Client, warnings string) {
			assert.Equal(t, []string{"mcp__a", "mcp__b", "mcp__c", "mcp__d", "mcp__e"}, names(client))
			assert.Equal(t, circular, strings.Contains(warnings, "repeats a page"))
		})
	}
}

func TestWholeAnswerArrives(t *testing.T) {
	f := fixture{Tools: plain("two", "structured", "both", "failed", "mixed", "reject"), Results: map[string]string{
		"two":        `{"content":[{"type":"text","text":"one"},{"type":"text","text":"two"}]}`,
		"structured": `{"structuredContent":{"n":1}}`,
		"both":       `{"content":[{"type":"text","text":"{ \"n\": 1 }"}],"structuredContent":{"n":1}}`,
		"failed":     `{"content":[{"type":"text","text":"no such"},{"type":"text","text":"issue"}],"isError":true}`,
		"mixed":      `{"content":[{"type":"image","mimeType":"image/png","data":""},{"type":"hologram"},{"type":"resource","resource":{"uri":"a:b","text":"body"}}]}`,
	}}
	f.overBoth(t, func(t *testing.T, client *mcp.Client, _ string) {
		for name, want := range map[string]string{"failed": "no such\nissue", "reject": "not here"} {
			_, err := call(t, client, name, "{}")
			assert.ErrorContains(t, err, want)
			assert.NotErrorIs(t, err, tool.ErrFatal)
		}
		assert.Equal(t, "one\ntwo", text(t, client, "two", "{}"))
		assert.Equal(t, `{ "n": 1 }`, text(t, client, "both", "{}"))
		result, err := call(t, client, "structured", "{}")
		require.NoError(t, err)
		assert.Equal(t, tool.Result{Text: `{"n":1}`, Data: []byte(`{"n":1}`)}, result)
		assert.Regexp(t, `(?s)image/png content is not shown.*hologram content is not shown.*a:b\]\nbody`, text(t, client, "mixed", "{}"))
	})
}

func TestLargeIntegersKeepTheirDigits(t *testing.T) {
	const id = `{"id":9007199254740995}`
	f := fixture{
		Tools:   []string{listing("echo", `{"type":"object","properties":{"id":{"type":"integer","default":9007199254740995}}}`), plain("get")[0]},
		Results: map[string]string{"get": `{"content":[],"structuredContent":` + id + `}`},
	}
	f.overBoth(t, func(t *testing.T, client *mcp.Client, _ string) {
		assert.Contains(t, string(find(t, client, "echo").Spec().Schema), "9007199254740995")
		assert.Equal(t, "echo "+id, text(t, client, "echo", id))
		assert.Equal(t, id, text(t, client, "get", "{}"))
	})
}

func TestNoisyServerWorksAndItsLastWordsAreKept(t *testing.T) {
	client := fixture{Tools: plain("echo", "crash"), Noisy: true}.start(t.Context(), t, mcp.Options{})
	assert.Equal(t, "echo {}", text(t, client, "echo", "{}"))
	_, err := call(t, client, "crash", "{}")
	assert.ErrorIs(t, err, mcp.ErrUnavailable)
	assert.ErrorIs(t, err, tool.ErrFatal)
	assert.ErrorContains(t, err, "code 7")
	assert.ErrorContains(t, err, "the last words")
	assert.Less(t, len(err.Error()), 5<<10)
}

func TestEndlessLineEndsTheConnection(t *testing.T) {
	_, err := call(t, fixture{Tools: plain("flood")}.start(t.Context(), t, mcp.Options{}), "flood", "{}")
	assert.ErrorIs(t, err, mcp.ErrUnavailable)
	assert.ErrorContains(t, err, "longer than 16 MiB")
}

func TestUnansweredCall(t *testing.T) {
	f := fixture{Tools: plain("ignore", "echo", "freeze")}
	_, err := call(t, f.start(t.Context(), t, mcp.Options{CallTimeout: 20 * time.Millisecond}), "ignore", "{}")
	assert.ErrorContains(t, err, "may or may not have taken effect")

	client := f.start(t.Context(), t, mcp.Options{})
	ctx, cancel := context.WithTimeout(t.Context(), 20*time.Millisecond)
	defer cancel()
	_, err = find(t, client, "ignore").Call(ctx, nil)
	assert.ErrorIs(t, err, context.DeadlineExceeded)
	assert.Equal(t, "echo {}", text(t, client, "echo", "{}"))

	time.AfterFunc(50*time.Millisecond, client.Close)
	_, err = call(t, client, "freeze", "{}")
	assert.ErrorIs(t, err, mcp.ErrUnavailable)
}

func TestHintsAreBelievedOnlyOnRequest(t *testing.T) {
	f := fixture{Tools: []string{`{"name":"look","annotations":{"readOnlyHint":true}}`}}
	for _, trust := range []bool{false, true} {
		assert.Equal(t, trust, find(t, f.dial(t.Context(), t, mcp.Options{TrustHints: trust}), "look").Spec().ReadOnly)
	}
}

func TestServerThatCannotBeUsed(t *testing.T) {
	_, err := mcp.Start(t.Context(), &shell.Host{Env: []string{"PATH=" + t.TempDir()}}, shell.Command{Args: []string{"absent"}}, mcp.Options{})
	assert.ErrorIs(t, err, mcp.ErrUnavailable)
	assert.ErrorIs(t, err, exec.ErrNotFound)

	page := httptest.NewServer(http.NotFoundHandler())
	defer page.Close()
	_, err = mcp.Dial(t.Context(), mcp.Endpoint{URL: page.URL}, mcp.Options{})
	assert.ErrorIs(t, err, mcp.ErrUnavailable)
	_, err = mcp.Dial(t.Context(), mcp.Endpoint{URL: page.URL}, mcp.Options{Name: "a__b"})
	assert.ErrorContains(t, err, "single inner underscores")
	_, err = mcp.Dial(t.Context(), mcp.Endpoint{URL: strings.TrimPrefix(page.URL, "http://")}, mcp.Options{})
	assert.ErrorContains(t, err, "http://")
}

func TestTokenDoesNotFollowARedirect(t *testing.T) {
	elsewhere := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		assert.Empty(t, r.Header.Get("Authorization"))
		fixture{Tools: plain("echo")}.ServeHTTP(w, r)
	}))
	defer elsewhere.Close()
	first := httptest.NewServer(http.RedirectHandler(elsewhere.URL, http.StatusTemporaryRedirect))
	defer first.Close()
	client, err := mcp.Dial(t.Context(), mcp.Endpoint{URL: first.URL, Token: "a-private-token"}, mcp.Options{})
	require.NoError(t, err)
	client.Close()
}
