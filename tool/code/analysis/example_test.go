package analysis_test

import (
	"context"
	"fmt"
	"log"

	"github.com/tenon-go/tenon/tool/code/analysis"
	"github.com/tenon-go/tenon/tool/workspace"
)

func ExampleDetectEnvironment() {
	ws, err := workspace.Open("testdata/shop", workspace.Options{})
	if err != nil {
		log.Fatal(err)
	}
	defer ws.Close()

	env, err := analysis.DetectEnvironment(context.Background(), ws, analysis.EnvironmentOptions{})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(env)
	// Output:
	// Languages: Python 100% (1 file)
	// Frameworks: Flask
	// Package managers: pip
	// Likely build command, in .: python -m build
	// Likely test command, in .: python -m pytest
	// Environment variables (approximate): SHOP_DB
	// Manifest pyproject.toml (pip, shop, parsed)
	//   needs: flask >=3
}

func ExampleFindComponents() {
	ws, err := workspace.Open("testdata/shop", workspace.Options{})
	if err != nil {
		log.Fatal(err)
	}
	defer ws.Close()

	components, err := analysis.FindComponents(context.Background(), ws, analysis.ComponentsOptions{})
	if err != nil {
		log.Fatal(err)
	}
	p := components.Packages[0]
	fmt.Println(p.Language, p.Basis, p.External, p.Types[0].Name, p.Types[0].Extends)
	// Output: Python approximate [os sqlite3] OrderError [Exception]
}

func ExampleDescribeBehaviour() {
	ws, err := workspace.Open("testdata/shop", workspace.Options{})
	if err != nil {
		log.Fatal(err)
	}
	defer ws.Close()

	b, err := analysis.DescribeBehaviour(context.Background(), ws, analysis.BehaviourOptions{Path: "orders.py", Function: "totals"})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(b.Basis, b.Functions[0].Slow)
	// Output: approximate [line 11 query in a loop: db.execute]
}
