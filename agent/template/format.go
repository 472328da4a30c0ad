package template

import (
	"fmt"
	"math/big"
	"regexp"
	"strconv"
	"strings"
)

var (
	percentField = regexp.MustCompile(`%(?:\(([^)]*)\))?([-+ #0]*\d{0,5})(\.\d{1,5})?(?s:(.?))`)
	braceField   = regexp.MustCompile(`\{\{|\}\}|\{([^{}:]*)(?::([^{}]*))?\}|[{}]`)
	braceSpec    = regexp.MustCompile(`^(?:(.)?([<>^]))?([+ ]?)(0?)(\d*)(,?)(\.\d{1,5})?([a-zA-Z%]?)$`)
	leadingWhole = regexp.MustCompile(`\d+`)
)

// substitute replaces each match of fields, which fn gets with its groups.
func (r *renderer) substitute(format string, fields *regexp.Regexp, fn func(groups []string) string) string {
	r.spend(len(format))
	size := len(format)
	return fields.ReplaceAllStringFunc(format, func(field string) string {
		piece := fn(fields.FindStringSubmatch(field))
		size += len(piece)
		r.allowText(size, 1)
		r.spendOn(piece)
		return piece
	})
}

// printf is the % operator on a string.
func (r *renderer) printf(format string, operand any) string {
	values, isTuple := operand.(tuple)
	if !isTuple {
		values = tuple{operand}
	}
	text := r.substitute(format, percentField, func(groups []string) string {
		var value any
		switch {
		case groups[0] == "%%":
			return "%"
		case groups[1] != "":
			value = defined(r.item(operand, groups[1], nil))
		case len(values) == 0:
			r.failf("format %q has more fields than values", format)
		default:
			value, values = values[0], values[1:]
		}
		return r.formatField(groups[2], groups[3], groups[4], value)
	})
	if _, byName := operand.(*dict); len(values) > 0 && !byName {
		r.failf("format %q has fewer fields than values", format)
	}
	return text
}

// formatBraces is the format method of a string.
func (r *renderer) formatBraces(format string, a arguments) string {
	next := 0
	return r.substitute(format, braceField, func(groups []string) string {
		field, name := groups[0], groups[1]
		if field == "{{" || field == "}}" {
			return field[:1]
		}
		if name == "" {
			name = strconv.Itoa(next)
			next++
		}
		value, found := a.named[name]
		if i, err := strconv.Atoi(name); err == nil && i >= 0 && i < len(a.positional) {
			value, found = a.positional[i], true
		}
		spec := braceSpec.FindStringSubmatch(groups[2])
		if len(field) == 1 || !found || spec == nil {
			r.failf("format cannot fill %q", field)
		}
		return r.formatSpec(defined(value), spec)
	})
}

func (r *renderer) formatSpec(value any, spec []string) string {
	fill, align, sign, zero, digits, comma, precision, verb := spec[1], spec[2], spec[3], spec[4], spec[5], spec[6], spec[7], spec[8]
	_, isNumber := asFloat(value)
	var text string
	switch {
	case verb == "%":
		text = r.formatField(sign, precision, "f", r.operate("*", value, 100)) + "%"
	case verb != "":
		text = r.formatField(sign, precision, verb, value)
	case isNumber && precision != "":
		text = r.formatField(sign, precision, "g", value)
	default:
		if text = r.formatField("", precision, "s", value); isNumber && text[0] != '-' {
			text = sign + text
		}
	}
	if whole := leadingWhole.FindStringIndex(text); comma != "" && isNumber && whole != nil {
		for i := whole[1] - 3; i > whole[0]; i -= 3 {
			text = text[:i] + "," + text[i:]
		}
	}
	width, _ := strconv.Atoi(digits) // 0 if absent, and the largest int if out of range
	method := map[string]string{"<": "ljust", ">": "rjust", "^": "middle"}[align]
	switch {
	case method != "":
	case !isNumber:
		method = "ljust"
	case zero != "":
		return r.zeroFill(text, width)
	}
	if fill == "" {
		fill = " "
	}
	return r.pad(text, method, width, fill)
}

func (r *renderer) zeroFill(text string, width int) string {
	sign := len(text) - len(strings.TrimLeft(text, "+-"))
	return text[:sign] + r.pad(text[sign:], "rjust", max(width, 0)-sign, "0")
}

func (r *renderer) formatField(flags, precision, verb string, value any) string {
	number, isNumber := asFloat(value)
	switch verb {
	case "s":
		return fmt.Sprintf("%"+flags+precision+"s", r.text(value))
	case "r":
		p := printer{r: r}
		p.print(value, 0)
		return fmt.Sprintf("%"+flags+precision+"s", p.out.String())
	case "d", "i", "x", "X", "o":
		if isNumber {
			return fmt.Sprintf("%"+flags+precision+strings.Replace(verb, "i", "d", 1), truncated(value))
		}
	case "f", "F", "e", "E", "g", "G":
		if precision == "" {
			precision = ".6"
		}
		if isNumber {
			return fmt.Sprintf("%"+flags+precision+verb, number)
		}
	}
	r.failf("%%%s%s%s cannot format %s", flags, precision, verb, describe(value))
	return ""
}

// truncated returns the whole part of a number.
func truncated(number any) *big.Int {
	whole, ok := asWhole(number)
	if !ok {
		whole, _ = big.NewFloat(number.(float64)).Int(nil)
	}
	return whole
}

var wordOrGap = regexp.MustCompile(`\s+|\S+`)

// wrap breaks each line between words, and inside a word that is wider than a line.
func (r *renderer) wrap(text string, p parameters) string {
	width := p.integer("width", 79)
	if width < 1 {
		r.failf("the width of wordwrap must be at least 1")
	}
	breakWords := p.get("break_long_words") == nil || p.flag("break_long_words")
	r.spend(len(text))
	var lines []any
	for paragraph := range strings.Lines(text) {
		var line []rune
		start := len(lines)
		flush := func() {
			if trimmed := strings.TrimRight(string(line), " \t"); trimmed != "" {
				lines = append(lines, trimmed)
			}
			line = nil
		}
		for _, piece := range wordOrGap.FindAllString(strings.TrimRight(paragraph, "\r\n"), -1) {
			word := []rune(piece)
			isGap := strings.TrimSpace(piece) == ""
			if !isGap && len(line)+len(word) > width && (len(word) <= width || !breakWords) {
				flush()
			}
			for !isGap && breakWords && len(line)+len(word) > width {
				room := max(width-len(line), 0)
				line, word = append(line, word[:room]...), word[room:]
				flush()
			}
			line = append(line, word...)
		}
		if flush(); len(lines) == start {
			lines = append(lines, "")
		}
	}
	return r.join(lines, p.text("wrapstring", "\n"))
}
