package cli

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/tenon-go/tenon/agent"
	"github.com/tenon-go/tenon/internal/markdown"
	"github.com/tenon-go/tenon/internal/media"
	"github.com/tenon-go/tenon/internal/secret"
	"github.com/tenon-go/tenon/provider"
)

const maxAttachedTextBytes = 256 << 10

// Attachments are files that the user named for a model. Keep them in a flow's input, so that a resume
// has them whatever has become of the originals.
type Attachments struct {
	// Text belongs in the prompt. It has the text files, and names the others.
	Text  string          `json:"text,omitempty"`
	Files []provider.File `json:"files,omitempty"`
}

// ReadAttachments reads the values of a flag such as --attach. A file's content says whether it is a picture,
// a PDF or text, of which there may be 256 KiB in all. A file that by its name holds credentials is refused.
func (e *Env) ReadAttachments(names []string) (all Attachments, err error) {
	for _, name := range names {
		data, err := readAttachment(e.Path(name))
		if err == nil {
			err = all.Add(filepath.Base(name), data)
		}
		if err != nil {
			return Attachments{}, fmt.Errorf("%s cannot be attached: %w", name, err)
		}
	}
	return all, agent.CheckFiles(provider.Info{Images: true, PDFs: true}, all.Files...)
}

// CheckAttachments returns a usage error if there is no model, or the Provider does not take the files.
func (e *Env) CheckAttachments(all Attachments) error {
	switch {
	case all.Text == "" || e.Agent != nil:
		return nil
	case e.Provider == nil:
		return Usagef("an attachment needs a model, and none is set up")
	}
	return asUsage(agent.CheckFiles(e.Provider.Info(), all.Files...))
}

// Add attaches data that is not in a file, as [Env.ReadAttachments] would.
func (a *Attachments) Add(name string, data []byte) error {
	if mediaType := media.TypeOf(data); mediaType != "" {
		f := media.File{Name: name, MediaType: mediaType, Data: data}
		a.Text, a.Files = a.Text+"The user attached "+f.String()+".\n\n", append(a.Files, provider.File(f))
		return f.Check()
	}
	text, err := io.ReadAll(decoded(bytes.NewReader(data)))
	switch invalid := bytes.Count(text, []byte(string(utf8.RuneError))); {
	case err != nil:
		return err
	case bytes.IndexByte(text, 0) >= 0 || invalid > len(text)/50:
		return fmt.Errorf("%w, or text in UTF-8 or UTF-16", media.ErrOther)
	case len(bytes.TrimSpace(text)) == 0:
		return errors.New("it is empty")
	case len(a.Text)+len(text) > maxAttachedTextBytes:
		return fmt.Errorf("attached text may have %d KiB in all", maxAttachedTextBytes>>10)
	}
	content := strings.TrimRight(strings.ReplaceAll(string(text), "\r\n", "\n"), "\n")
	a.Text += "The user attached " + name + ":\n" + markdown.Fence("", content) + "\n\n"
	return nil
}

func readAttachment(path string) ([]byte, error) {
	path, err := filepath.Abs(path)
	if err != nil {
		return nil, err
	}
	info, err := os.Stat(path)
	if err != nil {
		return nil, err
	}
	if !info.Mode().IsRegular() { // Opening a pipe would block.
		return nil, errors.New("it is not a regular file")
	}
	target, err := filepath.EvalSymlinks(path)
	switch {
	case err != nil:
		return nil, err
	case isSecretFile(path) || isSecretFile(target):
		return nil, errors.New("a file of that name, or in that folder, usually holds credentials")
	case info.Size() > media.MaxPDFBytes:
		return nil, fmt.Errorf("it has %d bytes, and a PDF may have %d, a picture %d and text %d",
			info.Size(), media.MaxPDFBytes, media.MaxPictureBytes, maxAttachedTextBytes)
	}
	file, err := os.Open(target)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	return io.ReadAll(io.LimitReader(file, media.MaxPDFBytes+1))
}

func isSecretFile(path string) bool {
	parts := strings.Split(strings.ToLower(filepath.ToSlash(path)), "/")
	folders, base := parts[:len(parts)-1], parts[len(parts)-1]
	return secret.IsFile(base, false) || secret.IsFile(strings.Join(parts, "/"), false) ||
		slices.ContainsFunc(folders, func(folder string) bool { return secret.IsFile(folder, true) })
}
