package driver_test

import (
	"context"
	"fmt"
	"log"

	"github.com/tenon-go/tenon/runs"
	"github.com/tenon-go/tenon/runs/driver"
)

// A token that a call obtains is redacted from then on.
func ExampleAddSecret() {
	manager := &runs.Manager{Store: runs.NewMemoryStore()}
	header, err := runs.Execute(context.Background(), manager, runs.Options{Name: "login"}, "ada", func(ctx context.Context, _ string) (string, error) {
		driver.AddSecret(ctx, "a-fresh-token")
		return "Bearer a-fresh-token", nil
	})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(header)
	// Output: Bearer [REDACTED]
}
