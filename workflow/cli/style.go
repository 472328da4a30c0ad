package cli

import (
	"regexp"
	"strings"
)

// A Style formats results for a terminal. Package pretty has one.
//
// The text that it gets has its control characters escaped. In what it returns, only the sequences that
// set a colour or a text attribute reach the terminal, and any others are escaped.
type Style interface {
	// Markdown renders text for a terminal of that width.
	Markdown(text string, columns int) (string, error)
	// Plain colours text that is not Markdown, and may hold a diff.
	Plain(text string) string
}

// styler applies a Style. Its zero value only escapes.
type styler struct {
	style   Style
	columns func() int
}

func newStyler(style Style, proc Process) styler {
	if noColor, _ := proc.LookupEnv("NO_COLOR"); noColor != "" || proc.StdoutColumns == nil {
		return styler{}
	}
	return styler{style, proc.StdoutColumns}
}

// format returns text as whole lines that are safe to print. Its first markdown bytes are Markdown.
func (s styler) format(text string, markdown int) (_ string, err error) {
	if s.style == nil {
		return asLines(text), nil
	}
	var rendered string
	if markdown > 0 {
		if rendered, err = s.style.Markdown(asLines(text[:markdown]), s.columns()); err != nil {
			return "", err
		}
	}
	return escapeAllButColours(rendered + s.style.Plain(asLines(text[markdown:]))), nil
}

var colourSequence = regexp.MustCompile("\x1b\\[[0-9;]*m")

func escapeAllButColours(text string) string {
	var safe strings.Builder
	end := 0
	for _, at := range colourSequence.FindAllStringIndex(text, -1) {
		safe.WriteString(escape(text[end:at[0]]) + text[at[0]:at[1]])
		end = at[1]
	}
	return safe.String() + escape(text[end:])
}

// markdownLength returns how much of text, the terminal form of out, is Markdown.
func markdownLength(out any, text string) int {
	page, ok := withMethods(out).(markdowner)
	if !ok {
		return 0
	}
	if strings.HasPrefix(text, "# ") { // A shorter form of the page.
		return len(text)
	}
	if whole := page.Markdown(); strings.HasPrefix(text, whole) {
		return len(whole)
	}
	return 0
}

// printsMarkdown reports whether the terminal form of every Out is Markdown.
func printsMarkdown[Out any]() bool {
	zero := withMethods(*new(Out))
	_, isPage := zero.(markdowner)
	_, hasOwn := zero.(terminalFormer)
	return isPage && !hasOwn
}
