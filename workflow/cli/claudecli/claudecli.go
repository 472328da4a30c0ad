// Package claudecli adds --provider claude-code to a command line.
//
//	func main() { cli.Main(claudecli.Enable(cli.New(flow))) }
//
// With that provider a flow gets a claudecode.Agent in Env.Agent, and no Env.Provider. This is a package of
// its own so that other programs do not link the MCP SDK.
package claudecli

import (
	"math"
	"strconv"

	"github.com/tenon-go/tenon/agent"
	"github.com/tenon-go/tenon/agent/claudecode"
	"github.com/tenon-go/tenon/metrics"
	"github.com/tenon-go/tenon/provider"
	"github.com/tenon-go/tenon/runs"
	"github.com/tenon-go/tenon/workflow/cli"
)

// Enable adds the provider to p, and returns p.
func Enable(p *cli.Program) *cli.Program {
	if p.Agents == nil {
		p.Agents = map[string]func(*cli.Env, provider.Config) (agent.Agent, error){}
	}
	p.Agents[claudecode.Name] = build
	return p
}

func build(env *cli.Env, settings provider.Config) (agent.Agent, error) {
	switch {
	case len(env.Settings.Middleware.ApproveTools) > 0:
		return nil, cli.Usagef("approve_tools cannot hold with %s, which cannot wait for a person", claudecode.Name)
	case settings.BaseURL != "" && settings.APIKey == "":
		return nil, cli.Usagef("a base URL needs an api_key under [%s], so that your login is not sent to it", claudecode.Name)
	case len(env.Middleware()) > 0:
		env.Notef("warning: the middleware that is enabled does not apply to %s", claudecode.Name)
	}
	claude := &claudecode.Agent{Executor: env.Process.Executor, Dir: env.Process.Dir, Model: settings.Model, MaxTurns: env.Settings.MaxTurns}
	if env.Workspace != nil {
		claude.Dir = env.Workspace.Dir()
	}
	if text, _ := env.Process.LookupEnv("TENON_CLAUDE_MAX_COST"); text != "" {
		cost, err := strconv.ParseFloat(text, 64)
		if err != nil || !(cost > 0) || math.IsInf(cost, 1) {
			return nil, cli.Usagef("TENON_CLAUDE_MAX_COST must be a number of dollars above 0, and is %q", text)
		}
		claude.MaxCost = metrics.USD(cost)
	}

	token, _ := env.Process.LookupEnv("CLAUDE_CODE_OAUTH_TOKEN")
	env.Runs.Secrets = append(env.Runs.Secrets, runs.Secret(token))
	if settings.APIKey != "" {
		token = ""
	}
	// Empty values too: a key from the environment would be billed in place of the subscription.
	claude.Env = []string{"CLAUDE_CODE_OAUTH_TOKEN=" + token, "ANTHROPIC_API_KEY=" + string(settings.APIKey), "ANTHROPIC_BASE_URL=" + settings.BaseURL}
	if dir, _ := env.Process.LookupEnv("CLAUDE_CONFIG_DIR"); dir != "" {
		claude.Env = append(claude.Env, "CLAUDE_CONFIG_DIR="+dir)
	}
	return claude, nil
}
