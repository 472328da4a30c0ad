package recipe

import (
	"cmp"
	"context"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"

	"go.yaml.in/yaml/v3"

	"github.com/tenon-go/tenon/tool/shell"
	"github.com/tenon-go/tenon/tool/workspace"
)

// AstGrep runs ast-grep rules, one a YAML document, in a single pass. It needs no build, and reads no
// sgconfig.yml of the repository, since that can name code to load. The zero value works.
type AstGrep struct {
	// Timeout bounds one run. It defaults to 20 minutes.
	Timeout time.Duration
}

// Info implements [Engine].
func (AstGrep) Info() EngineInfo {
	return EngineInfo{Name: astGrepName, Guide: DefaultPrompts()[astGrepName]}
}

// Ready implements [Engine].
func (AstGrep) Ready(ctx context.Context, ws *workspace.Workspace) error {
	return probe(ctx, ws.Executor(), shell.Command{Args: []string{astGrepName}, Dir: ws.Dir()}).err()
}

type astRule struct {
	ID       string               `yaml:"id"`
	Language string               `yaml:"language"`
	Rule     yaml.Node            `yaml:"rule"`
	Fix      yaml.Node            `yaml:"fix"`
	Rest     map[string]yaml.Node `yaml:",inline"`
}

// Check implements [Engine]. It has ast-grep compile the rules.
func (a AstGrep) Check(ctx context.Context, executor shell.Executor, recipe string) error {
	rules, err := documents[astRule](recipe)
	if err != nil {
		return err
	}
	for i, rule := range rules {
		if rule.ID == "" || rule.Language == "" || rule.Rule.IsZero() || rule.Fix.IsZero() {
			return recipef("rule %d needs the keys id, language, rule and fix", i+1)
		}
		if slices.ContainsFunc(rules[:i], func(other astRule) bool { return other.ID == rule.ID }) {
			return recipef("two rules have the id %q", rule.ID)
		}
	}
	return a.scan(recipe, func(cmd shell.Command) error {
		cmd.Dir = cmd.Shares[0] // It has no code.
		_, err := runEngine(ctx, executor, cmd, cmd.Dir)
		return err
	})
}

// Apply implements [Engine].
func (a AstGrep) Apply(ctx context.Context, ws *workspace.Workspace, recipe string) error {
	rules, err := documents[astRule](recipe)
	if err != nil {
		return err
	}
	return a.scan(recipe, func(cmd shell.Command) error {
		if _, err := runIn(ctx, ws, cmd); err != nil {
			return err
		}
		return unparsedByAstGrep(ctx, ws, rules)
	})
}

// scan gives run the command that rewrites its working directory.
func (a AstGrep) scan(recipe string, run func(shell.Command) error) error {
	if strings.ContainsRune(recipe, 0) {
		return recipef("it is not text")
	}
	return withFiles(map[string]string{"sgconfig.yml": "ruleDirs: []\n"}, func(temp string) error {
		// Inline, a rule's "files" start at the working directory; in a file they would start beside it.
		return run(shell.Command{Shares: []string{temp}, Timeout: cmp.Or(a.Timeout, defaultTimeout), Args: []string{
			astGrepName, "scan", "--config=" + filepath.Join(temp, "sgconfig.yml"), "--inline-rules=" + recipe,
			"--update-all", "--color=never", "--no-ignore=hidden", "--no-ignore=parent", "--no-ignore=global", "--globs=!.git",
			"--no-ignore=vcs", // The only ignored files in a copy are tracked ones.
		}})
	})
}

var metavariable = regexp.MustCompile(`\$[A-Z_]|\$\$\$`)

// WithoutLiterals implements [Engine]. A rule is literal if it matches no metavariable.
func (AstGrep) WithoutLiterals(recipe string) (string, error) {
	rules, err := documents[astRule](recipe)
	if err != nil {
		return "", err
	}
	general := slices.DeleteFunc(slices.Clone(rules), func(rule astRule) bool {
		utils := rule.Rest["utils"]
		return !hasMetavariable(&rule.Rule) && !hasMetavariable(&utils)
	})
	if len(general) == len(rules) {
		return recipe, nil
	}
	return joinDocuments(general)
}

func hasMetavariable(node *yaml.Node) bool {
	return metavariable.MatchString(node.Value) || slices.ContainsFunc(node.Content, hasMetavariable)
}
