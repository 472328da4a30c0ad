package viewer_test

import (
	"bytes"
	"context"
	"errors"
	"flag"
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tenon-go/tenon/runs"
	"github.com/tenon-go/tenon/runs/viewer"
)

var screenshots = flag.String("screenshots", "", "save a picture of each view, light and dark, in this `directory`")

var tabs = []string{"calls", "cost", "problems", "patches", "findings", "files"}

func anyone(*http.Request, runs.State) bool { return true }

// mount serves the viewer under a prefix that is stripped, and returns its address.
func mount(t testing.TB, manager *runs.Manager, options viewer.Options) string {
	mux := http.NewServeMux()
	mux.Handle("/admin/runs", http.StripPrefix("/admin/runs", viewer.New(manager, options)))
	server := httptest.NewServer(mux)
	t.Cleanup(server.Close)
	return server.URL + "/admin/runs"
}

func TestInChromium(t *testing.T) {
	b := startBrowser(t)
	for name, test := range map[string]func(*testing.T, *browser){
		"markup is text":       markupIsText,
		"keys":                 keysLeadEverywhere,
		"live":                 pagesFollowARun,
		"approval":             approvalResumesARun,
		"export":               exportNeedsNoServer,
		"policy":               policyStopsOtherScripts,
		"large":                largeStoresAndRunsArePaged,
		"light and dark":       colorsFollowTheSystem,
		"outcomes":             onlyAPassedRunIsGreen,
		"questions never move": questionsNeverMove,
		"typed text":           typedTextSurvives,
		"cleaned up":           anAnswerThatEndsARunIsNoError,
		"answered":             anAnsweredRunSaysSo,
		"applied":              aPatchSaysWhetherItWasApplied,
		"edit":                 anEditSaysWhatBecameOfItsChange,
		"audit":                anIncompleteAuditSaysWhy,
		"reply so far":         aReplyIsShownAsItIsWritten,
		"late question":        aFollowedRunShowsItsQuestion,
		"cut patch":            aCutPatchHidesNoFile,
		"findings":             aReviewShowsCausesAndFixes,
		"subtotals":            nestedFlowsHaveSubtotals,
		"long and live":        aLiveRunIsFollowedToItsEnd,
		"asked":                theListShowsWhatWasAsked,
		"pictures":             picturesAreShown,
		"phone":                aPhoneIsEnough,
		"thread":               aThreadIsAConversation,
		"lost updates":         lostServerIsShown,
	} {
		t.Run(name, func(t *testing.T) {
			b.t, b.complaints = t, nil
			test(t, b)
			assert.Empty(t, b.complaints)
		})
	}
}

func assertInert(t *testing.T, b *browser, where string) {
	assert.Equal(t, "undefined", b.eval("window.ran"), where)
	assert.Equal(t, "1", b.count("script, img, [onerror]"), where)
}

func markupIsText(t *testing.T, b *browser) {
	manager, _ := review{extra: markup}.start(t)
	require.Error(t, execute(t, manager, "failed", func(ctx context.Context) error {
		return errors.Join(callTool(runs.Scope(ctx, markup), markup, map[string]string{markup: markup}, markup), errors.New(markup))
	}))
	base := mount(t, manager, viewer.Options{MayAnswer: anyone})
	b.send("Page.setBypassCSP", params{"enabled": true}, nil) // Escaping must hold without the policy.
	defer b.send("Page.setBypassCSP", params{"enabled": false}, nil)

	escaped := url.QueryEscape(markup)
	for query, selector := range map[string]string{
		"":                           "#runs",
		"?run=failed&call=1":         "#pane",
		"?run=failed&tab=cost":       "#alerts",
		"?run=failed&in=" + escaped:  "#filters",
		"?run=review-1&q=" + escaped: "#questions",
		"?run=review-1&tab=problems": "#problems",
		"?run=review-1&tab=patches":  "#patches .diff .add",
		"?run=review-1&tab=findings": "#findings .finding",
		"?run=review-1&tab=files":    "#files",
		"?run=review-1&file=" + url.QueryEscape("results/fix"+markup+".patch"): "pre",
	} {
		b.open(base + query)
		assert.Contains(t, b.text(selector), markup, query)
		if selector != "pre" {
			assertInert(t, b, query)
		}
		assert.Equal(t, "undefined", b.eval("window.ran"), query)
	}
	b.open(base + "?run=" + escaped)
	assert.Contains(t, b.text("main"), "<script>")
	assertInert(t, b, "error page")

	b.open(base + "?run=review-1&only=model")
	b.click("#rows tr.model")
	b.awaitText("#pane", "You review Go code."+markup)
	assertInert(t, b, "prompt")
	b.open(base + "?run=review-1&only=tool")
	b.click("#rows tr.tool.done")
	b.awaitText("#pane", source+markup)
	assertInert(t, b, "tool result")

	b.open(exportToFile(t, manager, "review-1")) // It has every call.
	assertInert(t, b, "export")
}

func keysLeadEverywhere(t *testing.T, b *browser) {
	manager, _ := review{}.start(t)
	b.open(mount(t, manager, viewer.Options{}))
	b.press("j")
	b.press("Enter")
	b.awaitText("#pane", "Review the handling of tokens.")
	b.press("j")
	b.awaitText("#pane h2", "step")
	b.press("e")
	b.awaitText("#pane", "docs/auth.md does not exist")
	row := b.eval("document.activeElement.id")
	b.press("o")
	assert.Equal(t, "pane", b.eval("document.activeElement.id"))
	b.press("o")
	assert.Equal(t, row, b.eval("document.activeElement.id"))
	b.open(b.eval("location.href"))
	assert.Contains(t, b.text("#pane"), "docs/auth.md does not exist", "the address names the call")
	b.press("Escape")
	b.awaitText("#pane h2", "The run")

	b.search("EXPIRED accepts")
	assert.Equal(t, "1", b.count("#rows tr.model"))
	b.press("3")
	b.awaitText("#problems", "repeated")
	b.press("?")
	assert.Equal(t, "1", b.count("dialog[open]"))
	b.press("Escape")
	b.press("1")
	b.click(".node[href*=inspect]")
	b.awaitText("#filters", "review/1/inspect")
	assert.Equal(t, "3", b.count("#lanes svg"), "a lane for each item")
	b.click("#lanes rect.tool")
	b.awaitText("#pane h2", "read_file")
	b.press("u")
	b.awaitText("h1", "Runs")
}

func pagesFollowARun(t *testing.T, b *browser) {
	manager := inMemory()
	b.open(mount(t, manager, viewer.Options{}))
	b.awaitText("#runs", "No runs yet")
	results, ended := make(chan string, 2), make(chan error, 1)
	defer close(results)
	go func() {
		ended <- execute(t, manager, "live", func(ctx context.Context) error {
			_, err := runs.Do(ctx, runs.Call{Name: "build", Kind: runs.KindTool}, func(context.Context) (string, error) { return <-results, nil })
			return errors.Join(err, callTool(ctx, "test", markup, "ok"))
		})
	}()
	b.click("#run-live")
	b.awaitText("#rows", "running")
	b.press("j")
	b.awaitText("#pane h2", "build")
	b.eval("window.stayed = true")

	results <- "built " + markup
	require.NoError(t, <-ended)
	b.awaitText("#status", "done")
	b.awaitText("#pane", "built "+markup)
	assert.Equal(t, "2", b.count("#rows tbody tr"))
	assert.Equal(t, "true row-1", b.eval(`window.stayed + " " + document.activeElement.id`), "no reload, and the focus is kept")
	assertInert(t, b, "after an update")
}

func approvalResumesARun(t *testing.T, b *browser) {
	manager, resume := review{}.start(t)
	base := mount(t, manager, viewer.Options{
		MayAnswer: anyone,
		Answered:  func(*http.Request, runs.State, runs.Pause) error { return resume() },
	})
	b.open(base + "?run=review-1")
	assert.Contains(t, b.text("#questions .diff .add"), "After(now())")
	b.click("#questions textarea")
	b.press("u") // It is text here, and no shortcut.
	b.click("button[value=approve]")
	b.awaitText("#status", "done")
	assert.Equal(t, base+"?run=review-1", b.eval("location.href"))
	b.click("#rows tr.pause.done")
	b.awaitText("#pane", "reason: u")
}

func exportToFile(t testing.TB, manager *runs.Manager, id string) (address string) {
	var page bytes.Buffer
	require.NoError(t, viewer.Export(t.Context(), &page, manager, id))
	path := filepath.Join(t.TempDir(), "run.html")
	require.NoError(t, os.WriteFile(path, page.Bytes(), 0o600))
	return "file://" + path
}

func exportNeedsNoServer(t *testing.T, b *browser) {
	manager, _ := review{}.start(t)
	address := exportToFile(t, manager, "review-1")
	b.open("about:blank")
	b.requests = nil
	b.open(address)
	for _, tab := range tabs {
		assert.Equal(t, "1", b.count("section#"+tab))
	}
	b.press("e")
	b.awaitText("#pane", "docs/auth.md does not exist")
	b.click(".node.paused")
	b.awaitText("#pane h2", "merge")
	assert.Equal(t, "0", b.count(`a:not([href^="#"])[href], main form`))
	for _, request := range b.requests {
		assert.True(t, request == address || strings.HasPrefix(request, "data:"), request)
	}
}

func policyStopsOtherScripts(t *testing.T, b *browser) {
	manager, _ := review{}.start(t)
	var page bytes.Buffer
	require.NoError(t, viewer.Export(t.Context(), &page, manager, "review-1"))
	path := filepath.Join(t.TempDir(), "changed.html")
	require.NoError(t, os.WriteFile(path, bytes.Replace(page.Bytes(), []byte("<main>"), []byte("<main>"+markup), 1), 0o600))
	b.open("file://" + path)
	assert.Equal(t, "undefined", b.eval("window.ran"))
	assert.Contains(t, fmt.Sprint(b.complaints), "Content Security Policy")
	b.open("about:blank")
	b.complaints = nil
}

func largeStoresAndRunsArePaged(t *testing.T, b *browser) {
	manager := inMemory()
	addManyRuns(t, manager, 5000)
	addLongRun(t, manager)
	base := mount(t, manager, viewer.Options{})
	b.open(base)
	assert.Equal(t, "100", b.count("tbody tr"))
	b.press("n")
	b.awaitText("#runs", "run-4801")
	assert.Equal(t, "100 run-4900", b.count("tbody tr")+" "+b.text("[data-row]"))
	b.open(base + "?run=long&call=3751")
	assert.Equal(t, "200", b.count("tbody tr"))
	assert.Equal(t, "1", b.count("#rows .chosen"), "a link opens the page that has its call")
	b.click(".pager a:last-child")
	b.awaitText(".pager", "1,801–2,000 of 2,000")
	b.click("#rows tbody tr:last-child")
	b.awaitText("#pane", "saved")
}

func colorsFollowTheSystem(t *testing.T, b *browser) {
	b.open(mount(t, inMemory(), viewer.Options{}))
	for scheme, background := range map[string]string{"light": "rgb(255, 255, 255)", "dark": "rgb(18, 21, 26)"} {
		b.prefer(scheme)
		assert.Equal(t, background, b.eval("getComputedStyle(document.body).backgroundColor"))
	}
}

func lostServerIsShown(t *testing.T, b *browser) {
	manager, _ := review{}.start(t)
	b.open(mount(t, manager, viewer.Options{}) + "?run=review-1")
	b.await(`performance.getEntriesByType("resource").length > 1`) // The second poll finds no change.
	assert.Equal(t, "true", b.eval(`document.getElementById("offline").hidden`))
	require.NoError(t, manager.Delete(t.Context(), "review-1"))
	b.await(`!document.getElementById("offline").hidden`)
	assert.Contains(t, b.text("#rows"), "read_file", "what was shown stays")
}

func TestScreenshots(t *testing.T) {
	if *screenshots == "" {
		t.Skip("give -screenshots DIR")
	}
	manager, resume := review{pace: 400 * time.Millisecond}.start(t)
	addManyRuns(t, manager, 151)
	b := startBrowser(t)
	base := mount(t, manager, viewer.Options{MayAnswer: anyone, Answered: func(*http.Request, runs.State, runs.Pause) error { return resume() }})
	shoot := func(name string) {
		for _, scheme := range []string{"light", "dark"} {
			b.prefer(scheme)
			b.screenshot(filepath.Join(*screenshots, name+"-"+scheme+".png"))
		}
	}
	b.open(base)
	shoot("list")
	b.open(base + "?run=review-1")
	shoot("paused")
	b.click("button[value=approve]")
	b.awaitText("#status", "done")
	for _, tab := range tabs {
		b.open(base + "?run=review-1&tab=" + tab)
		if tab == "calls" {
			b.click(`#lanes [title="inspect[1]"] + svg a:last-child rect`)
			b.awaitText("#pane", "Reply")
		}
		shoot(tab)
	}
	assert.Empty(t, b.complaints)
}
