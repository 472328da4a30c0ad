package lift

import (
	"bytes"
	"encoding/base64"
	"math/rand/v2"
	"reflect"
	"strconv"
	"strings"
)

const (
	// A marker is a prefix of 16 characters and a number of 8. That is valid base64, so it can stand for bytes too.
	markerLength = 24
	firstNumber  = 10_000_000
)

// markers makes short strings that stand for texts, and knows them again.
type markers struct {
	// prefix is random, so no other string has it.
	prefix string
	count  int
}

func (m *markers) next() string {
	if m.prefix == "" {
		m.prefix = "++" + strconv.FormatUint(rand.Uint64()|1<<63, 36) + "+"
	}
	m.count++
	return m.prefix + strconv.Itoa(firstNumber+m.count-1)
}

// find returns how many markers were made before this one.
func (m markers) find(marker string) (int, bool) {
	digits, ok := strings.CutPrefix(marker, m.prefix)
	if !ok || m.count == 0 {
		return 0, false
	}
	number, err := strconv.Atoi(digits)
	return number - firstNumber, err == nil && number >= firstNumber && number < firstNumber+m.count
}

func (m markers) inLiteral(literal []byte) (int, bool) {
	if m.count == 0 || len(literal) != markerLength+len(`""`) {
		return 0, false
	}
	return m.find(string(literal[1 : len(literal)-1]))
}

func (m markers) inLeaf(leaf reflect.Value) (int, bool) {
	switch {
	case leaf.Kind() == reflect.String:
		return m.find(leaf.String())
	case base64.StdEncoding.EncodedLen(leaf.Len()) == markerLength:
		return m.find(base64.StdEncoding.EncodeToString(leaf.Bytes()))
	}
	return 0, false
}

func (m markers) countIn(data []byte) int {
	if m.count == 0 {
		return 0
	}
	return bytes.Count(data, []byte(m.prefix))
}
