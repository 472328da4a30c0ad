package docs

import (
	"encoding/json"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tenon-go/tenon/internal/testkit/testenv"
)

const (
	root = "../../.."
	// tutorial has programs of several files, which TestGettingStarted builds and runs.
	tutorial = "docs/getting-started.md"
)

var (
	fencedBlock = regexp.MustCompile("(?ms)^```(.*?)\n(.*?)^```$")
	program     = regexp.MustCompile(`(?m)^package main$`)
)

// read returns the files whose paths match, with LF for their line ends.
func read(t *testing.T, pattern string) map[string]string {
	tree, matches, found := os.DirFS(root), regexp.MustCompile(pattern), map[string]string{}
	require.NoError(t, fs.WalkDir(tree, ".", func(name string, _ fs.DirEntry, err error) error {
		if err != nil || !matches.MatchString(name) {
			return err
		}
		text, err := fs.ReadFile(tree, name)
		found[name] = strings.ReplaceAll(string(text), "\r\n", "\n")
		return err
	}))
	return found
}

func pages(t *testing.T) map[string]string { return read(t, `^(docs/)?[\w-]+\.md$`) }

// chosen returns the pages to test. Set PAGES to a regular expression to test only some.
func chosen(t *testing.T) map[string]string {
	found, wanted := pages(t), regexp.MustCompile(os.Getenv("PAGES"))
	maps.DeleteFunc(found, func(page, _ string) bool { return !wanted.MatchString(page) })
	return found
}

func TestExcerptsComeFromCodeThatCompiles(t *testing.T) {
	var compiled strings.Builder
	for _, source := range read(t, `^examples/.*\.go$|(^|/)example\w*_test\.go$`) {
		compiled.WriteString(strings.Join(strings.Fields(source), " ") + "\n")
	}
	for page, text := range chosen(t) {
		t.Run(path.Base(page), func(t *testing.T) {
			for _, block := range fencedBlock.FindAllStringSubmatch(text, -1) {
				if block[1] == "go" && page != tutorial && !program.MatchString(block[2]) && !strings.Contains(compiled.String(), strings.Join(strings.Fields(block[2]), " ")) {
					t.Errorf("this block is in no Example:\n%s", block[2])
				}
			}
		})
	}
}

// TestProgramsPrintWhatIsShown links all the programs into one binary, since linking each would take minutes.
func TestProgramsPrintWhatIsShown(t *testing.T) {
	checkout, err := filepath.Abs(root)
	require.NoError(t, err)
	temp, overlay, outputs := t.TempDir(), map[string]string{}, map[string]string{}
	add := func(name, source string) {
		file := filepath.Join(temp, name+".go")
		require.NoError(t, os.WriteFile(file, []byte(source), 0o600))
		overlay[filepath.Join(checkout, "examples", "manual", name, "main.go")] = file
	}
	var imports, cases string
	for page, text := range chosen(t) {
		blocks := fencedBlock.FindAllStringSubmatch(text, -1)
		for i, block := range blocks {
			if block[1] != "go" || page == tutorial || !program.MatchString(block[2]) {
				continue
			}
			assert.NotContains(t, block[2], "/internal/", page)
			name := fmt.Sprint(strings.NewReplacer("/", "_", "-", "_", ".md", "_").Replace(page), i)
			add(name, program.ReplaceAllString(block[2], "package "+name)+"\nfunc RunMain() { main() }\n")
			imports += fmt.Sprintf("import %q\n", "github.com/tenon-go/tenon/examples/manual/"+name)
			cases += fmt.Sprintf("case %q: %[1]s.RunMain()\n", name)
			if i+1 < len(blocks) && blocks[i+1][1] == "text output" {
				outputs[name] = blocks[i+1][2]
			}
		}
	}
	add("all", "package main\nimport \"os\"\n"+imports+"func main() { switch os.Getenv(\"PROGRAM\") {\n"+cases+"} }\n")
	replacements, err := json.Marshal(map[string]map[string]string{"Replace": overlay})
	require.NoError(t, err)
	require.NoError(t, os.WriteFile(filepath.Join(temp, "overlay.json"), replacements, 0o600))
	binary := filepath.Join(temp, "programs.exe")
	build := exec.Command(testenv.Program(t, "go"), "build", "-buildvcs=false", "-ldflags=-s", "-overlay", filepath.Join(temp, "overlay.json"), "-o", binary, "./examples/manual/all")
	build.Dir = checkout
	out, err := build.CombinedOutput()
	require.NoError(t, err, string(out))

	for name, want := range outputs {
		t.Run(name, func(t *testing.T) {
			var stderr strings.Builder
			run := exec.CommandContext(t.Context(), binary)
			run.Dir, run.Stderr = t.TempDir(), &stderr
			run.Env = []string{"PROGRAM=" + name, "PATH=" + os.Getenv("PATH"), "HOME=" + t.TempDir()}
			out, err := run.Output()
			if strings.Contains(stderr.String(), "cannot be run in a sandbox") {
				testenv.Missing(t, stderr.String())
			}
			require.NoError(t, err, stderr.String())
			assert.Equal(t, strings.TrimSpace(want), strings.TrimSpace(string(out)))
		})
	}
}

func TestLinksLeadSomewhere(t *testing.T) {
	all, anchors := pages(t), map[string]bool{}
	heading, punctuation := regexp.MustCompile(`(?m)^#+ (.*)$`), regexp.MustCompile(`[^\pL\pN_ -]`)
	for page, text := range all {
		all[page] = fencedBlock.ReplaceAllString(text, "")
		for _, match := range heading.FindAllStringSubmatch(all[page], -1) {
			anchors[page+"#"+strings.ReplaceAll(punctuation.ReplaceAllString(strings.ToLower(match[1]), ""), " ", "-")] = true
		}
	}
	for page := range chosen(t) {
		text := all[page]
		t.Run(path.Base(page), func(t *testing.T) {
			if path.Dir(page) == "docs" && page != "docs/README.md" && !strings.Contains(all["docs/README.md"], "("+path.Base(page)+")") {
				t.Error("the index does not list this page")
			}
			for _, link := range regexp.MustCompile(`\]\(([^):\s]*?)(#[^)\s]*)?\)`).FindAllStringSubmatch(regexp.MustCompile("`[^`\n]*`").ReplaceAllString(text, ""), -1) {
				target := page
				if link[1] != "" {
					target = path.Join(path.Dir(page), link[1])
				}
				if _, err := os.Stat(filepath.Join(root, target)); err != nil || link[2] != "" && !anchors[target+link[2]] {
					t.Errorf("%s%s is not there", link[1], link[2])
				}
			}
		})
	}
}
