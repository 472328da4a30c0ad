package agent

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/tenon-go/tenon/internal/firstdiff"
	"github.com/tenon-go/tenon/internal/plainjson"
	"github.com/tenon-go/tenon/provider"
	"github.com/tenon-go/tenon/runs"
	"github.com/tenon-go/tenon/runs/driver"
)

// modelRecord is the input of a model call as it is journaled: only what no earlier record has.
type modelRecord struct {
	// Parent is the digest of the messages before these.
	Parent   string             `json:"parent,omitempty"`
	Messages []provider.Message `json:"messages,omitempty"`
	// Stored has those that [WithStoredHistory] keeps out of Messages.
	Stored   []storedRange `json:"stored,omitempty"`
	Settings *settings     `json:"settings,omitempty"`
}

// modelInput builds a modelRecord only when one is written.
type modelInput struct {
	ctx   context.Context
	chain *chain
}

var _ driver.Differ = modelInput{}

func (in modelInput) MarshalJSON() ([]byte, error) {
	c := in.chain
	record := modelRecord{Messages: c.messages}
	for i, link := range slices.Backward(c.links) {
		if _, ok := driver.Recorded(in.ctx, link.digest); ok {
			record.Parent, record.Messages = link.digest, c.messages[i+1:]
			break
		}
	}
	record.referTo(storedHistoryOf(in.ctx))
	if _, ok := driver.Recorded(in.ctx, c.settingsDigest); !ok && c.settingsDigest != "" {
		record.Settings = &c.settings
	}
	return plainjson.Encode(record)
}

// Difference says how the request differs from the recorded one.
func (in modelInput) Difference(recordedHash string) string {
	messagesDigest, _, _ := strings.Cut(recordedHash, ".")
	describe := func(what, was, now string) string {
		return what + " " + firstdiff.Describe(was, runs.Redact(in.ctx, now))
	}
	// Settings come second, since a resume may have accepted them.
	if was := recordedSettings(in.ctx, recordedHash); was != nil && messagesDigest == in.chain.digest(in.ctx) {
		now := &in.chain.settings
		if marshal(was.Output) != runs.Redact(in.ctx, marshal(now.Output)) {
			return describe("the schema of the answer", string(was.Output), string(now.Output))
		}
		if was.System != runs.Redact(in.ctx, now.System) {
			return describe("the system prompt", was.System, now.System)
		}
		return describe("the list of tools or another setting", marshal(was), marshal(now))
	}
	was, err := recordedMessages(in.ctx, messagesDigest)
	if errors.Is(err, errStoredChanged) {
		return storedChanged
	}
	for i, now := range in.chain.messages[:min(len(was), len(in.chain.messages))] {
		if marshal(was[i]) != runs.Redact(in.ctx, marshal(now)) {
			return describe(fmt.Sprintf("message %d (%s)", i+1, now.Role), marshal(was[i].Parts), marshal(now.Parts))
		}
	}
	return fmt.Sprintf("the request had %d messages, and now has %d", len(was), len(in.chain.messages))
}

func recorded(ctx context.Context, digest string) (record modelRecord, err error) {
	input, ok := driver.Recorded(ctx, digest)
	if !ok {
		return record, fmt.Errorf("conversation %s is not in this run's journal: %w", digest, runs.ErrNotFound)
	}
	return record, json.Unmarshal(input, &record)
}

func recordedMessages(ctx context.Context, digest string) ([]provider.Message, error) {
	var parts [][]provider.Message
	refers := false
	for next, seen := digest, map[string]bool{}; next != ""; {
		if seen[next] {
			return nil, fmt.Errorf("%w: conversation %s is its own parent", runs.ErrCorrupt, next)
		}
		record, err := recorded(ctx, next)
		if err != nil {
			return nil, err
		}
		part, err := record.whole(storedHistoryOf(ctx))
		if err != nil {
			return nil, err
		}
		seen[next], parts, next, refers = true, append(parts, part), record.Parent, refers || len(record.Stored) > 0
	}
	slices.Reverse(parts)
	messages := slices.Concat(parts...)
	if refers { // The journal's checksums do not cover what it only refers to.
		var c chain
		if c.followMessages(messages); c.digest(ctx) != digest {
			return nil, errStoredChanged
		}
	}
	return messages, nil
}

// HistoryRef stands for a history in the result of a step or a call. In a run it is a few bytes that
// point into the journal, which holds the messages already. Its zero value is an empty history.
type HistoryRef struct {
	Digest string `json:"digest,omitempty"`
	// Messages is used outside a run.
	Messages []provider.Message `json:"messages,omitempty"`
}

// SaveHistory returns a reference to history that holds for the rest of the run, and its resumes.
func SaveHistory(ctx context.Context, history []provider.Message) (HistoryRef, error) {
	if runs.ID(ctx) == "" || len(history) == 0 {
		return HistoryRef{Messages: history}, nil
	}
	var c chain
	c.followMessages(history)
	ref := HistoryRef{Digest: c.digest(ctx)}
	return runs.Do(ctx, runs.Call{Name: "history", Effect: runs.Idempotent, Hash: ref.Digest, Input: modelInput{ctx, &c}},
		func(context.Context) (HistoryRef, error) { return ref, nil })
}

// Load returns the history, in the run that saved it.
func (r HistoryRef) Load(ctx context.Context) ([]provider.Message, error) {
	if r.Digest == "" {
		return r.Messages, nil
	}
	return recordedMessages(ctx, r.Digest)
}
