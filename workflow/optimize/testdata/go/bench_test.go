package ids

import "testing"

func BenchmarkUnique(b *testing.B) {
	ids := make([]int, 15_000)
	for i := range ids {
		ids[i] = i * 7919
	}
	for b.Loop() {
		Unique(ids)
	}
}
