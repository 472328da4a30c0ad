package prompt

import (
	"fmt"
	"io/fs"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/tenon-go/tenon/internal/textfile"
	"github.com/tenon-go/tenon/runs"
)

// A Set holds the prompts of a job by name, so that its user can replace any of them.
type Set map[string]string

// ReadSet reads the .md files in dir, each under its name without the extension. A byte order mark and
// the space around a text are dropped, and CRLF becomes LF.
func ReadSet(files fs.FS, dir string) (Set, error) {
	entries, err := fs.ReadDir(files, dir)
	if err != nil {
		return nil, err
	}
	set := Set{}
	for _, entry := range entries {
		ext := path.Ext(entry.Name())
		if entry.IsDir() || !strings.EqualFold(ext, ".md") {
			continue
		}
		text, err := fs.ReadFile(files, path.Join(dir, entry.Name()))
		if err != nil {
			return nil, err
		}
		set[strings.ToLower(strings.TrimSuffix(entry.Name(), ext))] = clean(string(text))
	}
	return set, nil
}

// With returns a copy of s in which the prompts of own take the place of its own. A name that s does not
// have, or a blank text, is an error that matches runs.ErrInvalid.
func (s Set) With(own Set) (Set, error) {
	merged := maps.Clone(s)
	for _, name := range slices.Sorted(maps.Keys(own)) {
		if _, known := s[name]; !known {
			return nil, fmt.Errorf("%w: there is no prompt %q, only %s", runs.ErrInvalid, name, strings.Join(slices.Sorted(maps.Keys(s)), ", "))
		}
		if merged[name] = clean(own[name]); merged[name] == "" {
			return nil, fmt.Errorf("%w: the prompt %q is empty", runs.ErrInvalid, name)
		}
	}
	return merged, nil
}

func clean(text string) string { return strings.TrimSpace(textfile.Clean(text)) }
