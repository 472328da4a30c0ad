package audit_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/owenrumney/go-sarif/v3/pkg/report/v210/sarif"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/xeipuuv/gojsonschema"
	"github.com/yuin/goldmark"
	"go.yaml.in/yaml/v3"
	"pgregory.net/rapid"

	"github.com/tenon-go/tenon/workflow/audit"
)

// saying returns a report with that text wherever a model or a repository can put some.
func saying(text string) audit.Report {
	place := audit.Location{File: "a:b/größe 1#.sol", Start: 3, End: 4, Symbol: text, Snippet: text}
	return audit.Report{
		Detector: "audit", Summary: text, Overview: &audit.Overview{Architecture: text}, Files: []string{place.File}, Notes: []string{text},
		Findings: []audit.Finding{{
			ID: "0123456789abcdef", Title: text, Severity: audit.Critical, Confidence: audit.LowConfidence, Category: "logic", Detector: "audit",
			Location: place, Description: text, Scenario: text, Recommendation: text,
			Reproduction: &audit.Reproduction{Outcome: audit.Reproduced, File: text, Test: text},
		}},
		Unreviewed: []audit.Suspicion{{Title: text, Location: place, Reason: text}}, Unread: []audit.Gap{{File: text, Reason: text}},
	}
}

// sarifSchema takes the OASIS schema from go-sarif's source, whose own Validate judges a re-encoded copy.
func sarifSchema(t *testing.T) *gojsonschema.Schema {
	dir, err := exec.CommandContext(t.Context(), "go", "list", "-m", "-f", "{{.Dir}}", "github.com/owenrumney/go-sarif/v3").Output()
	require.NoError(t, err)
	source, err := os.ReadFile(filepath.Join(strings.TrimSpace(string(dir)), "pkg/report/v210/sarif/schema.go"))
	require.NoError(t, err)
	schema, err := gojsonschema.NewSchema(gojsonschema.NewStringLoader(strings.Split(string(source), "`")[1]))
	require.NoError(t, err)
	return schema
}

func TestSARIFValidatesAgainstItsSchema(t *testing.T) {
	schema := sarifSchema(t)
	problems := func(document string) []gojsonschema.ResultError {
		result, err := schema.Validate(gojsonschema.NewStringLoader(document))
		require.NoError(t, err)
		return result.Errors()
	}
	odd := export(t, saying("see [this](https://example.com)"), ".sarif")
	assert.Empty(t, problems(odd))
	assert.Empty(t, problems(export(t, audit.Report{Detector: "audit"}, ".sarif")))
	assert.Empty(t, problems(export(t, run(t, vaultProject(t), script{}.model(), audit.Request{}), ".sarif")))
	assert.NotEmpty(t, problems(strings.Replace(odd, `"level": "error"`, `"level": "grave"`, 1)))

	log, err := sarif.FromString(odd)
	require.NoError(t, err)
	result, rule := log.Runs[0].Results[0], log.Runs[0].Tool.Driver.Rules[0]
	assert.Equal(t, *rule.ID, *result.RuleID)
	assert.NotContains(t, []string{*rule.ShortDescription.Text, *rule.FullDescription.Text, *rule.Help.Text}, "")
	assert.Equal(t, "a%3Ab/gr%C3%B6%C3%9Fe%201%23.sol", *result.Locations[0].PhysicalLocation.ArtifactLocation.URI)
	assert.Equal(t, "0123456789abcdef:1", result.PartialFingerprints["primaryLocationLineHash"])
	assert.NotContains(t, *result.Message.Text, "](")
	assert.True(t, *log.Runs[0].Invocations[0].ExecutionSuccessful)

	leads, err := audit.ParseLeads(odd)
	require.NoError(t, err)
	assert.Equal(t, "a:b/größe 1#.sol", leads[0].File)
}

func TestTextStaysText(t *testing.T) {
	pieces := []string{
		"\n", "\r", " ", "\t", "```", "`", "# x", "- x", "---", "===", "<img src=x>", "![a](b)", "[a]: b", "**x**", "|", "\x1b[2J", "\u202e", "\u0085",
		"\u2028", "null", "no", "1e3", ": ", "é", "\\", "\x7f", "\ufeff",
	}
	texts := rapid.Map(rapid.SliceOfN(rapid.SampledFrom(pieces), 1, 6), func(parts []string) string { return strings.Join(parts, "") })
	for seed := range 300 {
		report := saying(texts.Example(seed) + "x")
		assert.False(t, strings.ContainsAny(report.Terminal()+report.Markdown(), "\x1b\r\u202e\u0085"))

		var page strings.Builder
		require.NoError(t, goldmark.Convert([]byte(report.Markdown()), &page))
		for _, tag := range []string{"<img", "<a href=\"b", "<hr", "raw HTML"} {
			require.NotContains(t, page.String(), tag, "%q", report.Summary)
		}
		require.Equal(t, 1, strings.Count(page.String(), "<h1>"))
		require.Equal(t, strings.Count(saying("x").Markdown(), "\n## "), strings.Count(page.String(), "<h2>"), "%q", report.Summary)
		require.Equal(t, 1, strings.Count(page.String(), "<h3>"))

		var tree map[string]any
		require.NoError(t, yaml.Unmarshal([]byte(export(t, report, ".yaml")), &tree), "%q", report.Summary)
		require.JSONEq(t, export(t, report, ".json"), encode(tree), "%q", report.Summary)
	}
}

func TestAReportOfNothingIsNotComplete(t *testing.T) {
	assert.True(t, audit.Report{}.Found())
	assert.Contains(t, export(t, audit.Report{}, ".JSON"), `"findings": []`)
	assert.ErrorIs(t, audit.Report{}.Export(&strings.Builder{}, ".pdf"), audit.ErrInvalid)
}
