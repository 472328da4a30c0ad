package document

import (
	"encoding/xml"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/magiconair/properties"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/tenon-go/tenon/internal/textfile"
)

// settings are values by group and key.
type settings map[[2]string]string

func (s settings) keysOf(group string) (keys []string) {
	for name := range s {
		if name[0] == group {
			keys = append(keys, name[1])
		}
	}
	slices.Sort(keys)
	return keys
}

var groups = []string{"one", "two", "three"}

// A flatCodec writes and reads settings without the code under test. note gives a new comment's text.
type flatCodec struct {
	values []string
	write  func(t *rapid.T, s settings, note func() string) string
	read   func(t *rapid.T, text string) settings
}

var flatCodecs = map[string]flatCodec{
	Properties: {[]string{"1", "", "a=b:c", "é語😀", " pad ", `c:\d\`, "one\ntwo", "#x", "${x}", "=x"}, writeProperties, readProperties},
	INI:        {[]string{"1", "", "a=b:c", "é語", `"q"`, `c:\d`, "a#b", "%(x)s", "[x]"}, writeINI, readINI},
	XML:        {[]string{"1", "a<b & c", "é語", `"q"`, "it's", "one\ntwo", "]]>", "${x}"}, writeXML, readXML},
}

func writeProperties(t *rapid.T, s settings, note func() string) (text string) {
	separator := rapid.SampledFrom([]string{"=", " = ", ":", " "}).Draw(t, "separator")
	escape := strings.NewReplacer(`\`, `\\`, "\n", "\\n\\\n  ", " ", `\ `, "=", `\=`)
	for _, group := range groups {
		for _, key := range s.keysOf(group) {
			text += "# " + note() + "\n" + group + "." + key + separator + escape.Replace(s[[2]string{group, key}]) + "\n"
		}
	}
	return text
}

func readProperties(t *rapid.T, text string) settings {
	loader := properties.Loader{Encoding: properties.UTF8, DisableExpansion: true}
	loaded, err := loader.LoadBytes([]byte(strings.ReplaceAll(text, `\ud83d\ude00`, "😀") + "\n")) // It joins no surrogates.
	require.NoError(t, err)
	s := settings{}
	for name, value := range loaded.Map() {
		group, key, _ := strings.Cut(name, ".")
		s[[2]string{group, key}] = value
	}
	return s
}

func writeINI(t *rapid.T, s settings, note func() string) (text string) {
	separator, indent := rapid.SampledFrom([]string{"=", " = ", ": "}).Draw(t, "separator"), rapid.SampledFrom([]string{"", "\t"}).Draw(t, "indent")
	for _, group := range groups {
		for i, key := range s.keysOf(group) {
			if i == 0 {
				text += "[" + group + "]\n"
			}
			text += "; " + note() + "\n" + indent + key + separator + s[[2]string{group, key}] + "\n"
		}
	}
	return text
}

func readINI(t *rapid.T, text string) settings {
	s, group := settings{}, ""
	for line := range strings.Lines(text) {
		if line = strings.TrimSpace(line); strings.HasPrefix(line, "[") {
			group = strings.Trim(line, "[]")
		} else if line != "" && line[0] != ';' {
			at := strings.IndexAny(line, "=:")
			name := [2]string{group, strings.TrimSpace(line[:at])}
			require.NotContains(t, s, name)
			s[name] = strings.TrimSpace(line[at+1:])
		}
	}
	return s
}

// writeXML gives the key a as an attribute, and the others as elements.
func writeXML(t *rapid.T, s settings, note func() string) string {
	var out strings.Builder
	gap := rapid.SampledFrom([]string{"", "\n", "\n\t"}).Draw(t, "gap")
	out.WriteString("<config>")
	for _, group := range groups {
		var attribute, children string
		for _, key := range s.keysOf(group) {
			var value strings.Builder
			require.NoError(t, xml.EscapeText(&value, []byte(s[[2]string{group, key}])))
			if key == "a" {
				attribute = " a='" + value.String() + "'"
			} else {
				children += fmt.Sprintf("%s<%s>%s</%[2]s><!-- %[4]s -->", gap, key, &value, note())
			}
		}
		if children != "" {
			fmt.Fprintf(&out, "%s<group name=%q%s>%s%[1]s</group>", gap, group, attribute, children)
		} else if attribute != "" {
			fmt.Fprintf(&out, "%s<group name=%q%s/>", gap, group, attribute)
		}
	}
	return out.String() + gap + "</config>\n"
}

func readXML(t *rapid.T, text string) settings {
	var config struct {
		Groups []struct {
			Name     string `xml:"name,attr"`
			A        string `xml:"a,attr"`
			Children []struct {
				XMLName xml.Name
				Text    string `xml:",chardata"`
			} `xml:",any"`
		} `xml:"group"`
	}
	require.NoError(t, xml.Unmarshal([]byte(text), &config))
	s := settings{}
	for _, group := range config.Groups {
		require.Empty(t, s.keysOf(group.Name))
		if group.A != "" {
			s[[2]string{group.Name, "a"}] = group.A
		}
		for _, child := range group.Children {
			name := [2]string{group.Name, child.XMLName.Local}
			require.NotContains(t, s, name)
			s[name] = child.Text
		}
	}
	return s
}

func TestRepairOfPropertiesINIAndXMLLeavesTheRestAlone(t *testing.T) {
	comment := regexp.MustCompile(`note\d+`)
	name := rapid.Custom(func(t *rapid.T) [2]string {
		return [2]string{rapid.SampledFrom(groups).Draw(t, "group"), rapid.SampledFrom([]string{"a", "b", "c-d", "e.f"}).Draw(t, "key")}
	})
	for format, codec := range flatCodecs {
		t.Run(format, rapid.MakeCheck(func(t *rapid.T) {
			notes := 0
			note := func() string { notes++; return fmt.Sprint("note", notes) }
			draw := rapid.MapOfN(name, rapid.SampledFrom(codec.values), 0, 8)
			have, want := settings(draw.Draw(t, "have")), settings(draw.Draw(t, "want"))
			text, wanted := codec.write(t, have, note), template(t, parse(t, format, codec.write(t, want, note)))
			if rapid.Bool().Draw(t, "no final newline") {
				text = strings.TrimSuffix(text, "\n")
			}
			if rapid.Bool().Draw(t, "windows") {
				text = textfile.BOM + strings.ReplaceAll(text, "\n", "\r\n")
			}

			result, err := Repair(t.Context(), parse(t, format, text), wanted)
			require.NoError(t, err, text)
			maps.Copy(have, want)
			require.Equal(t, have, codec.read(t, strings.ReplaceAll(strings.TrimPrefix(result, textfile.BOM), "\r\n", "\n")), result)
			require.Equal(t, comment.FindAllString(text, -1), comment.FindAllString(result, -1))

			again, err := Repair(t.Context(), parse(t, format, result), wanted)
			require.NoError(t, err)
			require.Equal(t, result, again)
		}))
	}
}
