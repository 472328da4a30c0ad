package cli

import (
	"math"
	"strconv"
	"strings"

	"github.com/spf13/pflag"

	"github.com/tenon-go/tenon"
	"github.com/tenon-go/tenon/internal/home"
	"github.com/tenon-go/tenon/runs"
)

// latestRun is the value of a bare --resume. No run can have it for an id.
const latestRun = "<latest>"

// commonFlags are those that every flow gets, as far as it has a use for them.
type commonFlags struct {
	repo, config, envFile, runsDir  string
	provider, model, baseURL        string
	runID, resume, rerunFrom        string
	fallbackModels                  []string
	answers, exports                []string
	maxCost                         float64
	maxTokens                       int
	json, noProgress, verbose       bool
	cleanup, noCleanup              bool
	repeatSideEffects, strictResume bool
	list, graph                     bool
	sandbox                         tenon.SandboxFlags
}

func (p *Program) declareFlags(group *Program, set *FlagSet, d description, several bool) *commonFlags {
	f := &commonFlags{}
	set.SortFlags = false
	switch d.repo {
	case Required:
		set.StringVar(&f.repo, "repo", "", "the repository: a `DIR|URL` (default: the current directory)")
	case Optional:
		set.StringVar(&f.repo, "repo", "", "the repository: a `DIR|URL`")
	}
	if d.model != Unused {
		set.StringVar(&f.provider, "provider", "", "the provider's `NAME`: "+strings.Join(p.providerNames(group), ", ")+" or none")
		set.StringVar(&f.model, "model", "", "the model's `NAME`")
		set.StringArrayVar(&f.fallbackModels, "fallback-model", nil, "while the model is out of service, use the one of this `NAME` at the same endpoint")
		set.StringVar(&f.baseURL, "base-url", "", "the provider's `URL`")
		set.Float64Var(&f.maxCost, "max-cost", 0, "spend at most this many `USD`, over all resumes")
		set.IntVar(&f.maxTokens, "max-tokens", 0, "use at most `N` tokens, in and out, over all resumes")
	}
	set.StringVar(&f.config, "config", "", "read settings from this TOML `FILE`")
	set.StringVar(&f.envFile, "env-file", "", "read variables from this `FILE`")
	set.StringVar(&f.runsDir, "runs", "", "the `DIR` where runs are kept (default: "+runs.DefaultDir+")")
	if !d.noRun {
		set.StringVar(&f.runID, "run-id", "", "give the run this `ID`")
		set.StringVar(&f.resume, "resume", "", "``go on with the latest unfinished run, or with --resume=ID") // The backquotes keep help from showing "--resume ID".
		set.Lookup("resume").NoOptDefVal = latestRun
		set.StringVar(&f.rerunFrom, "rerun-from", "", "with --resume, make this `STEP` again, and all that depends on it")
		set.BoolVar(&f.repeatSideEffects, "repeat-side-effects", false, "with --resume, consent to making side effects again")
		set.BoolVar(&f.strictResume, "strict-resume", false, "refuse to resume with another system prompt, set of tools or model")
		set.StringArrayVar(&f.answers, "answer", nil, "with --resume, answer a question that the run waits at: `PAUSE=VALUE`")
		set.BoolVar(&f.cleanup, "cleanup", false, "delete the run once it has succeeded")
		set.BoolVar(&f.noCleanup, "no-cleanup", false, "keep the run, whatever the flow's default")
	}
	set.BoolVar(&f.json, "json", false, "print one JSON document, also on failure")
	set.StringArrayVar(&f.exports, "export", nil, "write the result to this `FILE` too, in the format of its extension")
	set.BoolVar(&f.noProgress, "no-progress", false, "show no progress")
	set.BoolVarP(&f.verbose, "verbose", "v", false, "log each event in place of the progress")
	set.BoolVar(&f.graph, "graph", false, "print the workflow as Mermaid")
	set.BoolVar(&f.list, "list", false, "list the flows")
	set.String("flow", "", "run the flow of this `NAME`")
	set.Lookup("graph").Hidden = !d.hasGraph
	set.Lookup("list").Hidden, set.Lookup("flow").Hidden = !several, !several
	return f
}

func (f *commonFlags) check(set *FlagSet, d description) error {
	// An unset shell variable must not come to mean "here" or "start anew".
	for _, name := range []string{"repo", "config", "env-file", "runs", "run-id", "resume", "rerun-from"} {
		if set.Changed(name) && set.Lookup(name).Value.String() == "" {
			return Usagef("--%s has an empty value", name)
		}
	}
	switch {
	case set.Changed("max-cost") && d.model != Unused && (!(f.maxCost > 0) || math.IsInf(f.maxCost, 0)):
		return Usagef("--max-cost must be more than 0")
	case set.Changed("max-tokens") && d.model != Unused && f.maxTokens <= 0:
		return Usagef("--max-tokens must be more than 0")
	case f.cleanup && f.noCleanup:
		return Usagef("give --cleanup or --no-cleanup, not both")
	case f.graph && !d.hasGraph:
		return Usagef("%s is not a workflow, and has no graph", d.name)
	case f.runID != "" && f.resume != "" && f.resume != latestRun && f.resume != f.runID:
		return Usagef("--run-id and --resume name different runs")
	case f.resume == "" && f.runID == "" && (f.rerunFrom != "" || len(f.answers) > 0):
		return Usagef("--rerun-from and --answer need --resume=ID")
	case f.repeatSideEffects && f.resume == "" && f.runID == "":
		return Usagef("--repeat-side-effects needs --resume=ID")
	case f.runID != "":
		return runs.CheckID(f.runID)
	}
	return nil
}

// checkHome refuses a ~ that cannot be expanded, which would make a folder of that name.
func checkHome(set *FlagSet, lookupEnv func(string) (string, bool)) (err error) {
	set.Visit(func(flag *pflag.Flag) {
		values := []string{flag.Value.String()}
		if list, ok := flag.Value.(pflag.SliceValue); ok {
			values = list.GetSlice()
		}
		for _, value := range values {
			if _, homeless := home.Expand(value, lookupEnv); homeless != nil {
				err = Usagef("--%s: %w", flag.Name, homeless)
			}
		}
	})
	return err
}

func (f *commonFlags) cleanupOr(fallback runs.Cleanup) runs.Cleanup {
	switch {
	case f.cleanup:
		return runs.CleanupOnSuccess
	case f.noCleanup:
		return runs.CleanupNever
	}
	return fallback
}

// wantsJSON serves for arguments that could not be parsed.
func wantsJSON(args []string) (wanted bool) {
	for _, arg := range args {
		if arg == "--" {
			break
		}
		if value, ok := strings.CutPrefix(arg, "--json="); ok {
			wanted, _ = strconv.ParseBool(value)
		}
		wanted = wanted || arg == "--json"
	}
	return wanted
}
