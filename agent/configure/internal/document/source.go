package document

import "strings"

// A splice puts text, whose line ends are "\n", in place of src[start:end].
type splice struct {
	start, end int
	text       string
}

// An edit is splices, in order, that only make sense together.
type edit []splice

func insertAt(offset int, text string) edit { return edit{{offset, offset, text}} }

// apply returns the file with the splices, which are in order, made. New lines end as their neighbours do.
func (d *Document) apply(splices []splice) string {
	var out strings.Builder
	out.WriteString(d.bom)
	done := 0
	for _, s := range splices {
		out.WriteString(d.src[done:s.start])
		if strings.Contains(s.text, "\n") && d.crlfAt(s.start) {
			s.text = strings.ReplaceAll(s.text, "\n", "\r\n")
		}
		out.WriteString(s.text)
		done = s.end
	}
	return out.String() + d.src[done:]
}

func (d *Document) crlfAt(offset int) bool {
	if end := d.lineEnd(offset); end < len(d.src) {
		return d.src[end] == '\r'
	}
	return strings.HasSuffix(d.src[:d.lineStart(offset)], "\r\n")
}

func (d *Document) lineStart(offset int) int { return d.lineStarts[d.lineOf(offset)-1] }

// lineEnd returns where the line break after offset starts, or the end of the source.
func (d *Document) lineEnd(offset int) int {
	if i := strings.IndexAny(d.src[offset:], "\r\n"); i >= 0 {
		return offset + i
	}
	return len(d.src)
}

func (d *Document) nextLine(offset int) int {
	if i := strings.IndexByte(d.src[offset:], '\n'); i >= 0 {
		return offset + i + 1
	}
	return len(d.src)
}

// indentAt returns the white space that starts the line of offset.
func (d *Document) indentAt(offset int) string {
	start := d.lineStart(offset)
	return d.src[start:d.skip(start, " \t")]
}

func (d *Document) startsLine(offset int) bool {
	return d.skip(d.lineStart(offset), " \t") == offset
}

func (d *Document) skip(offset int, chars string) int {
	return len(d.src) - len(strings.TrimLeft(d.src[offset:], chars))
}

// skipBlank passes white space, comments and any of chars.
func (d *Document) skipBlank(offset int, chars string) int {
	for {
		offset = d.skip(offset, " \t\r\n"+chars)
		end := d.commentEnd(offset)
		if end == offset {
			return offset
		}
		offset = end
	}
}

// commentEnd returns the end of the comment that starts at offset, or offset if none does.
func (d *Document) commentEnd(offset int) int {
	switch {
	case d.at(offset, "#") || d.format == JSONC && d.at(offset, "//"):
		return d.lineEnd(offset)
	case d.format == JSONC && d.at(offset, "/*"):
		_, rest, _ := strings.Cut(d.src[offset+len("/*"):], "*/")
		return len(d.src) - len(rest)
	}
	return offset
}

func (d *Document) at(offset int, prefix string) bool {
	return strings.HasPrefix(d.src[offset:], prefix)
}

// appendLines adds lines at the end of the file, which keeps or lacks its final line break as before.
func (d *Document) appendLines(lines string) edit {
	if d.src == "" || strings.HasSuffix(d.src, "\n") {
		return insertAt(len(d.src), lines+"\n")
	}
	return insertAt(len(d.src), "\n"+lines)
}

// removeSpan deletes a span, and its line if nothing else is on it. A comment there stays.
func (d *Document) removeSpan(start, end int) splice {
	end = d.skip(end, " \t")
	if d.startsLine(start) && end == d.lineEnd(end) {
		return splice{start: d.lineStart(start), end: d.nextLine(end)}
	}
	return splice{start: start, end: end}
}

// flowInsert puts members, already written out, at an index of a collection between brackets.
func (d *Document) flowInsert(parent *Node, index int, members []string) edit {
	own := ownMembers(parent)
	if len(own) == 0 {
		return insertAt(parent.end-1, strings.Join(members, ", "))
	}
	neighbour := own[min(index, len(own)-1)]
	gap := " "
	if d.startsLine(neighbour.lead) {
		gap = "\n" + d.indentAt(neighbour.lead)
	} else if !strings.ContainsAny(d.src[parent.start:parent.end], " \n") && (d.format == JSON || d.format == JSONC) {
		gap = ""
	}
	text := strings.Join(members, ","+gap)
	if index < len(own) {
		return insertAt(neighbour.lead, text+","+gap)
	}
	end, comma := neighbour.end, ","
	if next := d.skipBlank(end, ""); d.at(next, ",") {
		end, comma, text = next+1, "", text+","
	}
	if lineEnd := d.lineEnd(d.commentEnd(d.skip(end, " \t"))); strings.HasPrefix(gap, "\n") && lineEnd < parent.end {
		return edit{{end, end, comma}, {lineEnd, lineEnd, gap + text}}
	}
	return insertAt(end, comma+gap+text)
}

func ownMembers(parent *Node) (own []*Node) {
	for _, member := range parent.Members {
		if !member.inherited {
			own = append(own, member)
		}
	}
	return own
}

// flowRemove takes an item, and one comma, out of a list between brackets.
func (d *Document) flowRemove(list *Node, index int) edit {
	item := list.Members[index]
	if comma := d.skipBlank(item.end, ""); d.at(comma, ",") {
		if comma == d.skip(item.end, " \t") {
			return edit{d.removeSpan(item.lead, comma+1)}
		}
		return edit{{start: item.lead, end: item.end}, {start: comma, end: comma + 1}}
	}
	removal := d.removeSpan(item.lead, item.end)
	if index == 0 {
		return edit{removal}
	}
	comma := d.skipBlank(list.Members[index-1].end, "")
	if d.skip(comma+1, " \t") == item.lead {
		return edit{{start: comma, end: item.end}}
	}
	return edit{{start: comma, end: comma + 1}, removal}
}

func each(nodes []*Node, write func(*Node) string) []string {
	texts := make([]string, len(nodes))
	for i, n := range nodes {
		texts[i] = write(n)
	}
	return texts
}

// indented puts indent before each line but the first and the empty ones.
func indented(text, indent string) string {
	lines := strings.Split(text, "\n")
	for i := 1; i < len(lines); i++ {
		if lines[i] != "" {
			lines[i] = indent + lines[i]
		}
	}
	return strings.Join(lines, "\n")
}
