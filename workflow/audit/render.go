package audit

import (
	"fmt"
	"slices"
	"strings"
	"unicode"

	"github.com/tenon-go/tenon/internal/phrase"
)

const checkedNote = "Code has checked each finding's lines. The rest is a model's judgement, unless a test reproduced it."

// headline is the one line that must not mislead.
func (r Report) headline() string {
	if r.Estimate != nil {
		return fmt.Sprintf("%s: a dry run, so nothing was audited. %s in scope. %v", r.Detector, phrase.Count(len(r.Files), "file"), r.Estimate)
	}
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
	// gap marks a list that makes the report incomplete.
	gap bool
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
		{"Not read", unread, true}, {"Not reviewed", describe(r.Unreviewed), true}, {"Unverified", describe(r.Unverified), true},
		{"Rejected", describe(r.Rejected), false}, {"Notes", notes, false},
	}, func(l list) bool { return len(l.items) == 0 })
}

func (f Finding) facts() string {
	place := f.Location.String()
	if f.Location.Symbol != "" {
		place += " in " + f.Location.Symbol
	}
	return fmt.Sprintf("%s; %s; %s confidence; id %s", place, f.Category, f.Confidence, f.ID)
}

func (f Finding) paragraphs() (texts []string) {
	for _, p := range f.passages() {
		if p.label != "" {
			p.text = p.label + ": " + p.text
		}
		texts = append(texts, p.text)
	}
	if f.Reproduction != nil {
		texts = append(texts, f.Reproduction.sentence())
	}
	return texts
}

type passage struct{ label, text string }

// passages are the model's texts. A finding that is known only by its id has none.
func (f Finding) passages() []passage {
	all := []passage{{"", f.Description}, {"How it could go wrong", f.Scenario}, {"Recommendation", f.Recommendation}}
	return slices.DeleteFunc(all, func(p passage) bool { return blank(p.text) })
}

func (r *Reproduction) sentence() string {
	switch r.Outcome {
	case Reproduced:
		return fmt.Sprintf("Reproduced: with %s added, %q fails at the flaw.", r.File, r.Command)
	case NotReproduced:
		return fmt.Sprintf("Not reproduced: with %s added, %q still passes.", r.File, r.Command)
	default:
		return "Reproduction was inconclusive: " + r.Reason
	}
}

// Terminal returns the report as plain text, with the verdict last. Control characters are escaped.
func (r Report) Terminal() string {
	var text strings.Builder
	if r.Estimate != nil {
		text.WriteString("In scope:\n")
		for _, file := range r.Files {
			fmt.Fprintf(&text, "  %s\n", phrase.OneLine(file))
		}
		text.WriteString("\n")
	}
	for _, f := range r.Findings {
		fmt.Fprintf(&text, "%s  %s\n  %s\n", strings.ToUpper(string(f.Severity)), phrase.OneLine(f.Title), phrase.OneLine(f.facts()))
		for i, line := range strings.Split(f.Location.Snippet, "\n") {
			fmt.Fprintf(&text, "  %5d | %s\n", f.Location.Start+i, line)
		}
		for _, paragraph := range f.paragraphs() {
			fmt.Fprintf(&text, "  %s\n", indented(paragraph))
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

// indented keeps the lines of a list or of code. The later ones are set in, so that none can pass for the report's own.
func indented(text string) string {
	return strings.ReplaceAll(strings.TrimSpace(strings.ReplaceAll(text, "\r\n", "\n")), "\n", "\n    ")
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
