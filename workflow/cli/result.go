package cli

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"

	"github.com/tenon-go/tenon/runs"
)

type (
	markdowner     interface{ Markdown() string }
	terminalFormer interface{ Terminal() string }
	exporter       interface {
		ExportFormats() []string
		Export(w io.Writer, ext string) error
	}
)

// result is a flow's output in the forms that are printed.
type result struct {
	text string
	// markdown is how many bytes at the start of text are Markdown.
	markdown    int
	json        any
	keysAreData bool
	// outcome is empty for a command that is no run and declares none.
	outcome runs.Outcome
}

func (f *Flow[In, Out]) present(out Out, run RunInfo) *result {
	r := &result{json: out, keysAreData: f.JSON == nil && isMap(out)}
	if f.JSON != nil {
		r.json = f.JSON(out, run)
	} else if v := reflect.ValueOf(out); v.Kind() == reflect.Slice && v.IsNil() {
		r.json = reflect.MakeSlice(v.Type(), 0, 0).Interface()
	}
	if f.Text != nil {
		r.text = f.Text(out, run)
	} else {
		r.text = terminalForm(out)
	}
	if outcome, declared := f.outcomeOf(out); declared || !f.NoRun {
		r.outcome = outcome
	}
	return r
}

// withMethods returns out as a pointer that is not nil, which has the methods of either receiver.
func withMethods(out any) any {
	v := reflect.ValueOf(out)
	switch {
	case !v.IsValid() || v.Kind() == reflect.Pointer && !v.IsNil():
		return out
	case v.Kind() == reflect.Pointer:
		return reflect.New(v.Type().Elem()).Interface()
	}
	pointer := reflect.New(v.Type())
	pointer.Elem().Set(v)
	return pointer.Interface()
}

func terminalForm(out any) string {
	switch form := withMethods(out).(type) {
	case terminalFormer:
		return form.Terminal()
	case markdowner:
		return form.Markdown()
	case fmt.Stringer:
		return form.String()
	case *string:
		return *form
	case *struct{}:
		return ""
	}
	data, err := encodeJSON(out)
	if err != nil {
		return fmt.Sprintf("%+v", out)
	}
	return string(data)
}

func extension(path string) string { return strings.ToLower(filepath.Ext(path)) }

func checkExports[Out any](s *session) error {
	if len(s.flags.exports) == 0 {
		return nil
	}
	formats, zero := []string{".json", ".txt"}, withMethods(*new(Out))
	if _, ok := zero.(markdowner); ok {
		formats = append(formats, ".md")
	}
	if own, ok := zero.(exporter); ok {
		formats = append(formats, own.ExportFormats()...)
	}
	slices.Sort(formats)
	for _, name := range s.flags.exports {
		if !slices.Contains(formats, extension(name)) {
			return Usagef("--export %s: the name must end in one of %s", name, strings.Join(slices.Compact(formats), " "))
		}
		if err := checkWritable(s.env.Path(name)); err != nil {
			return Usagef("--export: %w", err)
		}
	}
	return nil
}

// checkWritable leaves the file as it was, or absent.
func checkWritable(path string) error {
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
	if err == nil {
		return errors.Join(file.Close(), os.Remove(path))
	}
	if !errors.Is(err, fs.ErrExist) {
		return err
	}
	if info, err := os.Stat(path); err == nil && !info.Mode().IsRegular() {
		return fmt.Errorf("%s is not a regular file", path)
	}
	if file, err = os.OpenFile(path, os.O_WRONLY, 0); err != nil {
		return err
	}
	return file.Close()
}

func (s *session) export(out any) (err error) {
	damage := s.checkPatch(withMethods(out))
	if s.env.JSON {
		err = damage
	}
	for _, name := range s.flags.exports {
		data, formErr := s.result.exportForm(withMethods(out), extension(name))
		if damage != nil && slices.Contains([]string{".patch", ".diff", ".json"}, extension(name)) {
			formErr = damage
		}
		if formErr == nil {
			formErr = os.WriteFile(s.env.Path(name), data, 0o666)
		}
		if formErr != nil {
			err = errors.Join(err, fmt.Errorf("--export %s: %w", name, formErr))
		}
	}
	return err
}

// checkPatch fails if redaction has changed a line of the result's patch, which would then not apply, or
// would write the marker into a file.
func (s *session) checkPatch(out any) error {
	own, ok := out.(exporter)
	if !ok || s.env.Workspace == nil || !slices.Contains(own.ExportFormats(), ".patch") {
		return nil
	}
	var patch bytes.Buffer
	if own.Export(&patch, ".patch") != nil || !bytes.Contains(patch.Bytes(), []byte(runs.Redacted)) {
		return nil // The export itself reports a failure.
	}
	return s.env.Workspace.CheckRedaction(patch.String())
}

func (r *result) exportForm(out any, ext string) ([]byte, error) {
	if own, ok := out.(exporter); ok && slices.Contains(own.ExportFormats(), ext) {
		var data bytes.Buffer
		err := own.Export(&data, ext)
		return data.Bytes(), err
	}
	if page, ok := out.(markdowner); ok && ext == ".md" {
		return []byte(page.Markdown()), nil
	}
	if ext == ".json" {
		return r.document()
	}
	return []byte(asLines(r.text)), nil
}
