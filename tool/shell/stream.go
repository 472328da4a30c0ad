package shell

import (
	"context"
	"errors"
	"io"
	"os"
	"time"
)

// drainLimit is how long a finished command's remaining output may take to reach the caller.
const drainLimit = 10 * time.Second

// stream is a pipe that is copied to the caller's writer.
type stream struct {
	readEnd, writeEnd *os.File
	copied            chan error
}

func newStream(to io.Writer, stop context.CancelCauseFunc) (*stream, error) {
	readEnd, writeEnd, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	s := &stream{readEnd, writeEnd, make(chan error, 1)}
	go func() {
		_, err := io.Copy(to, readEnd)
		if err != nil {
			stop(err)
		}
		s.copied <- err
	}()
	return s, nil
}

// finish waits for the copy, once the command has ended.
func (s *stream) finish() error {
	_ = s.writeEnd.Close()
	defer func() { _ = s.readEnd.Close() }()
	select {
	case err := <-s.copied:
		return err
	case <-time.After(drainLimit):
		_ = s.readEnd.Close()
		<-s.copied
		return errors.New("the output was still open " + drainLimit.String() + " after the command ended")
	}
}
