// Score prints a detector's precision and recall on the fixtures, given its reports on both sides.
//
//	go run workflow/audit/testdata/score.go flawed.json repaired.json
package main

import (
	_ "embed"
	"encoding/json"
	"fmt"
	"log"
	"os"
	"slices"

	"github.com/tenon-go/tenon/workflow/audit"
)

//go:embed labels.json
var labelsJSON []byte

type label struct {
	File, Category string
	Symbols        []string
}

func main() {
	if len(os.Args) != 3 {
		log.Fatal("usage: score FLAWED.json REPAIRED.json")
	}
	flawed, repaired := read(os.Args[1]), read(os.Args[2])
	var labels map[string][]label
	if err := json.Unmarshal(labelsJSON, &labels); err != nil {
		log.Fatal(err)
	}
	// A flaw counts once, so a second finding for it is a false one.
	located, named := 0, 0
	for _, flaw := range labels[flawed.Detector] {
		hits := slices.DeleteFunc(slices.Clone(flawed.Findings), func(f audit.Finding) bool {
			return f.Location.File != flaw.File || !slices.Contains(flaw.Symbols, f.Location.Symbol)
		})
		located += min(1, len(hits))
		if slices.ContainsFunc(hits, func(f audit.Finding) bool { return f.Category == flaw.Category }) {
			named++
		}
	}
	fmt.Printf("precision %d of %d, recall %d of %d, %d in the right category\n",
		located, len(flawed.Findings)+len(repaired.Findings), located, len(labels[flawed.Detector]), named)
	for i, r := range []audit.Report{flawed, repaired} {
		fmt.Printf("%s: %d findings, %d rejected, %d unverified, %d unreviewed, %d unread\n",
			os.Args[i+1], len(r.Findings), len(r.Rejected), len(r.Unverified), len(r.Unreviewed), len(r.Unread))
	}
}

func read(name string) (report audit.Report) {
	data, err := os.ReadFile(name)
	if err == nil {
		err = json.Unmarshal(data, &report)
	}
	if err != nil {
		log.Fatal(err)
	}
	return report
}
