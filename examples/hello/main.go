// Hello is an agent with one typed tool, on the Ollama model in OLLAMA_MODEL. With none, run it under examples/with-local-model.
package main

import (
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
	model, err := ollama.New(provider.Config{BaseURL: os.Getenv("OLLAMA_HOST"), Model: os.Getenv("OLLAMA_MODEL")})
	if err != nil {
		log.Fatal(err)
	}
	add := tool.New(tool.Spec{Name: "add", Description: "Adds two integers."}, func(_ context.Context, in struct{ A, B int }) (int, error) { return in.A + in.B, nil })
	calculator := &agent.Loop{Prompt: "Use the tools to answer.", Provider: model, Tools: []tool.Tool{add}}
	res, err := calculator.Run(context.Background(), agent.Request{Prompt: "What is 1234 plus 4321?"})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(res.Text)
}
