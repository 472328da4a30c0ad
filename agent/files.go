package agent

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/tenon-go/tenon/internal/media"
	"github.com/tenon-go/tenon/provider"
	"github.com/tenon-go/tenon/runs"
	"github.com/tenon-go/tenon/tool"
)

// Why a model is not shown a file.
var (
	errCrowdedOut = errors.New("it was removed to make room for newer files")
	errRejected   = errors.New("the model's service rejected the request that had it")
	errNoRoom     = errors.New("it does not fit in what is left of the context window")
)

// CheckFiles returns the error with which a [Loop] on that model refuses files as Request.Files. It matches
// [ErrInvalid] for files that are damaged or past the limits, and errors.ErrUnsupported for a kind that the
// model does not take.
func CheckFiles(model provider.Info, files ...provider.File) error {
	if err := checkLimits(files); err != nil {
		return fmt.Errorf("%w: %w", ErrInvalid, err)
	}
	for _, f := range files {
		if err := takes(model, media.File(f)); err != nil {
			return fmt.Errorf("%w: %s cannot be attached: %w", errors.ErrUnsupported, media.File(f).Label(), err)
		}
	}
	return nil
}

func checkLimits(files []provider.File) error {
	var load media.Load
	for _, file := range files {
		f := media.File(file)
		err := f.Check()
		if err == nil {
			err = load.Add(f)
		}
		if err != nil {
			return fmt.Errorf("%s cannot be attached: %w", f.Label(), err)
		}
	}
	return nil
}

func takes(model provider.Info, f media.File) error {
	if isPDF := f.MediaType == media.PDF; isPDF && model.PDFs || !isPDF && model.Images {
		return nil
	}
	return fmt.Errorf("the model %s takes no %s", model.Model, f.Kind())
}

// checkAttachments is for the files that await a reply. A replay calls no model, so any will do.
func checkAttachments(ctx context.Context, model provider.Info, files []provider.File) error {
	if len(files) == 0 || runs.Replaying(ctx) {
		return nil
	}
	for _, f := range files {
		if err := checkSecrets(ctx, media.File(f)); err != nil {
			return fmt.Errorf("%w: %s cannot be attached: %w", ErrInvalid, media.File(f).Label(), err)
		}
	}
	return CheckFiles(model, files...)
}

func checkSecrets(ctx context.Context, f media.File) error {
	return f.CheckSecrets(func(text string) string { return runs.Redact(ctx, text) })
}

// unansweredFiles returns the files of the user's messages at the end of a history.
func unansweredFiles(history []provider.Message) (files []provider.File) {
	for _, message := range slices.Backward(history) {
		if message.Role != provider.RoleUser {
			break
		}
		files = append(message.Files(), files...)
	}
	return files
}

// message returns what the user says, if anything.
func (req *Request) message(ctx context.Context) (message provider.Message, said bool) {
	files := slices.Clone(req.Files)
	for i := range files {
		files[i].Name = runs.Redact(ctx, files[i].Name)
	}
	message = provider.UserMessage(runs.Redact(ctx, req.Prompt), files...)
	return message, len(message.Parts) > 0
}

// screenFiles keeps the files of a tool's result that can be sent in room tokens, and says so of each other one.
func screenFiles(ctx context.Context, name string, result tool.Result, model provider.Info, room int) tool.Result {
	var load media.Load
	files := result.Files
	result.Files = nil
	for i, file := range files {
		if i == media.MaxFiles {
			result.Text = withNotice(result.Text, fmt.Sprintf("[%d more files are not shown]", len(files)-i))
			warn(ctx, name, "%d files of the result of %s are left out", len(files)-i, name)
			break
		}
		file.Name = runs.Redact(ctx, file.Name)
		f := media.File(file)
		tokens, _ := f.Shape().Tokens(model.Model)
		err := errNoRoom
		if problem := cmp.Or(f.Check(), takes(model, f), checkSecrets(ctx, f)); problem != nil {
			err = problem
		} else if tokens <= room {
			err = load.Add(f)
		}
		if err != nil {
			result.Text = withNotice(result.Text, f.Notice(err))
			warn(ctx, name, "%s from %s is not shown to the model: %v", f.Label(), name, err)
			continue
		}
		result.Files, room = append(result.Files, file), room-tokens
	}
	return result
}

func withNotice(text, notice string) string { return strings.TrimPrefix(text+"\n"+notice, "\n") }

// dropFiles puts a sentence in place of each file that judge gives a reason against. It asks from the newest
// message back, with the message's index. If nothing is dropped, it returns messages itself.
func dropFiles(messages []provider.Message, judge func(at int, f media.File) error) (kept []provider.Message, dropped int) {
	kept = messages
	for i, message := range slices.Backward(messages) {
		var parts []provider.Part
		for j, part := range message.Parts {
			before := dropped
			if part.File != nil {
				if err := judge(i, media.File(*part.File)); err != nil {
					part, dropped = provider.Part{Text: media.File(*part.File).Notice(err) + "\n"}, dropped+1
				}
			} else if part.Result != nil && len(part.Result.Files) > 0 {
				result := *part.Result
				result.Files = nil
				for _, f := range part.Result.Files {
					if err := judge(i, media.File(f)); err != nil {
						result.Text, dropped = withNotice(result.Text, media.File(f).Notice(err)), dropped+1
					} else {
						result.Files = append(result.Files, f)
					}
				}
				part.Result = &result
			}
			if dropped > before {
				if parts == nil {
					parts = slices.Clone(message.Parts)
				}
				parts[j] = part
			}
		}
		if parts != nil {
			if &kept[0] == &messages[0] {
				kept = slices.Clone(messages)
			}
			kept[i].Parts = parts
		}
	}
	return kept, dropped
}

// thinFiles keeps a history within what one request may carry. Attachments stay before the results of tools, and
// the newer before the older. All results that the model has seen go at once, so that the history is seldom rewritten.
func thinFiles(history []provider.Message) (kept []provider.Message, dropped int) {
	var all, load media.Load
	if _, excess := dropFiles(history, func(_ int, f media.File) error { return all.Add(f) }); excess == 0 {
		return history, 0
	}
	lastReply := len(history) - 1
	for lastReply >= 0 && history[lastReply].Role != provider.RoleAssistant {
		lastReply--
	}
	kept, attachments := dropFiles(history, func(at int, f media.File) error {
		if history[at].Role != provider.RoleTool && load.Add(f) != nil {
			return errCrowdedOut
		}
		return nil
	})
	kept, results := dropFiles(kept, func(at int, f media.File) error {
		switch {
		case history[at].Role != provider.RoleTool:
			return nil
		case at < lastReply:
			return errCrowdedOut
		}
		return load.Add(f)
	})
	return kept, attachments + results
}

// makeRoomForFiles depends on the history alone, so a resume does the same with any model.
func (s *Session) makeRoomForFiles(ctx context.Context) {
	if !s.transcript.hasFiles {
		return
	}
	if history, dropped := thinFiles(s.History()); dropped > 0 {
		s.dropFromHistory(history)
		warn(ctx, s.loop.name(), "the conversation has more files than a request may carry, so %d are no longer shown", dropped)
	}
}

func (s *Session) dropFromHistory(history []provider.Message) {
	_ = s.Rewrite(history) // It was valid, and has only gained sentences in place of files.
}

// generate calls the model. If a request with files from tools is rejected, it goes on without
// them, since every later request would have them too.
func (s *Session) generate(ctx context.Context, req *provider.Request) (*provider.Response, error) {
	if !s.transcript.hasFiles {
		return s.caller.generate(ctx, req)
	}
	return s.generateOrDropFiles(ctx, req)
}

func (s *Session) generateOrDropFiles(ctx context.Context, req *provider.Request) (*provider.Response, error) {
	resp, err := s.generateWithFiles(ctx, req)
	overflow := errors.Is(err, provider.ErrContextOverflow)
	if IsFatal(ctx, err) || !overflow && !errors.Is(err, provider.ErrInvalidRequest) && !errors.Is(err, errors.ErrUnsupported) {
		return resp, err
	}
	reason := errRejected
	if overflow {
		reason = errNoRoom
	}
	withoutResults := func(messages []provider.Message) ([]provider.Message, int) {
		return dropFiles(messages, func(at int, _ media.File) error {
			if messages[at].Role == provider.RoleTool {
				return reason
			}
			return nil
		})
	}
	messages, dropped := withoutResults(req.Messages)
	if dropped == 0 {
		return resp, err
	}
	warn(ctx, s.loop.name(), "going on without the files that tools returned: %v", err)
	isHistory := len(messages) == len(s.History()) && sharedPrefix(req.Messages, s.History()) == len(messages)
	history, _ := withoutResults(s.History())
	s.dropFromHistory(history)
	if req.Messages = messages; isHistory {
		req.Messages = s.History() // The rewrite has dropped the reasoning that it voids, too.
	}
	return s.generateWithFiles(ctx, req)
}

// generateWithFiles leaves out the files of earlier turns that this model does not take. The request is
// hashed with them, so that a run can be resumed or replayed with another model.
func (s *Session) generateWithFiles(ctx context.Context, req *provider.Request) (*provider.Response, error) {
	messages, dropped := dropFiles(req.Messages, func(_ int, f media.File) error { return takes(s.caller.info, f) })
	if dropped == 0 {
		return s.caller.generate(ctx, req)
	}
	if !s.warnedOfFiles && !runs.Replaying(ctx) {
		s.warnedOfFiles = true
		warn(ctx, s.loop.name(), "%d files of earlier turns are not shown, since %s does not take them", dropped, s.caller.info.Model)
	}
	sent := *req
	sent.Messages, s.caller.chain.meant = messages, req.Messages
	defer func() { s.caller.chain.meant = nil }()
	return s.caller.generate(ctx, &sent)
}

// modelsOf names every model that may serve a call.
func modelsOf(info provider.Info) []string {
	models := []string{info.Model}
	for _, fallback := range info.Fallbacks {
		models = append(models, modelsOf(fallback)...)
	}
	return models
}

// roomForFiles returns the tokens that the files of one result may take.
func (s *Session) roomForFiles() int {
	if s.caller.info.ContextWindow == 0 {
		return math.MaxInt
	}
	return s.caller.room()
}
