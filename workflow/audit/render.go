package audit

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"unicode"

	"github.com/tenon-go/tenon/internal/markdown"
	"github.com/tenon-go/tenon/internal/phrase"
)

const checkedNote = "Code has checked each finding's lines. The rest is a model's judgement, unless a test reproduced it."

// headline is the one line that must not mislead.
func (r Report) headline() string {
	text := fmt.Sprintf("%s: %s in %s", r.Detector, phrase.Count(len(r.Findings), "finding"), phrase.Count(len(r.Files), "file"))
	if r.Since != "" {
		text += " changed since " + r.Since
	}
	if text += "."; len(r.Known) > 0 {
		text += fmt.Sprintf(" The baseline hides %d more.", len(r.Known))
	}
	if len(r.Unverified) > 0 {
		text += fmt.Sprintf(" %s could not be verified.", phrase.Count(len(r.Unverified), "suspicion"))
	}
	if r.Complete() {
		return text
	}
	unread := map[string]bool{}
	for _, gap := range r.Unread {
		unread[gap.File] = true
	}
	return fmt.Sprintf("%s INCOMPLETE: %s not fully read, %s not reviewed.", text, phrase.Count(len(unread), "file"), phrase.Count(len(r.Unreviewed)+len(r.Unverified), "suspicion"))
}

type list struct {
	title string
	items []string
}

// lists has all that a report says besides its findings, gaps first.
func (r Report) lists() []list {
	var unread []string
	for _, gap := range r.Unread {
		unread = append(unread, gap.place()+": "+gap.Reason)
	}
	describe := func(suspicions []Suspicion) (items []string) {
		for _, s := range suspicions {
			items = append(items, fmt.Sprintf("%v, %s: %s", s.Location, s.Title, s.Reason))
		}
		return items
	}
	notes := slices.Clone(r.Notes)
	if r.OutOfScope > 0 {
		notes = append(notes, fmt.Sprintf("Out of scope: %s.", phrase.Count(r.OutOfScope, "file")))
	}
	if r.Stopped != "" {
		notes = append(notes, "The audit stopped early: "+r.Stopped)
	}
	if len(r.Findings) > 0 {
		notes = append(notes, checkedNote)
	}
	return slices.DeleteFunc([]list{
		{"Not read", unread}, {"Not reviewed", describe(r.Unreviewed)}, {"Unverified", describe(r.Unverified)},
		{"Rejected", describe(r.Rejected)}, {"Notes", notes},
	}, func(l list) bool { return len(l.items) == 0 })
}

func (f Finding) facts() string {
	place := f.Location.String()
	if f.Location.Symbol != "" {
		place += " in " + f.Location.Symbol
	}
	return fmt.Sprintf("%s; %s; %s confidence; id %s", place, f.Category, f.Confidence, f.ID)
}

func (f Finding) paragraphs() []string {
	texts := []string{f.Description, "How it could go wrong: " + f.Scenario, "Recommendation: " + f.Recommendation}
	switch r := f.Reproduction; {
	case r == nil:
	case r.Outcome == Reproduced:
		texts = append(texts, fmt.Sprintf("Reproduced: with %s added, %q fails at the flaw.", r.File, r.Command))
	case r.Outcome == NotReproduced:
		texts = append(texts, fmt.Sprintf("Not reproduced: with %s added, %q still passes.", r.File, r.Command))
	default:
		texts = append(texts, "Reproduction was inconclusive: "+r.Reason)
	}
	return texts
}

// Terminal returns the report as plain text, with the verdict last. Control characters are escaped.
func (r Report) Terminal() string {
	var text strings.Builder
	for _, f := range r.Findings {
		fmt.Fprintf(&text, "%s  %s\n  %s\n", strings.ToUpper(string(f.Severity)), phrase.OneLine(f.Title), phrase.OneLine(f.facts()))
		for i, line := range strings.Split(f.Location.Snippet, "\n") {
			fmt.Fprintf(&text, "  %5d | %s\n", f.Location.Start+i, line)
		}
		for _, paragraph := range f.paragraphs() {
			fmt.Fprintf(&text, "  %s\n", phrase.OneLine(paragraph))
		}
		text.WriteString("\n")
	}
	for _, l := range r.lists() {
		text.WriteString(l.title + ":\n")
		for _, item := range l.items {
			fmt.Fprintf(&text, "  - %s\n", phrase.OneLine(item))
		}
		text.WriteString("\n")
	}
	if r.Summary != "" {
		fmt.Fprintf(&text, "Summary: %s\n\n", phrase.OneLine(r.Summary))
	}
	if len(r.Findings) > 0 {
		text.WriteString("Confidence:   high  medium     low\n")
		for _, row := range r.counts() {
			fmt.Fprintf(&text, "%-10s%8d%8d%8d\n", row.Severity, row.High, row.Medium, row.Low)
		}
		text.WriteString("\n")
	}
	return visible(text.String() + phrase.OneLine(r.headline()) + "\n")
}

func visible(text string) string {
	var out strings.Builder
	for _, r := range text {
		if unicode.IsControl(r) && r != '\n' && r != '\t' || unicode.Is(unicode.Bidi_Control, r) {
			fmt.Fprintf(&out, `\u%04x`, r)
		} else {
			out.WriteRune(r)
		}
	}
	return out.String()
}

// mentionOrList matches what markdown.Text leaves, but would notify a user or start a list or a heading.
var mentionOrList = regexp.MustCompile(`@|^[-+=]`)

// plain keeps text from a model or a repository from becoming a link, an image, a tag or a heading.
func plain(text string) string { return mentionOrList.ReplaceAllString(markdown.Text(text), `\$0`) }

// Markdown returns the report as a page, with the verdict first.
func (r Report) Markdown() string {
	blocks := []string{"# Audit report", plain(r.headline())}
	if r.Summary != "" {
		blocks = append(blocks, plain(r.Summary))
	}
	if len(r.Findings) > 0 {
		table := "| Severity | High confidence | Medium | Low |\n|---|---|---|---|"
		for _, row := range r.counts() {
			table += fmt.Sprintf("\n| %s | %d | %d | %d |", row.Severity, row.High, row.Medium, row.Low)
		}
		blocks = append(blocks, table, "## Findings")
	}
	for _, f := range r.Findings {
		blocks = append(blocks, "### "+plain(strings.ToUpper(string(f.Severity))+": "+f.Title), plain(f.facts()), markdown.Fence("", f.Location.Snippet))
		for _, paragraph := range f.paragraphs() {
			blocks = append(blocks, plain(paragraph))
		}
		if f.Reproduction != nil && f.Reproduction.Test != "" {
			blocks = append(blocks, markdown.Fence("", f.Reproduction.Test))
		}
	}
	lists := r.lists()
	if r.Overview != nil {
		lists = append(lists, list{"Overview", slices.DeleteFunc(strings.Split(r.Overview.text(), "\n"), blank)})
	}
	for _, l := range lists {
		items := make([]string, len(l.items))
		for i, item := range l.items {
			items[i] = "- " + plain(item)
		}
		blocks = append(blocks, "## "+l.title, strings.Join(items, "\n"))
	}
	return visible(strings.Join(blocks, "\n\n") + "\n")
}
