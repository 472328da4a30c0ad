package main

import (
	"context"
	"strings"

	"github.com/tenon-go/tenon/metrics"
	"github.com/tenon-go/tenon/provider"
)

// echoConfig is what the [echo] table may hold beside the keys that every provider has.
type echoConfig struct {
	Prefix string `toml:"prefix"`
	Shout  bool   `toml:"shout"`
}

// echo is a whole provider. It repeats the last message where yours would call a service.
type echo struct{ config echoConfig }

func newEcho(_ provider.Config, own echoConfig) (provider.Provider, error) {
	return echo{own}, nil
}

// Info gives a zero price, which is free. A nil one would be unknown.
func (echo) Info() provider.Info {
	return provider.Info{Name: "echo", Model: "not a model, repeats the prompt", Price: &provider.Price{}}
}

func (e echo) Generate(ctx context.Context, req *provider.Request) (*provider.Response, error) {
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	if len(req.Messages) == 0 {
		return nil, &provider.Error{Kind: provider.ErrInvalidRequest, Provider: "echo", Message: "there is no message to repeat"}
	}
	prompt := req.Messages[len(req.Messages)-1].Text()
	reply := e.config.Prefix + prompt
	if e.config.Shout {
		reply = strings.ToUpper(reply)
	}
	if req.OnDelta != nil {
		req.OnDelta(provider.Delta{Text: reply})
	}
	return &provider.Response{
		Message: provider.TextMessage(provider.RoleAssistant, reply),
		Stop:    provider.StopEnd,
		Usage:   metrics.Usage{Input: len(strings.Fields(prompt)), Output: len(strings.Fields(reply)), Estimated: true},
	}, nil
}
