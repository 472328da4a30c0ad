package anthropic_test

import (
	"fmt"

	"github.com/tenon-go/tenon/provider"
	"github.com/tenon-go/tenon/provider/anthropic"
)

func ExampleNew() {
	p, err := anthropic.New(provider.Config{Model: "claude-haiku-4-5", APIKey: "your key"})
	if err != nil {
		panic(err)
	}
	info := p.Info()
	fmt.Println(info.ContextWindow, info.Price.Input, info.Secrets)
	// Output: 200000 $1.0000 [[REDACTED]]
}
