package searchcmd

import (
	"context"
	"errors"
	"fmt"
	"path"
	"strings"

	"github.com/tenon-go/tenon/tool/code"
	"github.com/tenon-go/tenon/tool/search"
	"github.com/tenon-go/tenon/tool/workspace"
	"github.com/tenon-go/tenon/workflow/cli"
)

// A result is what is printed without and with --json.
type result struct {
	text     string
	document any
}

func excerpts(hits []search.Hit) result {
	const width = 300
	var text strings.Builder
	places := []search.Hit{}
	for _, hit := range hits {
		fmt.Fprintf(&text, "%s  (score %.3g)\n", code.Span{Path: hit.Path, Start: hit.Start, End: hit.End}, hit.Score)
		for i, line := range strings.Split(hit.Text, "\n") {
			if len(line) > width {
				line = fmt.Sprintf("%s[%d bytes cut]", strings.ToValidUTF8(line[:width], ""), len(line)-width)
			}
			fmt.Fprintf(&text, "%d\t%s\n", hit.Start+i, line)
		}
		text.WriteString("\n")
		hit.Text = ""
		places = append(places, hit)
	}
	return result{strings.TrimSuffix(text.String(), "\n"), places}
}

func grep(ctx context.Context, env *cli.Env, q code.GrepQuery) (result, error) {
	var text strings.Builder
	matches, count := []code.Match{}, 0
	skipped, err := code.Grep(ctx, env.Workspace, q, func(m code.Match) error {
		if count++; env.JSON {
			matches = append(matches, m)
		} else {
			text.WriteString(code.Span{Path: m.Path, Start: m.Line, End: m.Line}.String() + ":" + m.Text + "\n")
		}
		return nil
	})
	if errors.Is(err, path.ErrBadPattern) || errors.Is(err, workspace.ErrOutside) {
		return result{}, cli.Usagef("--glob: %w", err)
	} else if err != nil {
		return result{}, err
	}
	note(env, count, skipped)
	return result{text.String(), matches}, nil
}

func note(env *cli.Env, found int, skipped workspace.Skipped) {
	if found == 0 {
		env.Notef("No matches.")
	}
	if counts := skipped.String(); counts != "" {
		env.Notef("Skipped: %s.", counts)
	}
}
