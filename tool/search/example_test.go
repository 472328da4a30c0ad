package search_test

import (
	"context"
	"fmt"
	"log"

	"github.com/tenon-go/tenon/tool/search"
	"github.com/tenon-go/tenon/tool/workspace"
)

func Example() {
	ws, err := workspace.Open("../shell", workspace.Options{})
	if err != nil {
		log.Fatal(err)
	}
	defer ws.Close()

	found, err := search.New(ws, search.Options{}).Search(context.Background(), search.Query{Phrasings: []string{"taskkill on Windows"}})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(found.Hits[0].Path)
	// Output: process_windows.go
}

func ExampleCollection() {
	page := func(id, title, body string) search.Document {
		return search.Document{ID: id, Fields: []search.Field{{Text: title, Weight: 3}, {Text: body}}}
	}
	pages, err := search.NewCollection([]search.Document{
		page("deploy", "Deploying", "Build the image, then rotate the pods."),
		page("keys", "Key rotation", "Issue a new key before you revoke the old one."),
		page("logs", "Logging", "One JSON object a line."),
	}, search.CollectionOptions{})
	if err != nil {
		log.Fatal(err)
	}
	found, err := pages.Search(context.Background(), search.DocumentQuery{Phrasings: []string{"how do I rotate keys?"}})
	if err != nil {
		log.Fatal(err)
	}
	for _, page := range found {
		fmt.Println(page.ID)
	}
	// Output:
	// keys
	// deploy
}

func ExampleFuse() {
	byWords := []search.Ranked[string]{{ID: "a"}, {ID: "b"}}
	fromDatabase := []search.Ranked[string]{{ID: "c"}, {ID: "b"}}
	for _, item := range search.Fuse(byWords, fromDatabase) {
		fmt.Printf("%s %.4f\n", item.ID, item.Score)
	}
	// Output:
	// b 0.0323
	// a 0.0164
	// c 0.0164
}
