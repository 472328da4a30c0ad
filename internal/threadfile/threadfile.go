// Package threadfile names the runs and files of a stored thread, for agent/thread, which writes them, and for the
// packages below it that read them.
package threadfile

import (
	"bytes"
	"fmt"
	"regexp"
	"strconv"
	"strings"
)

// The names of a thread's run and of its replies' runs, and the file that says where it stands.
const (
	RunName     = "thread"
	TurnRunName = "thread-turn"
	Head        = "results/thread.json"
)

// Partial is the file of a reply's run that has its text so far.
const Partial = "temp/partial.json"

// EmptySlot is what a [Slot] holds once its message has a turn.
const EmptySlot = "{}"

// Slot names a file that has a waiting message.
func Slot(number int) string { return fmt.Sprintf("temp/message-%d.json", number) }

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

var turnRunID = regexp.MustCompile(`^(.+)\.[a-z2-7]{8}-[1-9][0-9]*$`)

// ThreadOf returns the thread that [TurnRunID] was given, or "" for an id of another shape.
func ThreadOf(runID string) string {
	if match := turnRunID.FindStringSubmatch(runID); match != nil {
		return match[1]
	}
	return ""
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
