package audit

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/tenon-go/tenon/internal/markdown"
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
	if r.Change != nil && r.Since == "" {
		text += fmt.Sprintf(" changed by %.12s..%.12s", r.Change.MergeBase, r.Change.Head)
	}
	if text += "."; r.Change != nil && len(r.Change.NotSent) > 0 {
		text += fmt.Sprintf(" %s only listed.", phrase.Count(len(r.Change.NotSent), "more file"))
	}
	if len(r.Preexisting) > 0 {
		text += fmt.Sprintf(" %s from before the change.", phrase.Count(len(r.Preexisting), "other finding"))
	}
	if len(r.Known) > 0 {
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
	var gaps []string
	if len(unread) > 0 {
		gaps = append(gaps, phrase.Count(len(unread), "file")+" not fully read")
	}
	if open := len(r.Unreviewed) + len(r.Unverified); open > 0 {
		gaps = append(gaps, phrase.Count(open, "suspicion")+" not reviewed")
	}
	return fmt.Sprintf("%s INCOMPLETE: %s.", text, cmp.Or(strings.Join(gaps, ", "), "the audit stopped before its end"))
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
	var older, omitted []string
	for _, f := range r.Preexisting {
		older = append(older, fmt.Sprintf("%v, %s (%s): %s", f.Location, f.Title, f.Severity, f.Description))
	}
	if r.Change != nil {
		for _, o := range r.Change.NotSent {
			omitted = append(omitted, o.File+": "+o.Reason)
		}
		if r.Change.ReadEarlier > 0 {
			notes = append(notes, fmt.Sprintf("Unchanged since an earlier review, and not read again: %s.", phrase.Count(r.Change.ReadEarlier, "place")))
		}
	}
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
		{"There before the change", older, false}, {"Changed, but not sent to the model", omitted, false},
		{"Rejected", describe(r.Rejected), false}, {"Notes", notes, false},
	}, func(l list) bool { return len(l.items) == 0 })
}

func (f Finding) facts() string {
	place := f.Location.String()
	if f.Location.Symbol != "" {
		place += " in " + f.Location.Symbol
	}
	if cause := f.Cause; cause != nil && (!overlap(cause.span(), f.Location.span()) || cause.RemovedAt != f.Location.RemovedAt) {
		place += "; caused by " + cause.String()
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

func (f Finding) fixSentence() string {
	switch {
	case f.FixRefused != "":
		return "The model's fix is not offered: " + f.FixRefused
	case f.Fix == nil:
		return ""
	}
	checked := "no check was run with it"
	if f.Fix.Check != "" {
		checked = fmt.Sprintf("with it, %q passes", f.Fix.Check)
	}
	return fmt.Sprintf("A fix for %v; %s:", Location{File: f.Fix.File, Start: f.Fix.Start, End: f.Fix.End}, checked)
}

// diff returns the lines that go and those that come, with their signs. It is empty for no fix.
func (fix *Fix) diff() (text string) {
	if fix == nil {
		return ""
	}
	sign, added := "-", fix.Text
	if rest, inserts := strings.CutPrefix(fix.Text, fix.Old); inserts {
		sign, added = " ", rest
	}
	for line := range strings.Lines(fix.Old) {
		text += sign + line
	}
	for line := range strings.Lines(added) {
		text += "+" + line
	}
	return text
}

func (r *Reproduction) sentence() string {
	switch r.Outcome {
	case Reproduced:
		text := fmt.Sprintf("Reproduced: with %s added, %q fails at the flaw.", r.File, r.Command)
		if r.AtBase != "" {
			text += " Before the change, the test " + r.AtBase + "."
		}
		return text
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
		if sentence := f.fixSentence(); sentence != "" {
			fmt.Fprintf(&text, "  %s\n", phrase.OneLine(sentence))
		}
		for line := range strings.Lines(f.Fix.diff()) {
			text.WriteString("        | " + line)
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
	return markdown.Visible(text.String() + phrase.OneLine(r.headline()) + "\n")
}

// indented keeps the lines of a list or of code. The later ones are set in, so that none can pass for the report's own.
func indented(text string) string {
	return strings.ReplaceAll(strings.TrimSpace(strings.ReplaceAll(text, "\r\n", "\n")), "\n", "\n    ")
}
