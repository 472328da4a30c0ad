package behaviour

import (
	"bytes"
	"context"
	"encoding/json"
	"time"

	"github.com/tenon-go/tenon/internal/clip"
	"github.com/tenon-go/tenon/tool/shell"
	"github.com/tenon-go/tenon/workflow/optimize/behaviour/internal/probe"
)

const (
	// maxRead is what is parsed of one process's output.
	maxRead = 64 << 20
	// startTime is what a harness may take to start and to end.
	startTime = time.Minute
	// captureTime bounds watching the tests. What they have called by then is used.
	captureTime = 30 * time.Second
	captureFile = workDir + "/calls.jsonl"
	// maxRestarts is how many inputs of one batch may end the process.
	maxRestarts = 4
)

// A subject is code that can be run on both sides.
type subject struct {
	name  string
	seeds []probe.Value
	// ignored are attributes that only the patched code has.
	ignored []string
	// start runs a process on the inputs, and returns results for the first few. nth counts the processes.
	start func(ctx context.Context, on side, nth int, request probe.Request) (batch, error)
	// processes is how often the original is started to see whether it varies.
	processes int
}

// A batch is what one process reported. Unless it is complete, it ended on the input of its last result.
type batch struct {
	atStart  map[int]int
	results  []probe.Result
	complete bool
	// cpu is 0 if the process did not say.
	cpu time.Duration
}

// serve runs a harness that speaks the format of package probe.
func (t *tree) serve(ctx context.Context, cmd shell.Command, request probe.Request) (b batch, err error) {
	inputs := make([]probe.Input, len(request.Inputs))
	for i, input := range request.Inputs {
		inputs[i] = withoutHints(input)
	}
	request.Inputs = inputs
	data, err := json.Marshal(request)
	if err != nil {
		return b, err
	}
	stdout := clip.Buffer{Limit: maxRead}
	cmd.Stdin, cmd.Stdout, cmd.MaxOutput = bytes.NewReader(data), &stdout, maxShown
	cmd.Timeout = startTime + time.Duration(request.All+request.Each)*time.Millisecond
	res, err := t.execute(ctx, cmd)
	if err != nil {
		return b, err
	}
	started := false
	for line := range bytes.Lines(stdout.Data) {
		var result probe.Result
		if rest, ok := bytes.CutPrefix(line, []byte(probe.ResultMarker)); ok && json.Unmarshal(rest, &result) == nil && len(b.results) < len(inputs) {
			for i := range result.Parts {
				result.Parts[i].Text = t.relative(result.Parts[i].Text)
			}
			b.results = append(b.results, result)
		} else if rest, ok := bytes.CutPrefix(line, []byte(probe.StartMarker)); ok && json.Unmarshal(rest, &result) == nil {
			started, b.atStart = true, result.Hits
		} else if rest, ok := bytes.CutPrefix(line, []byte(probe.EndMarker)); ok && json.Unmarshal(rest, &result) == nil {
			b.cpu = time.Duration(result.Micros) * time.Microsecond
		}
		b.complete = b.complete || bytes.HasPrefix(line, []byte(probe.EndMarker)) || stdout.Full
	}
	if !started {
		return b, faultf("the harness did not start: %s", clip.Ends(string(stdout.Data)+res.Output, maxShown))
	}
	gaveUp := len(b.results) > 0 && b.results[len(b.results)-1].Status == probe.Exhausted
	if !b.complete && !gaveUp && len(b.results) < len(inputs) {
		b.results = append(b.results, probe.Result{Status: probe.Died})
	}
	return b, nil
}

// withoutHints drops what only the mutator reads.
func withoutHints(values []probe.Value) []probe.Value {
	if len(values) == 0 {
		return nil
	}
	bare := make([]probe.Value, len(values))
	for i, v := range values {
		v.Like, v.Also, v.Bits, v.Nilable, v.Loose, v.Items = nil, nil, 0, false, false, withoutHints(v.Items)
		bare[i] = v
	}
	return bare
}

// captured reads and removes the calls that a harness has recorded.
func (t *tree) captured() (calls []probe.Value, err error) {
	data, _ := t.ReadFile(captureFile) // No file is no calls.
	for line := range bytes.Lines(data) {
		var call probe.Value
		if json.Unmarshal(line, &call) == nil && call.Kind == probe.Call {
			calls = append(calls, call)
		}
	}
	return calls, t.write(captureFile, nil)
}
