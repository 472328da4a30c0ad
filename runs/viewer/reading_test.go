package viewer_test

import (
	"bytes"
	"context"
	"fmt"
	"image"
	"image/color"
	"image/draw"
	"image/png"
	"net/http"
	"net/url"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tenon-go/tenon/agent"
	"github.com/tenon-go/tenon/provider"
	"github.com/tenon-go/tenon/provider/providertest"
	"github.com/tenon-go/tenon/runs"
	"github.com/tenon-go/tenon/runs/viewer"
	"github.com/tenon-go/tenon/tool"
)

func aLiveRunIsFollowedToItsEnd(t *testing.T, b *browser) {
	manager := inMemory()
	base := mount(t, manager, viewer.Options{})
	batches, hanging, ended := make(chan int), make(chan struct{}), make(chan error, 1)
	go func() {
		ended <- execute(t, manager, "live", func(ctx context.Context) error {
			for made := 0; ; {
				n, err := runs.Do(ctx, runs.Call{Name: "wait", Kind: runs.KindTool}, func(context.Context) (int, error) {
					hanging <- struct{}{}
					return <-batches, nil
				})
				if n == 0 {
					return err
				}
				for range n {
					made++
					assert.NoError(t, callTool(ctx, fmt.Sprint("call-", made), made, "ok"))
				}
			}
		})
	}()
	<-hanging
	b.open(base)
	b.await(fmt.Sprintf("%s.textContent != %q && %[1]s.textContent.endsWith(' s')", element(".took"), b.text(".took"))) // The clock goes on while a call hangs.

	b.open(base + "?run=live")
	batches <- 250
	<-hanging
	b.awaitText("#rows", "call-250")
	assert.Equal(t, "true", b.eval(inView("#rows tr.running")), "the page follows the run")
	b.open(base + "?run=live")
	assert.Contains(t, b.text("#rows"), "call-250")
	assert.Equal(t, "true", b.eval(inView("#rows tr.running")), "a run at work opens at its latest calls")
	b.eval(element("main") + ".scrollTop = 0")
	close(batches)
	require.NoError(t, <-ended)
	b.awaitText("#status", "done")
	assert.Contains(t, b.text("#rows"), "call-250")
	assert.Equal(t, "0", b.eval(element("main")+".scrollTop"), "a reader who has scrolled up stays there")
}

func aFollowedRunShowsItsQuestion(t *testing.T, b *browser) {
	manager := inMemory()
	working, opened, ended := make(chan struct{}), make(chan struct{}), make(chan error, 1)
	go func() {
		ended <- execute(t, manager, "r", func(ctx context.Context) error {
			for number := range 80 {
				assert.NoError(t, callTool(ctx, "read", number, "ok"))
			}
			close(working)
			<-opened
			return runs.Approve(ctx, runs.Question{Name: "ship", Text: "Ship?"})
		})
	}()
	<-working
	b.open(mount(t, manager, viewer.Options{MayAnswer: anyone}) + "?run=r")
	assert.Equal(t, "false", b.eval(inView("#filters")))
	close(opened)
	require.ErrorIs(t, <-ended, runs.ErrPaused)
	b.await(inView("[value=approve]"))
}

func theListShowsWhatWasAsked(t *testing.T, b *browser) {
	manager := inMemory()
	type request struct{ Check, Instruction string }
	long := strings.Repeat("修复令牌过期的检查", 10)
	for id, input := range map[string]any{
		"chinese": request{"make test", long},
		"russian": map[string]any{"prompt": "You explain code.", "questions": []string{"Где проверяется ТОКЕН?"}},
		"greek":   "Ποιος ο ΣΚΟΠΟΣ;",
		"turkish": "İZİN nerede?",
		"french":  "Le cafe\u0301 <b>",
		"arabic":  agent.Request{Prompt: "أين يتم التحقق؟", Files: []provider.File{picture(t, 300)}},
		"vowels":  "أَصْلِحْهَا من فضلك",
		"korean":  request{"true", "뺄셈 함수를 고쳐 주세요"},
		"german":  "Größe der Straße",
		"hindi":   "काम",
		"audit":   map[string]any{"request": map[string]any{"scope": []string{"auth/"}}},
	} {
		require.NoError(t, runs.Create(t.Context(), manager, runs.Options{Name: "job", ID: id}, input))
	}
	base := mount(t, manager, viewer.Options{})
	b.open(base)
	b.shoot("asked")
	for id, want := range map[string]string{"chinese": long, "russian": "Где проверяется ТОКЕН?", "arabic": "أين يتم التحقق؟", "audit": "scope: auth/"} {
		assert.Equal(t, want, b.text("tr:has(#run-"+id+") .asked"))
	}
	for words, id := range map[string]string{
		long: "chinese", "токен где": "russian", "σκοπος": "greek", "izin": "turkish", "CAFÉ <b>": "french", "التحقق": "arabic", "ＭＡＫＥ": "chinese",
		"اصلحها": "vowels", "뺄셈": "korean", "GRÖSSE strasse": "german", "काम": "hindi", "कम": "", "하": "",
	} {
		b.search(words)
		assert.Equal(t, []string{id}, b.texts("[data-row]"), words)
	}
	b.open(base + "?run=korean")
	assert.Equal(t, []string{"Asked", "뺄셈 함수를 고쳐 주세요"}, b.texts("#pane .block[open] > *"))
}

func TestASearchOfCallsUndoesEscapes(t *testing.T) {
	manager := inMemory()
	require.NoError(t, execute(t, manager, "r", func(ctx context.Context) error { return callTool(ctx, "grep", `{"word":"\u0422\u043e\u043a"}`, "ok") }))
	assert.Contains(t, read(t, manager, "?run=r&q="+url.QueryEscape("ток")), "all 1 ")
}

func picture(t *testing.T, width int) provider.File {
	canvas := image.NewRGBA(image.Rect(0, 0, width, 120))
	draw.Draw(canvas, canvas.Rect, image.NewUniform(color.RGBA{40, 120, 200, 255}), image.Point{}, draw.Src)
	var data bytes.Buffer
	require.NoError(t, png.Encode(&data, canvas))
	file, err := provider.NewFile(fmt.Sprint("shot-", width, ".png"), data.Bytes())
	require.NoError(t, err)
	return file
}

func (b *browser) awaitPicture(selector string, width int) {
	b.t.Helper()
	b.await(fmt.Sprintf("%s?.naturalWidth == %d", element(selector+" img"), width))
}

func picturesAreShown(t *testing.T, b *browser) {
	manager := inMemory()
	script := []byte(`<svg xmlns="http://www.w3.org/2000/svg"><script>window.ran=1</script></svg>`)
	shoot := tool.New(tool.Spec{Name: "shoot", Description: "Takes a picture."}, func(context.Context, struct{}) (tool.Result, error) {
		return tool.Result{Text: "Taken.", Files: []tool.File{tool.File(picture(t, 200))}}, nil
	})
	_, err := runs.Execute(t.Context(), manager, runs.Options{Name: "job", ID: "r"}, agent.Request{Prompt: "What is this?", Files: []provider.File{picture(t, 300)}},
		func(ctx context.Context, in agent.Request) (tool.Result, error) {
			model := providertest.Script(providertest.Call("shoot", "{}"), providertest.Say("Blue."))
			model.Model.Images = true
			_, err := (&agent.Loop{Prompt: "Look.", Provider: model, Tools: []tool.Tool{shoot}}).Run(ctx, in)
			require.NoError(t, err)
			return runs.Do(ctx, runs.Call{Name: "false", Kind: runs.KindTool}, func(context.Context) (tool.Result, error) {
				return tool.Result{Files: []tool.File{{Name: "false.png", MediaType: "image/png", Data: script}}}, nil
			})
		})
	require.NoError(t, err)
	for _, address := range []string{exportToFile(t, manager, "r"), mount(t, manager, viewer.Options{}) + "?run=r"} {
		b.open(address)
		b.awaitPicture("#pane", 300)
		assert.NotContains(t, b.text("#pane"), "iVBOR", "no base64 as text")
		b.click("#rows tbody tr:last-child")
		b.awaitText("#pane", "Only pictures are shown")
		assert.Equal(t, "0", b.count("#pane img"))
		b.click("#rows tr.tool")
		b.awaitPicture("#pane", 200)
		b.click("#rows tr.model")
		b.awaitPicture("#pane", 300)
	}
	b.shoot("picture")

	link, err := url.Parse(b.eval(element("#pane img") + ".src"))
	require.NoError(t, err)
	served := request(viewer.New(manager, viewer.Options{}), http.MethodGet, "?"+link.RawQuery, "")
	assert.Equal(t, "image/png nosniff", served.Header().Get("Content-Type")+" "+served.Header().Get("X-Content-Type-Options"))
	hidden := viewer.New(manager, viewer.Options{Visible: func(*http.Request, runs.State) bool { return false }})
	assert.Equal(t, http.StatusNotFound, request(hidden, http.MethodGet, "?"+link.RawQuery, "").Code)
}

func aPhoneIsEnough(t *testing.T, b *browser) {
	manager, _ := review{}.start(t)
	addManyRuns(t, manager, 3)
	base := mount(t, manager, viewer.Options{MayAnswer: anyone})
	b.resize(390, 800)
	defer b.resize(1400, 860)
	fits := func(name string) {
		b.shoot("phone-" + name)
		assert.Empty(t, b.eval(`[...document.querySelectorAll("html, main, aside, nav, table, .scroll, .question, .block")]
	.filter(e => e.scrollWidth > e.clientWidth + 1 || e.getBoundingClientRect().right > 390).map(e => e.tagName + "." + e.className)`), name)
	}
	b.open(base)
	fits("list")
	for _, tab := range tabs[1:] {
		b.open(base + "?run=review-1&tab=" + tab)
		fits(tab)
	}
	b.open(base + "?run=review-1")
	fits("question")
	before := b.place("[value=approve]")
	b.click("[value=approve]")
	b.awaitText("#status", "answered")
	assert.Equal(t, before, b.place("[value=approve]"))
	b.click("#rows tr.model")
	b.awaitText("#pane", "Reply")
	fits("call")
	assert.Less(t, b.place("#pane h2").Y, 400.0, "the call is on the screen")
	b.click("#pane .close")
	b.awaitText("#pane h2", "The run")
	b.click("#to-pane")
	b.await(element("#pane h2") + ".getBoundingClientRect().bottom < innerHeight")
}
