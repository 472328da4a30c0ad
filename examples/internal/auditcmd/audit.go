// Package auditcmd defines the command line that `tenon audit` and examples/flows share.
package auditcmd

import (
	"github.com/tenon-go/tenon/workflow/audit"
	"github.com/tenon-go/tenon/workflow/audit/auditcli"
	"github.com/tenon-go/tenon/workflow/cli"
	"github.com/tenon-go/tenon/workflow/cli/claudecli"
)

// Program returns the command line.
func Program() *cli.Program {
	return claudecli.Enable(&cli.Program{
		Name: "flows", Short: "Audit your own code, with findings that are checked.", Default: "audit",
		Flows: []cli.Command{
			auditcli.Command(audit.General()),
			auditcli.Command(audit.Reentrancy()),
			auditcli.CommandWith(audit.Uniswap, uniswapFlags),
			auditcli.Command(audit.Review()),
		},
	})
}

// Review returns the detector "review" as a program of its own.
func Review() *cli.Program { return claudecli.Enable(cli.New(auditcli.Command(audit.Review()))) }

func uniswapFlags(flags *cli.FlagSet, opts *audit.UniswapOptions) {
	flags.StringVar(&opts.Version, "focus-version", "both", "the `VERSION` to check for: v2, v3 or both")
	flags.BoolVar(&opts.NoOracleCheck, "no-oracle-check", false, "leave out spot prices used as oracles")
	flags.BoolVar(&opts.NoSandwichCheck, "no-sandwich-check", false, "leave out slippage limits and deadlines")
}
