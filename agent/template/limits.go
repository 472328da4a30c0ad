package template

import "context"

const (
	maxSource    = 1 << 20 // bytes in a template and all that it includes
	maxTag       = 8 << 10 // bytes in one tag
	maxDepth     = 100     // of brackets, tags, calls and values
	maxText      = 16 << 20
	maxItems     = 1_000_000 // in a range, or a list that the template builds
	maxIntBits   = 4096
	maxSteps     = 2_000_000
	bytesPerStep = 32
)

// meter bounds one walk over a template and knows where the walk stands.
type meter struct {
	position
	ctx   context.Context
	steps int
	depth int
}

func (m *meter) spend(steps int) {
	const checkEvery = 1024
	before := m.steps
	m.steps += steps
	if m.steps > maxSteps {
		m.failf("%w: more than %d steps of work", ErrLimit, maxSteps)
	}
	if before == 0 || before/checkEvery != m.steps/checkEvery {
		if err := m.ctx.Err(); err != nil {
			m.failf("%w", err)
		}
	}
}

// spendOn charges for one pass over the top level of a value.
func (m *meter) spendOn(value any) {
	switch v := value.(type) {
	case string:
		m.spend(len(v) / bytesPerStep)
	case []any:
		m.spend(len(v))
	case tuple:
		m.spend(len(v))
	case *dict:
		m.spend(len(v.keys))
	}
}

// allowText is asked before count pieces of size bytes are joined.
func (m *meter) allowText(count, size int) {
	if size > 0 && count > maxText/size {
		m.failf("%w: more than %d MiB of text", ErrLimit, maxText>>20)
	}
}

// allowItems is asked before count lists of size items are joined.
func (m *meter) allowItems(count, size int) {
	if size > 0 && count > maxItems/size {
		m.failf("%w: a list of more than %d items", ErrLimit, maxItems)
	}
	m.spend(max(count, 0) * size)
}

// descend runs fn one level deeper, and returns to the current position.
func (m *meter) descend(fn func()) {
	if m.depth++; m.depth > maxDepth {
		m.failf("%w: nested more than %d deep", ErrLimit, maxDepth)
	}
	from := m.position
	fn()
	m.position = from
	m.depth--
}
