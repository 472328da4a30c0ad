package viewer

import (
	"bytes"
	"cmp"
	"crypto/sha256"
	"encoding/base64"
	"encoding/hex"
	"errors"
	"fmt"
	"html/template"
	"net/http"
	"slices"

	"github.com/tenon-go/tenon/internal/media"
	"github.com/tenon-go/tenon/runs"
)

// attachment is a file in a message or in a tool's result.
type attachment struct {
	Name      string
	MediaType string `json:"media_type"`
	Data      []byte
}

// rasterType goes by the bytes, not by what the journal claims. It is empty for anything but a picture
// that can hold no script.
func (a *attachment) rasterType() string {
	if found := http.DetectContentType(a.Data); slices.Contains([]string{media.PNG, media.JPEG, media.GIF, media.WebP}, found) {
		return found
	}
	return ""
}

func (a *attachment) digest() string {
	sum := sha256.Sum256(a.Data)
	return hex.EncodeToString(sum[:16])
}

// block shows the file if it is a picture. source names the run, and the call or turn that has it.
func (a *attachment) block(title string, source address) block {
	b := block{Title: title + " · " + cmp.Or(a.Name, "file")}
	switch mediaType := a.rasterType(); {
	case mediaType == "":
		b.Text = fmt.Sprintf("%s bytes of %s. Only pictures are shown.", formatCount(len(a.Data)), oneLine(a.MediaType))
	case source.Static:
		b.Image = template.URL("data:" + mediaType + ";base64," + base64.StdEncoding.EncodeToString(a.Data))
	default:
		b.Image = template.URL(address{Run: source.Run, Call: source.Call, Turn: source.Turn, Image: a.digest()}.String())
	}
	return b
}

// attachmentsIn finds the files at any depth of a JSON document.
func attachmentsIn(data []byte) []*attachment {
	if !bytes.Contains(data, []byte(`"media_type"`)) {
		return nil
	}
	var found []*attachment
	walkJSON(data, func(_ string, value any) {
		object, _ := value.(map[string]any)
		name, _ := object["name"].(string)
		mediaType, _ := object["media_type"].(string)
		encoded, _ := object["data"].(string)
		if content, err := base64.StdEncoding.DecodeString(encoded); err == nil && mediaType != "" && len(content) > 0 {
			found = append(found, &attachment{name, mediaType, content})
		}
	})
	return found
}

func attachmentBlocks(title string, data []byte, source address) []block {
	var blocks []block
	for _, a := range attachmentsIn(data) {
		blocks = append(blocks, a.block(title, source))
	}
	return blocks
}

func serveImage(w http.ResponseWriter, r *http.Request, t *trace, at address) error {
	documents := [][]byte{t.Input}
	if c := t.numbered(at.Call); c != nil {
		documents = [][]byte{c.begin.Input, c.output()}
	} else if at.Turn > 0 && t.thread != nil {
		turns, err := t.readTurns(r.Context(), at.Turn, at.Turn)
		queued, queueErr := t.readQueued(r.Context(), at.Turn)
		if err := errors.Join(err, queueErr); err != nil {
			return err
		}
		documents = [][]byte{queued}
		for _, turn := range turns {
			documents = append(documents, turn.Messages)
		}
	}
	for _, document := range documents {
		for _, a := range attachmentsIn(document) {
			if mediaType := a.rasterType(); mediaType != "" && a.digest() == at.Image {
				write(w, mediaType, a.Data)
				return nil
			}
		}
	}
	return fmt.Errorf("picture %.40q: %w", at.Image, runs.ErrNotFound)
}
