package phrase

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestDistance(t *testing.T) {
	for other, want := range map[string]int{"model": 0, "omdel": 1, "mode": 1, "models": 1, "medal": 2, "": 5} {
		assert.Equal(t, want, Distance("model", other), other)
	}
}
