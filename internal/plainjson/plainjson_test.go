package plainjson

import (
	"encoding/json"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestEncodeLeavesCodeReadable(t *testing.T) {
	data, err := Encode("a < b && c")
	require.NoError(t, err)
	assert.Equal(t, `"a < b && c"`, string(data))
}

func TestConvertKeepsDigits(t *testing.T) {
	var value any
	require.NoError(t, Convert([]int{1500000}, &value))
	assert.Equal(t, []any{json.Number("1500000")}, value)
	assert.Error(t, Convert(func() {}, &value))
}
