package shell_test

import (
	"context"
	"fmt"
	"log"
	"strings"

	"github.com/tenon-go/tenon/tool/shell"
)

func ExampleHost() {
	res, err := shell.HostFromEnv().Run(context.Background(), shell.Command{
		Args:  []string{"git", "stripspace"},
		Stdin: strings.NewReader("\n\ntidy   \n"),
	})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Printf("%d %q\n", res.ExitCode, res.Output)
	// Output: 0 "tidy\n"
}
