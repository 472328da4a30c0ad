package errlist

import (
	"io"
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestSomeCountsTheRest(t *testing.T) {
	assert.EqualError(t, Some([]error{nil, io.EOF, io.ErrShortWrite, nil, io.ErrClosedPipe}, 1), "EOF\nand 2 more")
	assert.NoError(t, Some([]error{nil}, 1))
}

func TestAlikePrintsOneAndWrapsAll(t *testing.T) {
	assert.EqualError(t, Alike{io.EOF}, "EOF")
	assert.EqualError(t, Alike{io.EOF, io.ErrShortWrite}, "EOF (and 1 more)")
	assert.ErrorIs(t, Alike{io.EOF, io.ErrShortWrite}, io.ErrShortWrite)
}
