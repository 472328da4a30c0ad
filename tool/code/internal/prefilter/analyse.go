package prefilter

import (
	"regexp/syntax"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"
)

const (
	// Each literal costs a pass over the text.
	maxLiterals = 32
	maxNeedles  = maxLiterals + 2
	maxClass    = 4
	// maxLength bounds the work at each place where a literal might start.
	maxLength = 64
)

// A literal is text in which some letters may have either case. Those are in lower case, and have
// 0x20 in mask; a byte b matches at i if b|mask[i] == text[i].
type literal struct{ text, mask string }

// facts are what is known of the matches of an expression.
type facts struct {
	// Every match holds one of the literals. Nil means that nothing is known.
	literals []literal
	// whole says that every match is one of them, and exact that each of them is a match too.
	whole, exact bool
}

func analyse(re *syntax.Regexp) facts {
	switch re.Op {
	case syntax.OpLiteral:
		parts := make([]facts, len(re.Rune))
		for i, r := range re.Rune {
			parts[i] = character(r, re.Flags&syntax.FoldCase != 0)
		}
		return sequence(parts)
	case syntax.OpCharClass:
		return class(re.Rune)
	case syntax.OpEmptyMatch:
		return facts{[]literal{{}}, true, true}
	case syntax.OpBeginLine, syntax.OpEndLine, syntax.OpBeginText, syntax.OpEndText, syntax.OpWordBoundary, syntax.OpNoWordBoundary:
		return facts{[]literal{{}}, true, false}
	case syntax.OpCapture:
		return analyse(re.Sub[0])
	case syntax.OpPlus, syntax.OpRepeat:
		if re.Op == syntax.OpPlus || re.Min > 0 {
			return facts{literals: analyse(re.Sub[0]).literals}
		}
	case syntax.OpConcat, syntax.OpAlternate:
		parts := make([]facts, len(re.Sub))
		for i, sub := range re.Sub {
			parts[i] = analyse(sub)
		}
		if re.Op == syntax.OpConcat {
			return sequence(parts)
		}
		return choice(parts)
	}
	return facts{}
}

// character leaves the two letters outside ASCII that fold into it to needlesOf.
func character(r rune, fold bool) facts {
	switch {
	case r == '\r' || r == '\n' || r == utf8.RuneError || !utf8.ValidRune(r): // A file and its lines differ in these.
		return facts{}
	case !fold || unicode.SimpleFold(r) == r:
		return facts{[]literal{{string(r), strings.Repeat("\x00", utf8.RuneLen(r))}}, true, true}
	case r < utf8.RuneSelf:
		return facts{[]literal{{string(r | 0x20), "\x20"}}, true, true}
	}
	cases := []facts{character(r, false)}
	for other := unicode.SimpleFold(r); other != r; other = unicode.SimpleFold(other) {
		cases = append(cases, character(other, false))
	}
	return choice(cases)
}

func class(ranges []rune) facts {
	var members []facts
	for bounds := range slices.Chunk(ranges, 2) {
		for r := bounds[0]; r <= bounds[1]; r++ {
			if members = append(members, character(r, false)); len(members) > maxClass {
				return facts{}
			}
		}
	}
	return choice(members)
}

func choice(parts []facts) facts {
	all := facts{whole: len(parts) > 0, exact: len(parts) > 0}
	for _, part := range parts {
		if all.literals = append(all.literals, part.literals...); part.literals == nil || len(all.literals) > maxLiterals {
			return facts{}
		}
		all.whole, all.exact = all.whole && part.whole, all.exact && part.exact
	}
	return all
}

// sequence joins each run of parts that are known whole, and returns the cheapest run or other part.
func sequence(parts []facts) facts {
	var cheapest []literal
	offer := func(literals []literal) {
		if cost(literals) < cost(cheapest) {
			cheapest = literals
		}
	}
	run := facts{[]literal{{}}, true, true}
	for _, part := range parts {
		offer(part.literals)
		switch {
		case !part.whole:
			offer(run.literals)
			run = facts{literals: []literal{{}}}
		case len(run.literals)*len(part.literals) > maxLiterals || len(run.literals[0].text) >= maxLength:
			offer(run.literals)
			run = facts{literals: part.literals}
		default:
			run.literals, run.exact = product(run.literals, part.literals), run.exact && part.exact
		}
	}
	if run.whole {
		return run
	}
	offer(run.literals)
	return facts{literals: cheapest}
}

func product(heads, tails []literal) []literal {
	var all []literal
	for _, head := range heads {
		for _, tail := range tails {
			all = append(all, literal{head.text + tail.text, head.mask + tail.mask})
		}
	}
	return all
}

// cost estimates the work for each byte of text, in units of running the expression on a line.
func cost(literals []literal) float64 {
	const pass, useless = 1e-4, 1
	if literals == nil {
		return useless
	}
	total := 0.0
	for _, l := range literals {
		chance := 1.0
		for i := range len(l.text) {
			chance *= min(0.5, 3*frequency(l.text[i])) // The bytes of a word are far from independent.
		}
		total += pass + chance
	}
	return total
}

// frequency estimates the share of a byte in source code.
func frequency(c byte) float64 {
	const commonestFirst = " et\tranisoc0l,dup.f()mxg=h1/_\"b:vy2SAT{}EIRCw-kNPOLD*M468F3'5[]BVU;97>G<&HXW+z\\q!KYj%#$|Z`QJ@?^~"
	if i := strings.IndexByte(commonestFirst, c); i >= 0 {
		return 0.25 / float64(i+3) * (1 - float64(i)/100)
	}
	if c >= 0xC0 {
		return 0.002 // A script's letters share their first byte.
	}
	return 0.0005
}

func needlesOf(f facts) []needle {
	if cost(f.literals) >= cost(nil) {
		return nil
	}
	var needles []needle
	for _, l := range f.literals {
		needles = append(needles, newNeedle(l, f.exact))
	}
	for letter, twin := range map[byte]rune{'k': '\u212A', 's': '\u017F'} { // The Kelvin sign and the long s.
		if slices.ContainsFunc(f.literals, func(l literal) bool { return l.folds(letter) }) {
			needles = append(needles, newNeedle(character(twin, false).literals[0], false))
		}
	}
	return needles
}

func (l literal) folds(letter byte) bool {
	for i := range len(l.text) {
		if l.text[i] == letter && l.mask[i] != 0 {
			return true
		}
	}
	return false
}
