// Package wiretest has what the tests of the stream readers share.
package wiretest

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/tenon-go/tenon/internal/testkit/imitation"
	"github.com/tenon-go/tenon/metrics"
	"github.com/tenon-go/tenon/provider"
	"github.com/tenon-go/tenon/provider/internal/wire"
)

// Fuzz feeds the reader of a route's streams with any bytes. It must fail, or give a reply that says
// why it ended, can be saved, and has no negative count.
func Fuzz(f *testing.F, route string, read func(*wire.Reply) wire.EventFunc, seeds ...string) {
	for _, fault := range []imitation.Fault{0, imitation.ErrorEvent, imitation.CleanEOF} {
		events, _ := imitation.Events(route, imitation.Reply{
			Reasoning: "Hm.", Text: []string{"a", "b"}, Usage: metrics.Usage{Input: 3, CacheRead: 2, Output: 1}, Fault: fault,
			Calls: []provider.ToolCall{{ID: "p", Name: "read", Arguments: `{"n":1}`}, {Name: "list"}},
		})
		seeds = append(seeds, strings.Join(events, ""))
	}
	for _, seed := range seeds {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, stream string) {
		var reply wire.Reply
		if reply.Read(strings.NewReader(stream), read(&reply)) != nil {
			return
		}
		resp := reply.Response("format")
		usage := resp.Usage
		if _, err := json.Marshal(resp); err != nil || resp.Stop == "" || min(usage.Input, usage.Output, usage.CacheRead, usage.CacheWrite) < 0 {
			t.Fatalf("got %+v, %v", resp, err)
		}
	})
}
