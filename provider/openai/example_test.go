package openai_test

import (
	"fmt"

	"github.com/tenon-go/tenon/provider"
	"github.com/tenon-go/tenon/provider/openai"
)

func ExampleNewCompatible() {
	p, err := openai.NewCompatible(provider.Config{BaseURL: "127.0.0.1:8080", Model: "house-model", ContextWindow: 8192})
	if err != nil {
		panic(err)
	}
	info := p.Info()
	fmt.Println(info.Name, info.MaxTokens, info.Price == nil)
	// Output: openai-compatible 2048 true
}
