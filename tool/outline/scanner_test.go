package outline_test

import (
	"maps"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/tenon-go/tenon/tool/outline"
)

func TestAScannerKeepsNothingOfTheFileBefore(t *testing.T) {
	var scanner outline.Scanner
	names := slices.Sorted(maps.Keys(samples))
	for _, before := range names {
		for _, name := range names {
			scanner.Definitions(before, []byte(samples[before][0]))
			want := outline.Scan(name, []byte(samples[name][0])).Definitions
			for i := range want {
				want[i].Signature = ""
			}
			assert.Equal(t, want, scanner.Definitions(name, []byte(samples[name][0])), "%s after %s", name, before)
		}
	}
	assert.Empty(t, scanner.Definitions("notes.txt", []byte("def f(): pass")))
}
