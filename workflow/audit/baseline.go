package audit

import (
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/tenon-go/tenon/agent/validate"
)

var findingID = regexp.MustCompile(`^[0-9a-f]{16}$`)

// ParseBaseline reads known findings from a report that was exported as JSON or YAML, those that its own
// baseline hid included. It also reads a list with one id a line, and comments after "#".
func ParseBaseline(text string) ([]Finding, error) {
	text = strings.TrimSpace(validate.Document(text))
	listed, listErr := parseIDs(text)
	if listErr == nil {
		return listed, nil
	}
	known, err := parseExport(text)
	if err != nil && len(listed) > 0 {
		err = listErr
	}
	if err != nil {
		return nil, fmt.Errorf("%w: a baseline is an exported .json or .yaml report, or a list of ids: %w", ErrInvalid, err)
	}
	return known, nil
}

func parseIDs(text string) (listed []Finding, err error) {
	for i, line := range strings.Split(text, "\n") {
		id, _, _ := strings.Cut(line, "#")
		if id = strings.ToLower(strings.TrimSpace(id)); findingID.MatchString(id) {
			listed = append(listed, Finding{ID: id})
		} else if id != "" {
			return listed, fmt.Errorf("line %d has %q, which is no id", i+1, clip(id, 60))
		}
	}
	return listed, nil
}

func parseExport(text string) ([]Finding, error) {
	data := []byte(text)
	if !strings.HasPrefix(text, "{") {
		var tree map[string]any
		err := yaml.Unmarshal(data, &tree)
		if err == nil {
			data, err = json.Marshal(tree)
		}
		if err != nil {
			return nil, err
		}
	}
	var export struct {
		Format   string    `json:"format"`
		Version  float64   `json:"version"`
		Findings []Finding `json:"findings"`
		Known    []Finding `json:"known"`
	}
	switch err := json.Unmarshal(data, &export); {
	case !json.Valid(data):
		return nil, err
	case export.Format != Format:
		return nil, errors.New("its format is not " + Format)
	case export.Version > FormatVersion:
		return nil, fmt.Errorf("it has version %v, and this program reads up to %d", export.Version, FormatVersion)
	default:
		return slices.Concat(export.Findings, export.Known), err
	}
}

// isKnownAs goes by the id, or by a longer or shorter quotation of the same place, since a model does
// not choose the same lines each time. An equal snippet under another id is another place.
func (s Suspicion) isKnownAs(known Finding) bool {
	if s.ID == known.ID {
		return true
	}
	ours, theirs := squeeze(s.Location.Snippet), squeeze(known.Location.Snippet)
	return s.Category == known.Category && s.Location.File == known.Location.File && s.Location.Symbol == known.Location.Symbol &&
		theirs != "" && ours != theirs && (strings.Contains(ours, theirs) || strings.Contains(theirs, ours))
}
