package code

import (
	"cmp"
	"context"

	"github.com/tenon-go/tenon/internal/phrase"
	"github.com/tenon-go/tenon/tool"
	"github.com/tenon-go/tenon/tool/code/analysis"
	"github.com/tenon-go/tenon/tool/workspace"
)

// Stack is what a repository is built with.
type Stack struct {
	// Languages come largest first.
	Languages []analysis.Language `json:"languages"`
	// Frameworks are the well-known ones that a manifest depends on, by name.
	Frameworks []string `json:"frameworks"`
	// Manifests are the paths of files such as go.mod, those nearest the root first.
	Manifests []string `json:"manifests"`
	// Problems name the manifests that could not be read, and why.
	Problems []string `json:"problems,omitempty"`
}

// StackTool returns detect_language_and_framework, which is [DetectStack].
func StackTool(ws *workspace.Workspace) tool.Tool {
	spec := tool.Spec{Name: "detect_language_and_framework", Description: "Reports the languages, frameworks and manifests.", ReadOnly: true}
	return tool.New(spec, func(ctx context.Context, _ struct{}) (string, error) {
		stack, err := DetectStack(ctx, ws)
		if err != nil {
			return "", err
		}
		text, limit := stack.String(), tool.ResultLimit(ctx)
		if len(text) > limit {
			text = window(text, 0, limit/2)
		}
		return text, nil
	})
}

// DetectStack is the short form of [analysis.DetectEnvironment]: the languages from file names, and
// the frameworks from manifests. It opens no source file.
func DetectStack(ctx context.Context, ws *workspace.Workspace) (Stack, error) {
	env, err := analysis.DetectEnvironment(ctx, ws, analysis.EnvironmentOptions{SkipSource: true})
	stack := Stack{Languages: env.Languages, Frameworks: env.Frameworks, Problems: env.Problems}
	for _, manifest := range env.Manifests {
		stack.Manifests = append(stack.Manifests, manifest.Path)
	}
	return stack, err
}

// String returns a few lines for a model. Each list stops at ten items and counts the rest.
func (s Stack) String() string {
	var languages, manifests []string
	for _, l := range s.Languages {
		languages = append(languages, l.String())
	}
	for _, name := range s.Manifests {
		manifests = append(manifests, printable(name))
	}
	text := "Languages: " + someOf(languages) + "\nFrameworks: " + someOf(s.Frameworks) + "\nManifests: " + someOf(manifests)
	if len(s.Problems) > 0 {
		text += "\nNot read: " + someOf(s.Problems)
	}
	return text
}

func someOf(items []string) string { return cmp.Or(phrase.List(items), "none found") }
