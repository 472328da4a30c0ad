package validate

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"path"

	"github.com/tenon-go/tenon/agent"
	"github.com/tenon-go/tenon/tool"
)

const maxFileBytes = 16 << 20

// File ignores the value. It wants a regular file of at most 16 MiB at the slash-separated path name in files,
// whose content passes [Syntax] and then each of the content validators. The file is read anew on each call.
func File[T any](files fs.FS, name string, content ...agent.Validator[string]) agent.Validator[T] {
	return FileIn[T](func(context.Context) fs.FS { return files }, name, content...)
}

// FileIn is [File] for files that depend on the context, such as those of the current run:
//
//	validate.FileIn[string](runs.FS, "results/report.md", validate.Headings("Findings"))
func FileIn[T any](files func(context.Context) fs.FS, name string, content ...agent.Validator[string]) agent.Validator[T] {
	name = path.Clean(name)
	syntax, rest := Syntax(name), All(content...)
	return func(ctx context.Context, _ T) error {
		text, err := readFile(files(ctx), name)
		if err == nil {
			err = syntax(ctx, text)
		}
		if err == nil {
			err = rest(ctx, text)
		}
		return labelled(fmt.Sprintf("file %q", name), err)
	}
}

func readFile(files fs.FS, name string) (string, error) {
	if files == nil {
		return "", tool.Fatal(errors.New("there is no file system to look in"))
	}
	info, err := fs.Stat(files, name) // before Open, which would wait on a named pipe
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return "", fmt.Errorf("%w; write it at exactly this path", fs.ErrNotExist)
	case err != nil:
		return "", withoutPath(err)
	case !info.Mode().IsRegular():
		return "", errors.New("it is a directory or a special file; write a regular file at this path")
	}
	file, err := files.Open(name)
	if err != nil {
		return "", withoutPath(err)
	}
	defer file.Close()
	data, err := io.ReadAll(io.LimitReader(file, maxFileBytes+1))
	if err != nil {
		return "", withoutPath(err)
	}
	if len(data) > maxFileBytes {
		return "", fmt.Errorf("it is too large to check; keep it within %d MiB", maxFileBytes>>20)
	}
	return string(data), nil
}

// withoutPath keeps a path of this machine out of a message, which must be the same when a run resumes elsewhere.
func withoutPath(err error) error {
	if cause, ok := errors.AsType[*fs.PathError](err); ok {
		err = cause.Err
	}
	return fmt.Errorf("it cannot be read: %w", err)
}
