package catalog

import (
	"bufio"
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"unicode/utf8"

	"github.com/tenon-go/tenon/internal/textfile"
	"github.com/tenon-go/tenon/runs"
)

// The bounds of what is read.
const (
	maxLineSize = 1 << 20
	maxPageSize = 8 << 20
	maxRecipes  = 200_000
)

var errNoRecipes = errors.New("no recipes were found")

// ReadJSONL reads one [Recipe] a line, and ignores blank lines and unknown fields. It fails, with the
// line's number, on one that is malformed or repeats an id, and if there is no recipe at all.
func ReadJSONL(r io.Reader) ([]Recipe, error) {
	var recipes []Recipe
	lineOf := map[string]int{}
	lines := bufio.NewScanner(textfile.NewReader(r))
	lines.Buffer(nil, maxLineSize)
	number := 1
	for ; lines.Scan(); number++ {
		line := bytes.TrimSpace(lines.Bytes())
		if len(line) == 0 {
			continue
		}
		recipe, err := parseLine(line)
		switch {
		case err != nil:
			return nil, fmt.Errorf("line %d: %w", number, err)
		case lineOf[recipe.ID] != 0:
			return nil, fmt.Errorf("line %d: %s is on line %d too", number, recipe.ID, lineOf[recipe.ID])
		case len(recipes) == maxRecipes:
			return nil, fmt.Errorf("line %d: more than the limit of %d recipes", number, maxRecipes)
		}
		lineOf[recipe.ID], recipes = number, append(recipes, recipe)
	}
	switch err := lines.Err(); {
	case errors.Is(err, bufio.ErrTooLong):
		return nil, fmt.Errorf("line %d: longer than the limit of %d bytes", number, maxLineSize)
	case err != nil:
		return nil, err
	case len(recipes) == 0:
		return nil, errNoRecipes
	}
	return recipes, nil
}

func parseLine(line []byte) (Recipe, error) {
	if !utf8.Valid(line) {
		return Recipe{}, errors.New("it is not UTF-8")
	}
	var recipe Recipe
	err := json.Unmarshal(line, &recipe)
	if wrong, ok := errors.AsType[*json.UnmarshalTypeError](err); ok && wrong.Field != "" {
		return Recipe{}, fmt.Errorf("%q must be of type %s, not %s", wrong.Field, wrong.Type, wrong.Value)
	}
	if err != nil {
		return Recipe{}, fmt.Errorf("want one recipe a line, each a JSON object: %w", err)
	}
	recipe.ID = strings.TrimSpace(recipe.ID)
	return recipe, recipe.Check()
}

// writeJSONL writes what [ReadJSONL] reads.
func writeJSONL(w io.Writer, recipes []Recipe) error {
	buffered := bufio.NewWriter(w)
	encoder := json.NewEncoder(buffered)
	encoder.SetEscapeHTML(false)
	for _, recipe := range recipes {
		if err := encoder.Encode(recipe); err != nil {
			return err
		}
	}
	return buffered.Flush()
}

// Save writes the recipes to a JSON Lines file, and creates its directory. The file is replaced whole or not at all.
func Save(name string, recipes []Recipe) error {
	// A rename would put a file in the place of a device, such as /dev/stdout.
	if info, err := os.Stat(name); err == nil && !info.Mode().IsRegular() {
		return fmt.Errorf("%w: cannot save a catalogue as %s, which is a directory or a device; name a file", runs.ErrInvalid, name)
	}
	if err := os.MkdirAll(filepath.Dir(name), 0o755); err != nil {
		return fmt.Errorf("catalog: %w", err)
	}
	file, err := os.CreateTemp(filepath.Dir(name), filepath.Base(name)+".*")
	if err != nil {
		return fmt.Errorf("catalog: %w", err)
	}
	if err = errors.Join(writeJSONL(file, recipes), file.Chmod(0o644), file.Sync(), file.Close()); err == nil {
		err = os.Rename(file.Name(), name)
	}
	if err != nil {
		return fmt.Errorf("catalog: save %s: %w", name, errors.Join(err, os.Remove(file.Name())))
	}
	return nil
}
