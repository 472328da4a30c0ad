package config

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/tenon-go/tenon/internal/phrase"
)

const maxValueBytes = 64 << 10

var (
	reference = regexp.MustCompile(`\$\{(?:([A-Za-z_]\w*)\})?`)
	envLine   = regexp.MustCompile(`^(?:export\s+)?([A-Za-z_][\w.-]*)\s*=(.*)$`)
	comment   = regexp.MustCompile(`\s#.*`)
	// The second group is what follows the closing quote.
	quotedValue = regexp.MustCompile(`^("(?:[^"\\]|\\(?s:.))*"|'[^']*')(.*)`)
	escapes     = strings.NewReplacer(`\"`, `"`, `\\`, `\`, `\n`, "\n")

	errUnset = errors.New("is not set")
)

// An environment is the caller's variables over those of an env file. An empty variable is unset.
type environment struct {
	lookup func(name string) (string, bool)
	file   map[string]*node
}

func (e *environment) process(name string) *node {
	value, _ := e.lookup(name)
	if value = strings.TrimSpace(value); value == "" {
		return nil
	}
	return &node{key: name, where: name, rank: fromEnvironment, value: value}
}

// at returns the first of the variables that one source sets, or nil.
func (e *environment) at(source rank, names ...string) *node {
	for _, name := range names {
		n := e.file[name]
		if source == fromEnvironment {
			n = e.process(name)
		}
		if n != nil {
			return n
		}
	}
	return nil
}

// get returns the first of the variables that the highest source sets, or nil.
func (e *environment) get(names ...string) *node {
	if n := e.at(fromEnvironment, names...); n != nil {
		return n
	}
	return e.at(fromEnvFile, names...)
}

// expand replaces each ${VAR}. Any other "$" is text, and so is whatever a variable holds.
func (e *environment) expand(text string) (string, error) {
	var failure error
	size := len(text)
	text = reference.ReplaceAllStringFunc(text, func(match string) string {
		if failure != nil {
			return ""
		}
		if match == "${" {
			failure = errors.New("only the form ${NAME} can name a variable")
			return ""
		}
		n := e.get(match[2 : len(match)-1])
		if n == nil {
			failure = fmt.Errorf("%s %w", match, errUnset)
			return ""
		}
		failure = n.unset
		value, _ := n.value.(string)
		if size += len(value); size > maxValueBytes {
			failure = errors.New("the value grows past 64 KiB")
		}
		return value
	})
	return text, failure
}

// text returns a node's string with its variables expanded.
func (e *environment) text(n *node) (string, error) {
	text, _ := n.value.(string)
	err := n.unset
	if n.rank == fromFile {
		text, err = e.expand(text)
	}
	if err != nil {
		return "", n.errorf("%w", err)
	}
	return text, nil
}

// peek returns a node's text, or nothing if it has none yet.
func (e *environment) peek(n *node) string {
	if n == nil {
		return ""
	}
	text, _ := e.text(n)
	return strings.TrimSpace(text)
}

// readFile reads NAME=value lines. It is not godotenv because that turns ab$CD into ab, makes
// an unset variable empty, and quotes the rest of the file, keys included, in its errors.
func (e *environment) readFile(path string) error {
	e.file = map[string]*node{}
	if path == "" {
		return nil
	}
	data, err := readText(path)
	if err != nil {
		return err
	}
	rest := strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(string(data))
	for number := 1; rest != ""; number++ {
		line, after, _ := strings.Cut(rest, "\n")
		statement := strings.TrimSpace(line)
		if statement == "" || statement[0] == '#' {
			rest = after
			continue
		}
		match := envLine.FindStringSubmatch(statement)
		if match == nil {
			return fmt.Errorf("%s:%d: want one NAME=value on the line", path, number)
		}
		n := &node{key: match[1], where: fmt.Sprintf("%s:%d: %s", path, number, match[1]), rank: fromEnvFile}
		value := strings.TrimSpace(comment.ReplaceAllString(match[2], ""))
		if strings.IndexAny(value, "“”„‘’") == 0 {
			return n.errorf("want straight quotes, not typographic ones")
		}
		literal := strings.HasPrefix(value, "'")
		if literal || strings.HasPrefix(value, `"`) {
			rest = rest[strings.IndexAny(line, `"'`):]
			quoted := quotedValue.FindStringSubmatch(rest)
			if quoted == nil || strings.TrimSpace(comment.ReplaceAllString(" "+quoted[2], "")) != "" {
				return n.errorf("want a closing quote at the end of the value")
			}
			after = strings.TrimPrefix(rest[len(quoted[0]):], "\n")
			number += strings.Count(quoted[1], "\n")
			if value = quoted[1][1 : len(quoted[1])-1]; !literal {
				value = escapes.Replace(value)
			}
		}
		if err := e.define(n, value, literal); err != nil {
			return err
		}
		rest = after
	}
	return nil
}

// define sets a variable of the env file. Other programs' variables may stand in that file too, so
// only a near miss of one of ours is an error.
func (e *environment) define(n *node, value string, literal bool) error {
	if name := strings.ToUpper(n.key); slices.Contains(variables(), name) {
		n.key = name
	} else if strings.HasPrefix(name, "TENON_") {
		if meant := nearest(name, variables()); meant != "" && phrase.Distance(name, meant) <= 2 {
			return n.errorf("unknown variable; did you mean %s?", meant)
		}
	}
	if !literal {
		if value, n.unset = e.expand(value); n.unset != nil {
			value = ""
		}
	}
	n.value, e.file[n.key] = strings.TrimSpace(value), n
	if n.value == "" && n.unset == nil {
		delete(e.file, n.key)
	}
	return nil
}
