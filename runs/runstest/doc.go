// Package runstest tests code that uses package runs, and implementations of its interfaces.
//
// # Replay
//
// A run's journal.jsonl is a recording. Copy one into testdata, or make one with [Record], and [Replay]
// runs your code against it with no model and no network. The test fails with the first request that
// differs, so it notices a changed prompt, tool or step:
//
//	func TestReview(t *testing.T) {
//		reviewer := newReviewer(providertest.Script()) // a provider with no replies
//		review := runstest.Replay(t, "testdata/review.jsonl", reviewer.Review)
//		assert.Len(t, review.Findings, 2)
//	}
//
// # Conformance
//
// [TestStore] and [TestLedger] check a [runs.Store] and a [runs.Ledger] of your own.
package runstest
