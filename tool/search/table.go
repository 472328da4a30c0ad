package search

import (
	"math/bits"
	"slices"
)

// A table maps hashes to indexes, with open addressing. A build looks up every word of every file, and
// with a Go map that took a third of its time. The zero value is empty.
type table struct {
	slots []slot
	used  int
	shift uint8
	// fetched only keeps the compiler from dropping the reads of fetch.
	fetched int32
}

type slot struct {
	key term
	// value is the index plus one, or zero in a free slot. count is the caller's.
	value, count int32
}

func (s *slot) index() int32 { return s.value - 1 }

// reserve makes room for more keys, and may move those that are there.
func (t *table) reserve(more int) {
	if 2*(t.used+more) > len(t.slots) {
		t.grow(more)
	}
}

func (t *table) grow(more int) {
	old, width := t.slots, bits.Len(uint(2*(t.used+more)))
	t.slots, t.shift = make([]slot, 1<<width), uint8(64-width)
	for _, s := range old {
		if s.value != 0 {
			t.slots[t.find(s.key)] = s
		}
	}
}

func (t *table) home(key term) int { return int(key * 0x9E3779B97F4A7C15 >> (t.shift & 63)) }

// fetch has the processor load the slots of the keys at the same time. Lookups would wait for each in turn.
func (t *table) fetch(keys []term) {
	if len(t.slots) == 0 {
		return
	}
	var sum int32
	for _, key := range keys {
		sum += t.slots[t.home(key)].value
	}
	t.fetched = sum
}

// find returns the slot that has key, or else the free one for it.
func (t *table) find(key term) int {
	at := t.home(key)
	for t.slots[at].key != key && t.slots[at].value != 0 {
		at = (at + 1) & (len(t.slots) - 1)
	}
	return at
}

func (t *table) put(at int, key term, index int32) {
	t.slots[at], t.used = slot{key: key, value: index + 1}, t.used+1
}

func (t *table) clear() {
	clear(t.slots)
	t.used = 0
}

type termID struct {
	term term
	id   int32
}

// sorted returns the keys in order with their indexes, by a radix sort in the memory of order and spare.
func (t *table) sorted(order, spare []termID) (_, _ []termID) {
	order = slices.Grow(order[:0], t.used+1)[:t.used+1]
	n := 0
	for _, s := range t.slots {
		order[n] = termID{s.key, s.index()}
		n += oneIf(s.value != 0)
	}
	order, spare = order[:n], slices.Grow(spare[:0], n)[:n]
	const width, digits = 11, 1 << 11
	for shift := 0; shift < 64; shift += width {
		var next [digits]int32
		for _, each := range order {
			next[each.term>>shift%digits]++
		}
		sum := int32(0)
		for digit, count := range next {
			next[digit], sum = sum, sum+count
		}
		for _, each := range order {
			at := &next[each.term>>shift%digits]
			spare[*at] = each
			*at++
		}
		order, spare = spare, order
	}
	return order, spare
}
