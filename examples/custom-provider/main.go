// Custom-provider registers two providers and sends each the same prompt. "echo" is written from
// scratch, and "langchain" is a stock langchaingo model. It needs no key and no network, because as
// shipped neither is a language model.
//
//	go run ./examples/custom-provider [-config examples/custom-provider/tenon.toml] [PROMPT]
package main

import (
	"cmp"
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"os"
	"strings"

	"github.com/tenon-go/tenon"
	"github.com/tenon-go/tenon/agent"
	"github.com/tenon-go/tenon/provider"
)

func main() {
	file := flag.String("config", "", "a TOML `file` with [echo] and [langchain] tables")
	flag.Parse()
	prompt := cmp.Or(strings.Join(flag.Args(), " "), "Is anybody there?")
	if err := run(context.Background(), os.Stdout, tenon.Options{File: *file}, prompt); err != nil {
		fmt.Fprintln(os.Stderr, err)
		if errors.Is(err, tenon.ErrConfig) {
			os.Exit(2)
		}
		os.Exit(1)
	}
}

func run(ctx context.Context, out io.Writer, opts tenon.Options, prompt string) error {
	opts.Registry = &provider.Registry{}
	if err := errors.Join(
		provider.Register(opts.Registry, "echo", newEcho),
		provider.Register(opts.Registry, "langchain", newLangChain),
	); err != nil {
		return err
	}
	for _, opts.Provider = range opts.Registry.Names() {
		cfg, err := tenon.Load(ctx, opts)
		if err != nil {
			return err
		}
		loop := &agent.Loop{Name: "assistant", Prompt: "Answer briefly.", Provider: cfg.Provider}
		result, err := loop.Run(ctx, agent.Request{Prompt: prompt})
		if err != nil {
			return err
		}
		fmt.Fprintf(out, "%s (%s): %s\n", opts.Provider, cfg.Provider.Info().Model, result.Text)
	}
	return nil
}
