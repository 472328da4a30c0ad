package viewer

import (
	"bytes"
	"encoding/json"
	"fmt"
	"strings"

	"github.com/tenon-go/tenon/internal/clip"
)

const maxBlockBytes = 128 << 10

// block is a titled piece of a run's text.
type block struct {
	Title, Class string
	// One of Text and Diff is set.
	Text string
	Diff *diff
	// Cut says that the rest was too long to show.
	Cut    bool
	Folded bool
}

func textBlock(title, text string) block {
	b := block{Title: title, Text: clip.Start(text, maxBlockBytes), Cut: len(text) > maxBlockBytes}
	if isDiff(b.Text) {
		b.Diff = parseDiff(b.Text)
		b.Text, b.Cut = "", b.Cut || b.Diff.cut
	}
	return b
}

// jsonBlock shows data as it is if it is not JSON.
func jsonBlock(title string, data []byte) block {
	if text, ok := decode[string](data); ok {
		return textBlock(title, text)
	}
	text := outline(data, maxBlockBytes)
	return block{Title: title, Text: clip.Start(text, maxBlockBytes), Cut: len(text) > maxBlockBytes}
}

func (b block) as(class string) block {
	b.Class = class
	return b
}

func (b block) folded() block {
	b.Folded = true
	return b
}

func gistOf(data []byte) string { return oneLine(outline(data, 4*maxLineBytes)) }

// searchable returns JSON with the escapes undone that a word may hold.
func searchable(data []byte) string {
	text := string(data)
	for _, escape := range [...][2]string{{`\u003c`, "<"}, {`\u003e`, ">"}, {`\u0026`, "&"}, {`\"`, `"`}, {`\\`, `\`}} {
		text = strings.ReplaceAll(text, escape[0], escape[1])
	}
	return text
}

// outline lays JSON out for reading, in its own order: a field on each line, and strings with their real
// line ends, since most are code or prompts. It stops soon after limit bytes.
func outline(data []byte, limit int) string {
	o := outliner{decoder: json.NewDecoder(bytes.NewReader(data)), limit: limit}
	o.decoder.UseNumber()
	if err := o.value("", ""); err != nil || o.text.Len() <= limit && o.decoder.More() {
		return string(data)
	}
	return strings.TrimPrefix(o.text.String(), "\n")
}

type outliner struct {
	decoder *json.Decoder
	text    strings.Builder
	limit   int
}

// value writes the next value: after gap if it fits on the line, else on lines that start with indent.
func (o *outliner) value(gap, indent string) error {
	token, err := o.decoder.Token()
	if err != nil {
		return err
	}
	switch token := token.(type) {
	case json.Delim:
		return o.members(token == '{', gap, indent)
	case string:
		switch {
		case token == "":
			o.text.WriteString(gap + `""`)
		case !strings.Contains(token, "\n"):
			o.text.WriteString(gap + token)
		default:
			for line := range strings.Lines(token) {
				if o.text.Len() <= o.limit {
					o.text.WriteString("\n" + indent + strings.TrimSuffix(strings.TrimSuffix(line, "\n"), "\r"))
				}
			}
		}
	case nil:
		o.text.WriteString(gap + "null")
	default:
		fmt.Fprint(&o.text, gap, token)
	}
	return nil
}

func (o *outliner) members(object bool, gap, indent string) error {
	switch {
	case o.decoder.More():
	case object:
		o.text.WriteString(gap + "{}")
	default:
		o.text.WriteString(gap + "[]")
	}
	for o.decoder.More() && o.text.Len() <= o.limit {
		label := "-"
		if object {
			key, err := o.decoder.Token()
			if err != nil {
				return err
			}
			label = fmt.Sprint(key, ":")
		}
		if strings.HasSuffix(o.text.String(), "\n"+strings.TrimSuffix(indent, "  ")+"-") {
			o.text.WriteString(" " + label)
		} else {
			o.text.WriteString("\n" + indent + label)
		}
		if err := o.value(" ", indent+"  "); err != nil {
			return err
		}
	}
	if o.text.Len() > o.limit {
		return nil
	}
	_, err := o.decoder.Token()
	return err
}
