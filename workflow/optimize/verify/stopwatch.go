package verify

import (
	"io"
	"sync"
	"time"
)

// A stopwatch times a shell script from outside its sandbox, as its standard input and output. The shell
// prints a line once it runs, waits for one in return, and prints another when the script has ended. So the
// time is never shorter than the script's own, however late this process is woken.
type stopwatch struct {
	ready   chan struct{}
	release func()

	mu             sync.Mutex
	started, ended time.Time
}

func newStopwatch() *stopwatch {
	ready := make(chan struct{})
	return &stopwatch{ready: ready, release: sync.OnceFunc(func() { close(ready) })}
}

func (*stopwatch) around(script string) string {
	return "echo; read -r _\n(\n" + script + "\n) </dev/null\nstatus=$?; echo; exit $status"
}

// Read gives the line that starts the script.
func (w *stopwatch) Read(p []byte) (int, error) {
	<-w.ready
	return copy(p, "\n"), io.EOF
}

func (w *stopwatch) Write(p []byte) (int, error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.ended = time.Now(); w.started.IsZero() {
		w.started = w.ended
		w.release()
	}
	return len(p), nil
}

func (w *stopwatch) elapsed() time.Duration {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.ended.Sub(w.started)
}
