package clip

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestACutDividesNoCharacterAndIsMarked(t *testing.T) {
	assert.Equal(t, "語", Start("語語", 5))
	assert.Equal(t, "語語", Short("語語", 6))
	assert.Equal(t, "a b…", Line(" a\n\tb c", 3))
	assert.Equal(t, "語\n[3 more bytes are left out]\n", Noted("語語", 4))
	assert.Equal(t, "語\n[6 bytes left out here]\n語", Middle("語語語語", 4, 4, " here"))
}
