package runs_test

import (
	"context"
	"errors"
	"fmt"

	"github.com/tenon-go/tenon/runs"
)

func ExampleExecute() {
	online := false
	job := func(ctx context.Context, url string) (string, error) {
		page, err := runs.Do(ctx, runs.Call{Name: "download", Input: url, Effect: runs.Idempotent}, func(context.Context) (string, error) {
			fmt.Println("downloading")
			return "the page", nil
		})
		if err != nil {
			return "", err
		}
		return runs.Do(ctx, runs.Call{Name: "publish", Input: page}, func(context.Context) (string, error) {
			if !online {
				return "", errors.New("offline")
			}
			return "published " + page, nil
		})
	}

	manager := &runs.Manager{Store: runs.NewMemoryStore()}
	opts := runs.Options{Name: "mirror", ID: "mirror-1"}
	_, err := runs.Execute(context.Background(), manager, opts, "https://example.com", job)
	fmt.Println(err)
	online = true
	fmt.Println(runs.Execute(context.Background(), manager, opts, "https://example.com", job))
	// Output:
	// downloading
	// offline
	// published the page <nil>
}

func ExampleApprove() {
	release := func(ctx context.Context, version string) (string, error) {
		return "released " + version, runs.Approve(ctx, runs.Question{Name: "release", Text: "Release " + version + "?"})
	}
	ctx, manager := context.Background(), &runs.Manager{Store: runs.NewMemoryStore()}
	_, err := runs.Execute(ctx, manager, runs.Options{Name: "release", ID: "v2"}, "2.0", release)
	fmt.Println(err)

	// Later, in any process that has the store:
	run, _ := manager.Load(ctx, "v2")
	_ = manager.Answer(ctx, "v2", run.Pauses[0].ID, runs.Decision{Approved: true})
	fmt.Println(runs.Resume(ctx, manager, runs.Options{ID: "v2"}, release))
	// Output:
	// the run is waiting for an answer: Release 2.0?
	// released 2.0 <nil>
}

func ExampleReserve() {
	ctx := runs.WithBudget(context.Background(), runs.Budget{Tokens: 1500})
	reservation, err := runs.Reserve(ctx, runs.Quote{MaxInput: 1000, MaxOutput: 4096})
	fmt.Println(reservation.MaxOutput, err)
	reservation.Forfeit(ctx)

	_, err = runs.Reserve(ctx, runs.Quote{MaxInput: 1000, MaxOutput: 4096})
	fmt.Println(errors.Is(err, runs.ErrBudget))
	// Output:
	// 500 <nil>
	// true
}
