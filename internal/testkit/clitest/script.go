package clitest

import (
	"github.com/tenon-go/tenon/provider"
	"github.com/tenon-go/tenon/workflow/cli"
)

// WithScript gives p the model as the provider "script", and returns p.
func WithScript(p *cli.Program, model provider.Provider) *cli.Program {
	p.Register = func(r *provider.Registry) error {
		return provider.Register(r, "script", func(provider.Config, struct{}) (provider.Provider, error) { return model, nil })
	}
	return p
}

// FilesIn returns the names of the files that a request has.
func FilesIn(req provider.Request) (names []string) {
	for _, message := range req.Messages {
		for _, f := range message.Files() {
			names = append(names, f.Name)
		}
	}
	return names
}
