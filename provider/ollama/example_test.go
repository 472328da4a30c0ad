package ollama_test

import (
	"fmt"

	"github.com/tenon-go/tenon/provider"
	"github.com/tenon-go/tenon/provider/ollama"
)

func ExampleNew() {
	p, err := ollama.New(provider.Config{Model: "qwen3:1.7b", ContextWindow: 32768})
	if err != nil {
		panic(err)
	}
	info := p.Info()
	fmt.Println(info.Model, info.ContextWindow, info.Price.Output)
	// Output: qwen3:1.7b 32768 $0.0000
}
