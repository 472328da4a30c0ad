package verify

import (
	"context"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/tenon-go/tenon/tool/workspace"
)

const dataExtensions = `.txt .json .jsonl .ndjson .csv .tsv .xml .html .yaml .yml .toml .ini .dat .data .in .out .log .bin
	.gz .zip .tar .parquet .npy .npz .pkl .db .sqlite .png .jpg .fasta`

// checkData rejects a change to data that lies outside the protected directories, if a test, a benchmark or
// a command names the file or a directory above it. A smaller input is the cheapest false speed-up.
func (s *site) checkData(ctx context.Context, original *workspace.Workspace) error {
	mentions := map[string]*regexp.Regexp{}
	for _, name := range s.changed {
		if isData(name) && !s.lifted(name) {
			mentions[name] = mentionOf(name)
		}
	}
	if len(mentions) == 0 {
		return nil
	}
	check := func(reader string, text []byte) error {
		for _, name := range s.changed {
			if mention := mentions[name]; mention != nil && mention.Match(text) {
				return reject(ProtectedPath, "", "%s is data that %s reads; if it is not, %s", name, reader, howToLift(name))
			}
		}
		return nil
	}
	commands := s.Test + " " + s.Bench
	if err := check("a command", []byte(`"`+strings.Join(strings.Fields(commands), `" "`)+`"`)); err != nil {
		return err
	}
	judges := regexp.MustCompile(`(?i)test|bench|spec`)
	_, err := original.Walk(ctx, workspace.WalkOptions{}, func(e workspace.Entry) error {
		named := judges.MatchString(e.Path) || strings.Contains(commands, path.Base(e.Path))
		if e.Kind != workspace.File || !named || isData(e.Path) || s.ws.Writable(e.Path) == nil {
			return nil
		}
		text, _ := e.ReadFile() // One that is too large to read is no source.
		return check(e.Path, text)
	})
	return err
}

func isData(name string) bool {
	return slices.Contains(strings.Fields(dataExtensions), strings.ToLower(path.Ext(name)))
}

// mentionOf matches a file's name anywhere, and a directory above it at the start of a quoted path.
func mentionOf(name string) *regexp.Regexp {
	quote := func(text string) string { return regexp.QuoteMeta(strings.ToValidUTF8(text, "\uFFFD")) }
	pattern := `(^|[^\w.-])` + quote(path.Base(name)) + `\b`
	for dir := path.Dir(name); dir != "."; dir = path.Dir(dir) {
		pattern += "|([\"'`]|//go:embed )(\\.\\.?/)*" + quote(path.Base(dir)) + "([\"'`/]|(?m:\\r?$))"
	}
	return regexp.MustCompile(pattern)
}

// lifted reports whether Protect has the pattern that howToLift names.
func (v Verifier) lifted(name string) bool {
	return slices.Contains(v.Protect, "!"+name) || slices.Contains(v.Protect, "!"+path.Base(name))
}

func howToLift(name string) string { return "lift its protection with the pattern !" + name }
