// Hello is an agent with one typed tool, on a local Ollama. With none, run it under examples/with-local-model.
package main

import (
	"cmp"
	"context"
	"fmt"
	"log"
	"os"

	"github.com/tenon-go/tenon/agent"
	"github.com/tenon-go/tenon/provider"
	"github.com/tenon-go/tenon/provider/ollama"
	"github.com/tenon-go/tenon/tool"
)

func main() {
	model, err := ollama.New(provider.Config{BaseURL: os.Getenv("OLLAMA_HOST"), Model: cmp.Or(os.Getenv("OLLAMA_MODEL"), "qwen3:1.7b")})
	if err != nil {
		log.Fatal(err)
	}
	type terms struct {
		A int `json:"a"`
		B int `json:"b"`
	}
	add := tool.New(tool.Spec{Name: "add", Description: "Adds two integers.", ReadOnly: true},
		func(_ context.Context, in terms) (int, error) { return in.A + in.B, nil })

	calculator := &agent.Loop{Prompt: "Use the tools to answer.", Provider: model, Tools: []tool.Tool{add}}
	res, err := calculator.Run(context.Background(), agent.Request{Prompt: "What is 1234 plus 4321?"})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Printf("%s\n%v\n", res.Text, res.Summary)
}
