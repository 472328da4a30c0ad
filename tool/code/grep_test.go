package code_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestSearchCode(t *testing.T) {
	f := setup(t, files{"a.go": "\xEF\xBB\xBFf(x)\r\nF(y)\r\n", "src/b.ts": "f(x)", "src/c.ps1": "\xFF\xFEz\x00"})
	for want, in := range map[string]args{
		"a.go:1:f(x)\nsrc/b.ts:1:f(x)":      {"pattern": `^f\(.\)$`},
		"a.go:2:F(y)":                       {"pattern": "f(Y", "literal": true, "ignore_case": true},
		"a.go\nsrc/b.ts":                    {"pattern": `\(`, "output": "files"},
		"a.go (2 lines)\nsrc/b.ts (1 line)": {"pattern": `\(`, "output": "count"},
		"src/b.ts:1:f(x)":                   {"pattern": "x", "glob": "*.ts"},
		"src/c.ps1:1:z":                     {"pattern": ".", "path": "src", "glob": "c.*"},
		"[No matches.]":                     {"pattern": "^$"},
	} {
		assert.Equal(t, want, f.call("search_code", in).Text)
	}
}

func TestSearchShowsAWindowOfAHugeLine(t *testing.T) {
	half := strings.Repeat("語", 700_000)
	f := setup(t, files{"a": strings.Repeat("z", 200_000) + "\nwanted\n", "b": half + "wanted" + half})
	assert.Regexp(t, `^a:2:wanted\nb:1:\[\d+ bytes cut\]語+wanted語+\[\d+ bytes cut\]$`, f.call("search_code", args{"pattern": "wanted"}).Text)
}

func TestIgnoredFilesAreReportedAndCanBeNamed(t *testing.T) {
	f := setup(t, files{".gitignore": "/out/", "out/a": "wanted", "bin": "wanted\x00"})
	assert.Equal(t, "[No matches. Skipped: 1 git-ignored, 1 binary.]", f.call("search_code", args{"pattern": "wanted"}).Text)
	assert.Equal(t, "out/a:1:wanted", f.call("search_code", args{"pattern": "wanted", "path": "out"}).Text)
	assert.Equal(t, "1\twanted", f.call("read_file", args{"path": "out/a"}).Text)
}
