package provider_test

import (
	"context"
	"errors"
	"fmt"
	"net/http"

	"github.com/tmc/langchaingo/llms/fake"

	"github.com/tenon-go/tenon/provider"
)

func ExampleFromLangChain() {
	model := fake.NewFakeLLM([]string{"<think>A greeting.</think>Hello!"})
	p, err := provider.FromLangChain("fake", model, provider.Config{Model: "canned"})
	if err != nil {
		panic(err)
	}
	resp, err := p.Generate(context.Background(), &provider.Request{
		Messages: []provider.Message{provider.TextMessage(provider.RoleUser, "Hi")},
	})
	if err != nil {
		panic(err)
	}
	fmt.Println(resp.Message.Text(), resp.Usage.Estimated, p.Info().Price.Cost(resp.Usage))
	// Output: Hello! true cost unknown
}

func ExampleHTTPError() {
	body := `{"error": {"type": "insufficient_quota", "message": "Add credit."}}`
	err := provider.HTTPError("mine", http.StatusTooManyRequests, nil, []byte(body))
	fmt.Println(errors.Is(err, provider.ErrQuota), provider.Temporary(err))
	fmt.Println(err)
	// Output:
	// true false
	// mine: quota or credit is used up (HTTP 429): Add credit.
}
