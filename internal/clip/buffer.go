package clip

import (
	"cmp"
	"fmt"
)

// A Buffer keeps a program's output, and refuses a write that would take it past Limit bytes.
type Buffer struct {
	Limit int
	// Refusal, if set, is the error of such a write.
	Refusal error
	Data    []byte
	// Full says that the last write was refused.
	Full bool
}

func (b *Buffer) Write(p []byte) (int, error) {
	if b.Full = len(b.Data)+len(p) > b.Limit; b.Full {
		return 0, cmp.Or(b.Refusal, fmt.Errorf("the output is larger than %d MiB", b.Limit>>20))
	}
	b.Data = append(b.Data, p...)
	return len(p), nil
}
