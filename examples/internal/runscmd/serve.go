package runscmd

import (
	"context"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/tenon-go/tenon/runs"
	"github.com/tenon-go/tenon/runs/viewer"
	"github.com/tenon-go/tenon/workflow/cli"
)

type serveInput struct {
	Port         uint16
	AllowAnswers bool
}

func serve() cli.Command {
	return plain(cli.Flow[serveInput, string]{
		Name:  "serve",
		Short: "Show the runs in a browser, until interrupted.",
		Long:  "It listens on 127.0.0.1 only, and has no login: every user of this machine can open it.",
		Flags: func(flags *cli.FlagSet, in *serveInput) {
			flags.Uint16Var(&in.Port, "port", 7411, "listen on this `PORT`; 0 takes a free one")
			flags.BoolVar(&in.AllowAnswers, "allow-answers", false, "let the page approve and answer pauses")
		},
		Run: func(ctx context.Context, env *cli.Env, in serveInput) (string, error) {
			listener, err := net.Listen("tcp", fmt.Sprint("127.0.0.1:", in.Port))
			if err != nil {
				return "", cli.Usagef("%v; --port 0 takes a free port", err)
			}
			pages := viewer.New(env.Runs, viewer.Options{MayAnswer: func(*http.Request, runs.State) bool { return in.AllowAnswers }})
			server := &http.Server{Handler: localOnly(pages), ReadTimeout: time.Minute, WriteTimeout: 2 * time.Minute}
			defer context.AfterFunc(ctx, func() { _ = server.Close() })()
			env.Notef("Showing %s at http://%s/", env.Settings.RunsDir, listener.Addr())
			if err := server.Serve(listener); ctx.Err() == nil {
				return "", err
			}
			return "", nil
		},
	})
}

// localOnly keeps out the web sites that are open in the same browser. One can point a name of its own
// at 127.0.0.1, so the host counts as well as the origin. Any port will do, as a tunnel changes it.
func localOnly(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		host := strings.ToLower((&url.URL{Host: r.Host}).Hostname())
		switch {
		case !slices.Contains([]string{"127.0.0.1", "localhost", "::1"}, host):
			http.Error(w, "Open this page as 127.0.0.1 or localhost.", http.StatusForbidden)
		case !slices.Contains([]string{"", "http://" + r.Host}, r.Header.Get("Origin")),
			!slices.Contains([]string{"", "none", "same-origin"}, r.Header.Get("Sec-Fetch-Site")):
			http.Error(w, "Requests from other sites are refused. Enter the address yourself.", http.StatusForbidden)
		default:
			next.ServeHTTP(w, r)
		}
	})
}
