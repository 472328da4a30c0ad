package search

import (
	"cmp"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
)

const (
	// A phrasing is a report from this many words on, or from this many bytes if it is laid out as one.
	reportWords, reportBytes = 40, 80
	// traceWords is the most that a report may say beside its stack trace for the frames to lead.
	traceWords = 20
	// titleWords is the longest title. A first line with more words is cut after its first sentence.
	titleWords = 30
	// maxMessages bounds the files that are read to find where a message comes from.
	maxMessages = 12
)

// reportingWords say that something is wrong, and not what. Code seldom has them, so they would count for much.
const reportingWords = "actual behavior behaviour broken bug correct correctly doesn don example expect fail fix following here however" +
	" incorrect incorrectly instead isn issue just like now only please problem reproduce s seem some t thanks think wrong because"

// A report is a long query, such as a bug report or a stack trace, taken apart.
type report struct {
	title, prose, code string
	// frames are those of its stack traces, and paths the files that it names elsewhere.
	frames, paths []mention
	// messages are the errors and quotations that the source may hold as literals.
	messages []string
	// besideTrace counts the words that belong to no stack trace or error.
	besideTrace int
}

// A mention is a file as a report spells it, which may be by a path on another machine.
type mention struct {
	path string
	// line is zero, and function empty, if the report does not say.
	line     int
	function string
}

// Each pattern is compiled when it is first needed, so that a short question pays for none.
func pattern(text string) func() *regexp.Regexp {
	return sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(text) })
}

var (
	markup = pattern(`(?s)<!--.*?-->|<summary>.*?</summary>|</?(details|pre|code|p|br|img)\b[^>\n]*>`)
	link   = pattern(`https?://[^\s)>\]]+`)
	// templateLine is a short heading, or an item of a checklist.
	templateLine = pattern("^(#+ +[^`_(]{1,50}|\\*\\*[^`_*(]{1,60}\\*\\*:?|[-*] \\[[ xX]\\].*)$")
	// versionLine is a row such as "numpy: 1.2.3", "- OS: Ubuntu 20.04" or "left-pad==1.0".
	versionLine = pattern(`^[-*|+ ]*[\w.@/*-]+( [\w*()-]+){0,2}(: +([\w-]+ ){0,2}[a-z]{0,2}\d+\.\d.{0,100}|: +None|(==|@| +v?)\d+\.\d+[\w.+-]*)$`)
	prompt      = pattern(`^(>>>|\.\.\. |\$ |In \[|Out ?\[|(import|from [\w.]+ import) )`)
	filePath    = pattern(`((?:[\w@.+-]+[/\\])*[\w@+-][\w@.+-]*\.[A-Za-z]\w{0,5})\b(?:(?::|#L)(\d+))?`)
	codeSpan    = pattern("`[^`\n]+`|(?:\\.|::)\\w+|\\w+\\(")
	failure     = pattern(`(?i)(?:error|exception|warning|panic|fatal)\w*(?:\[\w+\])?: +(.+)`)
	quotation   = pattern("\"([^\"]+)\"|`([^`]+)`|“([^”]+)”|panicked at '(.+)',")
	// titled is a first line without a full stop, which the second does not continue.
	titled  = pattern(`^.*[^.,\s] *\n\s*[^\p{Ll}\s]`)
	request = pattern(`[?？]$|^(Which|Where|What|How|Show|Find|List) `)

	// These frames come outermost first: Python's own, then IPython's and pytest's.
	pythonFrame = pattern(`^(?:E +)?(?:File "(?P<path>[^"]+\.py)"|(?:File )?(?P<path>\S+\.py))(?:(?:, line |:)(?P<line>\d+)(?:[,:]? in (?P<function>[\w<>.]+)|: \w*$|:$)| in (?P<function>[\w<>]+)\()`)
	// These come innermost first. Go and Rust name the function on the line before.
	javaFrame  = pattern(`^at (?:\S+/)?(?P<package>(?:\w+\.)*)[\w$]+\.(?P<function>[\w$<>]+)\((?P<path>\w+\.\w+):(?P<line>\d+)\)`)
	placeFrame = pattern(`^(?:at (?:async |new )?(?:(?P<function>\S+) (?:\[as \w+\] )?\()?|(?P<function>[\w$.<>/]*)@|.*panicked at (?:'.*', )?)(?P<path>.+?\.\w+)(?:\?\S*?)?:(?P<line>\d+)(?::\d+)?[):]?$`)
	goFrame    = pattern(`^(?P<path>\S+\.go):(?P<line>\d+)(?: \+0x[0-9a-f]+.*)?$`)
	callLine   = pattern(`(?:^\d+: .*::|\.)([A-Za-z_]\w*)(?:\[\.\.\.\])?(?:\([^()]*\))?$`)
	closure    = pattern(`\.func\d+(\.\d+)*|::\{\{closure\}\}|::h[0-9a-f]{16}$`)
)

// isReport is true for a long text, and for a short one that has the parts of a report. A line break alone is none.
func isReport(text string) bool {
	text = strings.TrimSpace(strings.ReplaceAll(text, "\r", ""))
	switch {
	case len(text) < reportBytes:
		return false
	case len(strings.Fields(text)) >= reportWords:
		return true
	case !strings.Contains(text, "\n"):
		return false
	}
	hasBody, asks := titled().MatchString(text), false
	for line := range strings.Lines(text) {
		line = strings.TrimSpace(line)
		if isFence(line) || prompt().MatchString(line) || failure().MatchString(line) || templateLine().MatchString(line) {
			return true
		}
		hasBody, asks = hasBody || line == "", asks || request().MatchString(line)
	}
	return hasBody && !asks || len(parseReport(text).frames) > 0
}

func isFence(line string) bool {
	return (strings.HasPrefix(line, "```") || strings.HasPrefix(line, "~~~")) && strings.Count(line, "```") < 2
}

func parseReport(text string) report {
	var r report
	var prose, code strings.Builder
	var outermostFirst []mention
	fenced, previous := false, ""
	inPythonFrame, counted := false, 0 // counted is what the previous line added to besideTrace.
	for raw := range strings.Lines(strings.TrimSpace(markup().ReplaceAllString(strings.TrimPrefix(text, "\uFEFF"), ""))) {
		line, before := strings.TrimSpace(raw), previous
		countedBefore := counted
		previous, counted = line, 0
		r.addMessages(line, before)
		if frame, ok := parseFrame(line, "", pythonFrame()); ok {
			outermostFirst, inPythonFrame = append(outermostFirst, frame), true
			continue
		}
		if frame, ok := parseFrame(line, before, javaFrame(), placeFrame(), goFrame()); ok {
			r.frames = append(r.frames, frame)
			if callLine().MatchString(closure().ReplaceAllString(before, "")) {
				r.besideTrace -= countedBefore
			}
			continue
		}
		inPythonFrame = inPythonFrame && (raw[0] == ' ' || raw[0] == '\t') // Its source is indented below it.
		if isFence(line) {
			fenced = !fenced
			continue
		}
		isCode := fenced || strings.HasPrefix(raw, "    ") || raw[0] == '\t' || prompt().MatchString(line)
		isTitle := r.title == "" && !isCode
		if isNoise(line, isCode, isTitle) {
			continue
		}
		if !inPythonFrame && !failure().MatchString(line) {
			counted = len(strings.Fields(line))
			r.besideTrace += counted
		}
		for _, match := range filePath().FindAllStringSubmatch(line, -1) {
			number, _ := strconv.Atoi(match[2]) // Zero if there is none.
			r.paths = append(r.paths, mention{path: match[1], line: number})
		}
		switch line = strings.TrimSpace(link().ReplaceAllString(line, " ")); {
		case isCode:
			code.WriteString(line + "\n")
		case isTitle:
			r.title, line = cutTitle(line)
			fallthrough
		default:
			prose.WriteString(line + "\n")
		}
	}
	slices.Reverse(outermostFirst)
	r.frames, r.prose, r.code = append(r.frames, outermostFirst...), prose.String(), code.String()
	return r
}

// isNoise is true for a line that a template, a list of versions or a runtime supplied.
func isNoise(line string, isCode, isTitle bool) bool {
	const headingWords = 4 // A longer heading at the top is a title.
	switch {
	case line == "", strings.HasSuffix(line, "(most recent call last):"):
		return true
	case !isCode && templateLine().MatchString(line):
		return !isTitle || len(strings.Fields(strings.TrimLeft(line, "#"))) <= headingWords && !strings.HasPrefix(line, "# ")
	}
	return !isTitle && versionLine().MatchString(line) && !failure().MatchString(line)
}

func cutTitle(line string) (title, rest string) {
	fields := strings.Fields(line)
	if len(fields) <= titleWords {
		return line, ""
	}
	end := 1 + slices.IndexFunc(fields[:titleWords], func(word string) bool { return strings.ContainsAny(word[len(word)-1:], ".?!") })
	end = cmp.Or(end, titleWords)
	return strings.Join(fields[:end], " "), strings.Join(fields[end:], " ")
}

func parseFrame(line, before string, forms ...*regexp.Regexp) (mention, bool) {
	for _, form := range forms {
		match := form.FindStringSubmatch(line)
		if match == nil {
			continue
		}
		groups := map[string]string{}
		for i, name := range form.SubexpNames() {
			groups[name] += match[i]
		}
		function := groups["function"]
		if call := callLine().FindStringSubmatch(closure().ReplaceAllString(before, "")); function == "" && call != nil {
			function = call[1]
		}
		number, _ := strconv.Atoi(groups["line"]) // Zero if there is none.
		return mention{strings.ReplaceAll(groups["package"], ".", "/") + groups["path"], number, function[strings.LastIndex(function, ".")+1:]}, true
	}
	return mention{}, false
}

func (r *report) addMessages(line, before string) {
	add := func(message string) {
		if len(strings.Fields(message)) >= phraseWords && len(r.messages) < maxMessages && !slices.Contains(r.messages, message) {
			r.messages = append(r.messages, message)
		}
	}
	if match := failure().FindStringSubmatch(line); match != nil {
		add(match[1])
	} else if strings.Contains(before, "panicked at ") && strings.HasSuffix(before, ":") {
		add(line)
	}
	for _, match := range quotation().FindAllStringSubmatch(line, -1) {
		add(strings.Join(match[1:], ""))
	}
}

// names returns the distinct words of a text that are spelt, quoted or used as identifiers are.
func names(text string) (found []string) {
	seen := map[string]bool{}
	add := func(word string) {
		if len(word) > 2 && !seen[word] {
			seen[word], found = true, append(found, word)
		}
	}
	for _, span := range codeSpan().FindAllString(text, -1) {
		for word := range words(span) {
			if !isStop(word) || span[0] == '.' {
				add(word)
			}
		}
	}
	first := true
	for word := range words(text) {
		if len(appendParts(nil, word)) > 1 || !first && word[0] < 'a' && !isStop(word) {
			add(word)
		}
		first = false
	}
	return found
}

// reportTerms returns the terms of a part of a report. One that is repeated counts for more.
func reportTerms(text string) []queryTerm {
	q := parseQuestion(text)
	for i, t := range q.terms {
		q.terms[i].weight *= saturate(float64(1 + t.repeats))
	}
	for word := range strings.FieldsSeq(reportingWords) {
		if i, has := q.places[termOf(stem(word))]; has {
			q.terms[i].weight = 0
		}
	}
	return slices.DeleteFunc(q.terms, func(t queryTerm) bool { return t.weight == 0 })
}
