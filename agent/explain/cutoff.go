package explain

import (
	"context"
	"regexp"
	"strings"

	"github.com/tenon-go/tenon/agent"
	"github.com/tenon-go/tenon/provider"
	"github.com/tenon-go/tenon/runs"
)

const cutOffMark = "[cut off]"

// wholeSentences ends with the last of them on a line. The number of a list's item is none.
var wholeSentences = regexp.MustCompile(`^.*\pL.*[.!?]\s`)

// keepCutOff takes an answer that reached the output limit as far as it got, where asking again would pay for
// the same reply: from a model that is reciting code, or that has no tools.
func keepCutOff(next agent.ModelFunc) agent.ModelFunc {
	return func(ctx context.Context, req *provider.Request) (*provider.Response, error) {
		resp, err := next(ctx, req)
		if err != nil || resp.Stop != provider.StopLength || len(resp.Message.Calls()) > 0 {
			return resp, err
		}
		text, reciting := wholePart(resp.Message.Text())
		if text == "" || !reciting && len(req.Tools) > 0 {
			return resp, nil
		}
		runs.Warnf(ctx, "the answer was cut off at the output limit, and is kept as far as it got")
		kept := *resp
		kept.Stop, kept.Message = provider.StopEnd, provider.TextMessage(provider.RoleAssistant, text+"\n\n"+cutOffMark)
		return &kept, nil
	}
}

// wholePart drops the unfinished end of text, where half a line number would cite other lines, and closes
// its code block. It is empty if there is nothing but code.
func wholePart(text string) (whole string, inCode bool) {
	end := strings.LastIndexByte(text, '\n') + 1
	whole, last := text[:end], text[end:]
	hasProse := false
	for line := range strings.Lines(whole) {
		if isFence(line) {
			inCode = !inCode
		} else if !inCode && strings.TrimSpace(line) != "" {
			hasProse = true
		}
	}
	if inCode {
		whole += "```"
	} else if sentences := wholeSentences.FindString(last); sentences != "" {
		whole, hasProse = whole+sentences, true
	}
	if !hasProse {
		return "", inCode
	}
	return strings.TrimSpace(whole), inCode
}

func isFence(line string) bool { return strings.HasPrefix(strings.TrimSpace(line), "```") }
