// Package threadfile names the runs and files of a stored thread, for agent/thread, which writes them, and for the
// packages below it that read them.
package threadfile

import (
	"bytes"
	"fmt"
	"strconv"
	"strings"
)

// The names of a thread's run and of its replies' runs, and the file that says where it stands.
const (
	RunName     = "thread"
	TurnRunName = "thread-turn"
	Head        = "results/thread.json"
)

const segmentPrefix = "results/turns-"

// Segment names one file of the log of turns. They count from 1.
func Segment(number int) string { return fmt.Sprintf("%s%d.jsonl", segmentPrefix, number) }

// IsSegment reports whether [Segment] gives such a name.
func IsSegment(name string) bool {
	number, err := strconv.Atoi(strings.TrimSuffix(strings.TrimPrefix(name, segmentPrefix), ".jsonl"))
	return err == nil && name == Segment(number)
}

// TurnRunID is the id of the run that makes a reply. With the thread's random key, no two replies share one.
func TurnRunID(thread, key string, turn int) string {
	return fmt.Sprintf("%s.%s-%d", thread, key, turn)
}

// AsWritten undoes what an editor or a copy may have done to a file. JSON holds no line ends of its own.
func AsWritten(data []byte) []byte {
	if data = bytes.TrimPrefix(data, []byte("\uFEFF")); bytes.IndexByte(data, '\r') >= 0 {
		return bytes.ReplaceAll(data, []byte("\r\n"), []byte("\n"))
	}
	return data
}

// Advice ends the error about a damaged thread.
func Advice(thread string) string {
	return fmt.Sprintf("`runs repair %s` or Thread.Repair keeps all that is good", thread)
}
