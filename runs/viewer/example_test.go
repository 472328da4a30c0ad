package viewer_test

import (
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"

	"github.com/tenon-go/tenon/runs"
	"github.com/tenon-go/tenon/runs/viewer"
)

func greet(_ context.Context, name string) (string, error) { return "Hello, " + name, nil }

func Example() {
	manager := &runs.Manager{Store: runs.NewMemoryStore()}
	if _, err := runs.Execute(context.Background(), manager, runs.Options{Name: "greet", ID: "blue_1"}, "world", greet); err != nil {
		panic(err)
	}

	// A proxy in front has signed the user in, and sets these headers.
	mux := http.NewServeMux()
	mux.Handle("/admin/runs", viewer.New(manager, viewer.Options{
		Visible: func(r *http.Request, run runs.State) bool {
			return strings.HasPrefix(run.ID, r.Header.Get("X-Team")+"_")
		},
		MayAnswer: func(r *http.Request, _ runs.State) bool { return r.Header.Get("X-Role") == "maintainer" },
	}))

	for _, team := range []string{"blue", "red"} {
		r, w := httptest.NewRequest(http.MethodGet, "/admin/runs?run=blue_1", nil), httptest.NewRecorder()
		r.Header.Set("X-Team", team)
		mux.ServeHTTP(w, r)
		fmt.Println(team, w.Code, strings.Contains(w.Body.String(), "Hello, world"))
	}
	// Output:
	// blue 200 true
	// red 404 false
}

func ExampleExport() {
	ctx, manager := context.Background(), &runs.Manager{Store: runs.NewMemoryStore()}
	if _, err := runs.Execute(ctx, manager, runs.Options{Name: "greet", ID: "first"}, "<b>", greet); err != nil {
		panic(err)
	}
	var page strings.Builder
	err := viewer.Export(ctx, &page, manager, "first")
	fmt.Println(err, strings.Contains(page.String(), "Hello, &lt;b&gt;"))
	// Output: <nil> true
}
