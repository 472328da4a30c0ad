package shell

import (
	"cmp"
	"fmt"
	"strings"
	"unicode/utf8"
)

// headTail keeps the first and the last bytes written to it.
type headTail struct {
	headLimit, tailLimit int
	head, tail           []byte
	total                int64
}

func newHeadTail(limit int) *headTail {
	limit = cmp.Or(limit, DefaultMaxOutput)
	return &headTail{headLimit: limit / 2, tailLimit: limit - limit/2}
}

func (b *headTail) Write(p []byte) (int, error) {
	b.total += int64(len(p))
	room := min(b.headLimit-len(b.head), len(p))
	b.head = append(b.head, p[:room]...)
	b.tail = append(b.tail, p[room:]...)
	if extra := len(b.tail) - b.tailLimit; extra > b.tailLimit {
		b.tail = append(b.tail[:0], b.tail[extra:]...)
	}
	return len(p), nil
}

// text returns what was kept and how many bytes were not.
func (b *headTail) text() (string, int64) {
	head, tail := string(b.head), string(b.tail[max(0, len(b.tail)-b.tailLimit):])
	if b.total == int64(len(head)+len(tail)) {
		return strings.ToValidUTF8(head+tail, "\uFFFD"), 0
	}
	// Drop the halves of characters at the cuts.
	for range utf8.UTFMax - 1 {
		if r, size := utf8.DecodeLastRuneInString(head); r == utf8.RuneError && size == 1 {
			head = head[:len(head)-1]
		}
		if tail != "" && !utf8.RuneStart(tail[0]) {
			tail = tail[1:]
		}
	}
	omitted := b.total - int64(len(head)+len(tail))
	return strings.ToValidUTF8(fmt.Sprintf("%s\n[%d bytes omitted]\n%s", head, omitted, tail), "\uFFFD"), omitted
}
