package document

import (
	"context"
	"encoding/json"
	"flag"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/pelletier/go-toml/v2"
	"github.com/stretchr/testify/require"
	"go.yaml.in/yaml/v3"
	"pgregory.net/rapid"

	"github.com/tenon-go/tenon/internal/textfile"
)

func TestMain(m *testing.M) {
	_ = flag.Set("rapid.seed", "1")
	_ = flag.Set("rapid.nofailfile", "true")
	m.Run()
}

var awkward = rapid.SampledFrom([]any{1, 2, 2.5, true, "x", "", "true", "007", "no", "a: b #c", "it's", `"q"`, "é語", "one\ntwo\n", "a,b]", " pad ", `c:\d`, "$x"})

// tree draws a table in which a key's name fixes its type, as in a real schema.
func tree(t *rapid.T, depth int) map[string]any {
	table := map[string]any{}
	keys := []string{"a", "b", "c d", "list", "args", "keyless", "volumeMounts", "map", "named", "other map"}[:7+min(depth, 1)*3]
	for _, key := range rapid.SliceOfDistinct(rapid.SampledFrom(keys), rapid.ID).Draw(t, "keys") {
		switch key {
		case "keyless", "volumeMounts": // Items that are alike, and are still not the same.
			var items []any
			for _, n := range rapid.SliceOfNDistinct(rapid.IntRange(0, 3), 1, 3, rapid.ID).Draw(t, key) {
				item := map[string]any{"mountPath": fmt.Sprint("/", n), "a": "shared"}
				if key == "volumeMounts" {
					item["name"], item["a"] = "conf", awkward.Draw(t, "a")
				}
				items = append(items, item)
			}
			table[key] = items
		case "list":
			table[key] = append([]any{}, rapid.SliceOfNDistinct(rapid.SampledFrom([]any{1, 2.5, "x", "no", "a,b]", "it's"}), 0, 3, rapid.ID).Draw(t, key)...)
		case "args":
			table[key] = append([]any{}, rapid.SliceOfN(awkward, 0, 3).Draw(t, key)...)
		case "map", "other map":
			table[key] = tree(t, depth-1)
		case "named":
			var items []any
			for _, name := range rapid.SliceOfNDistinct(rapid.SampledFrom([]string{"p", "q", "r"}), 1, 3, rapid.ID).Draw(t, key) {
				item := tree(t, depth-1)
				item["name"] = name
				items = append(items, item)
			}
			table[key] = items
		default:
			table[key] = awkward.Draw(t, key)
		}
	}
	return table
}

// requireOverlay states the rule of a repair apart from the code under test: got has all of want, all of have
// that want does not name, in its order, and nothing else.
func requireOverlay(t *rapid.T, have, want, got map[string]any) {
	all := maps.Clone(have)
	maps.Copy(all, want)
	require.Len(t, got, len(all))
	for key, expected := range all {
		switch old := have[key]; {
		case old == nil || want[key] == nil || key == "args" || !isCollection(old):
			require.Equal(t, asJSON(expected), asJSON(got[key]), key)
		case strings.HasSuffix(key, "map"):
			requireOverlay(t, old.(map[string]any), want[key].(map[string]any), got[key].(map[string]any))
		default:
			requireItems(t, key, old.([]any), want[key].([]any), got[key].([]any))
		}
	}
}

func requireItems(t *rapid.T, key string, have, want, got []any) {
	same := func(a any) func(any) bool {
		return func(b any) bool {
			switch key {
			case "named":
				return a.(map[string]any)["name"] == b.(map[string]any)["name"]
			case "volumeMounts":
				return a.(map[string]any)["mountPath"] == b.(map[string]any)["mountPath"]
			}
			return asJSON(a) == asJSON(b)
		}
	}
	added := slices.DeleteFunc(slices.Clone(want), func(item any) bool { return slices.ContainsFunc(have, same(item)) })
	require.Len(t, got, len(have)+len(added))
	for _, item := range added {
		at := slices.IndexFunc(got, same(item))
		require.Equal(t, asJSON(item), asJSON(got[at]))
		got = slices.Delete(slices.Clone(got), at, at+1)
	}
	for i, item := range have {
		table, isTable := item.(map[string]any)
		if at := slices.IndexFunc(want, same(item)); at >= 0 && isTable {
			requireOverlay(t, table, want[at].(map[string]any), got[i].(map[string]any))
		} else {
			require.Equal(t, asJSON(item), asJSON(got[i]))
		}
	}
}

func isCollection(value any) bool { return strings.ContainsAny(asJSON(value)[:1], "[{") }

func asJSON(value any) string {
	data, _ := json.Marshal(value)
	return string(data)
}

// written saves a table in one of the styles of a format, with comments if it has them.
func written(t *rapid.T, format string, table map[string]any) string {
	var out strings.Builder
	other := rapid.Bool().Draw(t, "other style")
	switch format {
	case JSON:
		encoder := json.NewEncoder(&out)
		encoder.SetIndent("", rapid.SampledFrom([]string{"", "  ", "\t"}).Draw(t, "indent"))
		require.NoError(t, encoder.Encode(table))
	case JSONC:
		data, err := json.MarshalIndent(table, "", "  ")
		require.NoError(t, err)
		if other {
			data = regexp.MustCompile(`\n *[\]}]`).ReplaceAll(data, []byte(",$0"))
		}
		for i, line := range strings.Split(string(data), "\n") {
			fmt.Fprintf(&out, rapid.SampledFrom([]string{"%s // # note%d\n", "%s /* # note%d\n*/\n"}).Draw(t, "comment"), line, i)
		}
	case TOML:
		require.NoError(t, toml.NewEncoder(&out).SetTablesInline(other).SetIndentTables(true).SetArraysMultiline(!other).Encode(table))
		lines := strings.Split(out.String(), "\n")
		out.Reset()
		for i, line := range lines {
			fmt.Fprintf(&out, "%s # note%d\n", line, i)
		}
	case YAML:
		var root yaml.Node
		require.NoError(t, root.Encode(table))
		count := 0
		var restyle func(n *yaml.Node, inFlow bool)
		restyle = func(n *yaml.Node, inFlow bool) {
			if n.Kind != yaml.ScalarNode && rapid.IntRange(0, 4).Draw(t, "flow") == 4 {
				n.Style, inFlow = yaml.FlowStyle, true
			}
			for i, child := range n.Content {
				if count++; !inFlow && child.Kind == yaml.ScalarNode && (n.Kind != yaml.MappingNode || i%2 == 1) {
					child.LineComment = fmt.Sprint("note", count)
				}
				if child.Tag == "!!str" && other {
					child.Style = yaml.DoubleQuotedStyle
				}
				restyle(child, inFlow)
			}
		}
		restyle(&root, false)
		encoder := yaml.NewEncoder(&out)
		encoder.SetIndent(rapid.SampledFrom([]int{2, 4}).Draw(t, "indent"))
		require.NoError(t, encoder.Encode(&root))
	}
	if rapid.Bool().Draw(t, "windows") {
		return textfile.BOM + strings.ReplaceAll(out.String(), "\n", "\r\n")
	}
	return out.String()
}

func TestRepairLeavesOtherValuesAndCommentsAlone(t *testing.T) {
	comment := regexp.MustCompile(`# note\d+`)
	for format, decode := range map[string]func([]byte, any) error{
		JSON: json.Unmarshal, TOML: toml.Unmarshal, YAML: yaml.Unmarshal,
		JSONC: func(data []byte, into any) error { return json.Unmarshal([]byte(standardJSON(string(data))), into) },
	} {
		t.Run(format, rapid.MakeCheck(func(t *rapid.T) {
			have, want := tree(t, 2), tree(t, 2)
			text, wanted := written(t, format, have), parse(t, format, written(t, format, want))
			require.Empty(t, compare(t, parse(t, format, written(t, format, want)), wanted), "style makes no difference")

			result, err := Repair(context.Background(), parse(t, format, text), template(t, wanted))
			require.NoError(t, err, text)
			decoded := map[string]any{}
			require.NoError(t, decode([]byte(strings.TrimPrefix(result, textfile.BOM)), &decoded))
			requireOverlay(t, have, want, decoded)
			require.Equal(t, comment.FindAllString(text, -1), comment.FindAllString(result, -1))
			if strings.HasPrefix(text, textfile.BOM) {
				require.True(t, strings.HasPrefix(result, textfile.BOM))
				require.Equal(t, strings.Count(result, "\n"), strings.Count(result, "\r\n"))
			}

			again, err := Repair(context.Background(), parse(t, format, result), template(t, wanted))
			require.NoError(t, err)
			require.Equal(t, result, again)
		}))
	}
}
