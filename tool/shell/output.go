package shell

import (
	"cmp"
	"context"
	"fmt"
	"strings"
	"unicode/utf8"

	"github.com/tenon-go/tenon/runs"
)

// secretMargin is how far past a cut is kept, to recognise a secret that the cut divides.
const secretMargin = 8 << 10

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
	b.head = append(b.head, p[:min(b.headLimit+secretMargin-len(b.head), len(p))]...)
	b.tail = append(b.tail, p...)
	if keep := b.tailLimit + secretMargin; len(b.tail) > 2*keep {
		b.tail = append(b.tail[:0], b.tail[len(b.tail)-keep:]...)
	}
	return len(p), nil
}

// text returns what was kept, without the secrets known to ctx, and how many bytes were not kept.
func (b *headTail) text(ctx context.Context) (string, int64) {
	head := string(b.head[:min(len(b.head), b.headLimit)])
	afterHead := b.total - int64(len(head))
	tail := string(b.tail[len(b.tail)-int(min(afterHead, int64(b.tailLimit))):])
	omitted := afterHead - int64(len(tail))
	if omitted == 0 {
		return strings.ToValidUTF8(runs.Redact(ctx, head+tail), "\uFFFD"), 0
	}
	head, tail = runs.Redact(ctx, head), runs.Redact(ctx, tail)
	omitted += int64(len(head) + len(tail))
	// Where a side reads differently with its margin, it holds a part of a secret.
	head = commonPrefix(head, runs.Redact(ctx, string(b.head)))
	tail = commonSuffix(tail, runs.Redact(ctx, string(b.tail)))
	// Drop the halves of characters at the cuts.
	for range utf8.UTFMax - 1 {
		if r, size := utf8.DecodeLastRuneInString(head); r == utf8.RuneError && size == 1 {
			head = head[:len(head)-1]
		}
		if tail != "" && !utf8.RuneStart(tail[0]) {
			tail = tail[1:]
		}
	}
	omitted -= int64(len(head) + len(tail))
	return strings.ToValidUTF8(fmt.Sprintf("%s\n[%d bytes omitted]\n%s", head, omitted, tail), "\uFFFD"), omitted
}

func commonPrefix(a, b string) string {
	n := 0
	for n < min(len(a), len(b)) && a[n] == b[n] {
		n++
	}
	return a[:n]
}

func commonSuffix(a, b string) string {
	n := 0
	for n < min(len(a), len(b)) && a[len(a)-1-n] == b[len(b)-1-n] {
		n++
	}
	return a[len(a)-n:]
}
