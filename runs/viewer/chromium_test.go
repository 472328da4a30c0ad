package viewer_test

import (
	"bufio"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/tenon-go/tenon/internal/testkit/testenv"
)

const patience = time.Minute

// browser is one tab of headless Chromium, driven over the DevTools pipe.
type browser struct {
	t        testing.TB
	commands *os.File
	pipe     *os.File
	replies  *bufio.Reader
	session  string
	sent     int
	// complaints are uncaught exceptions and breaches of the Content-Security-Policy.
	complaints []string
	// requests are the URLs that pages asked for.
	requests []string
}

type params map[string]any

func startBrowser(t testing.TB) *browser {
	program := testenv.Program(t, "chromium")
	profile, err := os.MkdirTemp("", "viewer-chromium")
	require.NoError(t, err)
	cmd := exec.Command(program, "--headless", "--remote-debugging-pipe", "--user-data-dir="+profile,
		"--disable-gpu", "--disable-quic", "--no-first-run", "--disable-background-networking", "--disable-component-update", "--disable-sync",
		"--no-proxy-server", "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1", "--disable-dev-shm-usage", "about:blank")
	if os.Geteuid() == 0 {
		cmd.Args = append(cmd.Args, "--no-sandbox") // It does not start as root otherwise.
	}
	theirInput, commands, err := os.Pipe()
	require.NoError(t, err)
	replies, theirOutput, err := os.Pipe()
	require.NoError(t, err)
	cmd.ExtraFiles = []*os.File{theirInput, theirOutput}
	require.NoError(t, cmd.Start())
	theirInput.Close()
	theirOutput.Close()
	t.Cleanup(func() {
		commands.Close() // Chromium ends with its pipe.
		defer time.AfterFunc(patience, func() { _ = cmd.Process.Kill() }).Stop()
		_ = cmd.Wait()
		replies.Close()
		_ = os.RemoveAll(profile)
	})

	b := &browser{t: t, commands: commands, pipe: replies, replies: bufio.NewReader(replies)}
	var tab struct{ TargetID, SessionID string }
	b.send("Target.createTarget", params{"url": "about:blank"}, &tab)
	b.send("Target.attachToTarget", params{"targetId": tab.TargetID, "flatten": true}, &tab)
	b.session = tab.SessionID
	for _, domain := range []string{"Runtime", "Log", "Network"} {
		b.send(domain+".enable", params{}, nil)
	}
	b.send("Emulation.setFocusEmulationEnabled", params{"enabled": true}, nil)
	b.resize(1400, 860)
	return b
}

func (b *browser) send(method string, arguments params, result any) {
	b.t.Helper()
	require.NoError(b.t, b.try(method, arguments, result))
}

func (b *browser) try(method string, arguments params, result any) error {
	b.t.Helper()
	b.sent++
	command := params{"id": b.sent, "method": method, "params": arguments}
	if b.session != "" {
		command["sessionId"] = b.session
	}
	data, err := json.Marshal(command)
	require.NoError(b.t, err)
	_, err = b.commands.Write(append(data, 0))
	require.NoError(b.t, err)
	require.NoError(b.t, b.pipe.SetReadDeadline(time.Now().Add(patience)))
	for {
		data, err := b.replies.ReadBytes(0)
		require.NoError(b.t, err, method)
		var reply struct {
			ID            int
			Method        string
			Result, Error json.RawMessage
			Params        struct {
				Entry   struct{ Source, Level string }
				Request struct{ URL string }
			}
		}
		require.NoError(b.t, json.Unmarshal(data[:len(data)-1], &reply))
		switch entry := reply.Params.Entry; {
		case reply.Method == "Runtime.exceptionThrown", entry.Level == "error" && entry.Source != "network":
			b.complaints = append(b.complaints, string(data))
		case reply.Method == "Network.requestWillBeSent":
			b.requests = append(b.requests, reply.Params.Request.URL)
		case reply.ID != b.sent:
		case reply.Error != nil:
			return fmt.Errorf("%s: %s", method, reply.Error)
		case result == nil:
			return nil
		default:
			return json.Unmarshal(reply.Result, result)
		}
	}
}

// eval returns the value of a JavaScript expression as a string, or what went wrong.
func (b *browser) eval(expression string) string {
	b.t.Helper()
	var reply struct {
		Result struct{ Value, Description string }
	}
	if err := b.try("Runtime.evaluate", params{"expression": "(async () => String(await (" + expression + ")))()", "awaitPromise": true}, &reply); err != nil {
		return err.Error() // The page may be going.
	}
	return reply.Result.Value + reply.Result.Description
}

func (b *browser) await(condition string) {
	b.t.Helper()
	for deadline := time.Now().Add(patience); b.eval(`document.readyState == "complete" && !!(`+condition+`)`) != "true"; time.Sleep(10 * time.Millisecond) {
		require.True(b.t, time.Now().Before(deadline), "never true: %s\n%s\n%s", condition, b.complaints, b.eval("document.body.innerText.slice(0, 2000)"))
	}
}

func element(selector string) string { return fmt.Sprintf("document.querySelector(%q)", selector) }

func (b *browser) awaitText(selector, text string) {
	b.t.Helper()
	b.await(fmt.Sprintf("%s?.textContent.includes(%q)", element(selector), text))
}

func (b *browser) text(selector string) string { return b.eval(element(selector) + ".textContent") }

func (b *browser) count(selector string) string {
	return b.eval(fmt.Sprintf("document.querySelectorAll(%q).length", selector))
}

func (b *browser) open(url string) {
	b.t.Helper()
	b.eval("window.left = true")
	b.send("Page.navigate", params{"url": url}, nil)
	b.await("!window.left")
}

type point struct{ X, Y float64 }

// place returns the middle of an element, on the screen.
func (b *browser) place(selector string) point {
	b.t.Helper()
	var box struct{ X, Y, Width, Height float64 }
	place := b.eval("JSON.stringify(" + element(selector) + ".getBoundingClientRect())")
	require.NoError(b.t, json.Unmarshal([]byte(place), &box), place)
	return point{box.X + box.Width/2, box.Y + box.Height/2}
}

// inView is the condition that all of an element is on the screen.
func inView(selector string) string {
	return "(box => box?.top >= 0 && box.bottom <= innerHeight + 1)(" + element(selector) + "?.getBoundingClientRect())"
}

// texts returns the text of each element that selector matches.
func (b *browser) texts(selector string) []string {
	return strings.Split(b.eval(fmt.Sprintf(`[...document.querySelectorAll(%q)].map(e => e.textContent.trim()).join("\0")`, selector)), "\x00")
}

func (b *browser) search(words string) {
	b.t.Helper()
	b.eval("window.left = true")
	b.press("/")
	b.eval("document.activeElement.select()")
	b.write(words)
	b.press("Enter")
	b.await("!window.left")
}

func (b *browser) click(selector string) {
	b.t.Helper()
	b.await(element(selector) + `?.closest("[inert]") === null`)
	b.eval(element(selector) + `.scrollIntoView({block: "nearest"})`)
	b.clickAt(b.place(selector))
}

func (b *browser) clickAt(p point) {
	for _, event := range []string{"mousePressed", "mouseReleased"} {
		b.send("Input.dispatchMouseEvent", params{"type": event, "x": p.X, "y": p.Y, "button": "left", "clickCount": 1}, nil)
	}
}

// tones returns the text and the colour of each badge inside selector.
func (b *browser) tones(selector string) string {
	return b.eval(`[...document.querySelectorAll("` + selector + ` .badge")].map(e => {
	const value = name => getComputedStyle(e).getPropertyValue("--" + name);
	return e.textContent + ":" + ["green", "red", "amber", "dim"].find(name => value(name) === value("tone"));
}).join()`)
}

func (b *browser) resize(width, height int) {
	b.send("Emulation.setDeviceMetricsOverride", params{"width": width, "height": height, "deviceScaleFactor": 1, "mobile": false}, nil)
}

func (b *browser) press(key string) {
	b.t.Helper()
	event := params{"type": "keyDown", "key": key}
	switch key {
	case "Enter":
		event["text"], event["windowsVirtualKeyCode"] = "\r", 13
	case "Escape":
		event["windowsVirtualKeyCode"] = 27
	default:
		event["text"] = key
	}
	b.send("Input.dispatchKeyEvent", event, nil)
}

func (b *browser) write(text string) { b.send("Input.insertText", params{"text": text}, nil) }

func (b *browser) prefer(scheme string) {
	b.send("Emulation.setEmulatedMedia", params{"features": []params{{"name": "prefers-color-scheme", "value": scheme}}}, nil)
}

func (b *browser) screenshot(path string) {
	var shot struct{ Data []byte }
	b.send("Page.captureScreenshot", params{}, &shot)
	require.NoError(b.t, os.WriteFile(path, shot.Data, 0o600))
}

// shoot saves a picture, if the test was asked for some.
func (b *browser) shoot(name string) {
	if *screenshots != "" {
		b.screenshot(filepath.Join(*screenshots, name+".png"))
	}
}
