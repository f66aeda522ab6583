package format

// maxSteps bounds one comparison. Ordinary schemas need about one step for each
// field; only those built to pair every type with every other come near it.
const maxSteps = 2_000_000

// pairSteps is what remembering a pair costs, which bounds memory as well.
const pairSteps = 10

// stepBytes is the length of text that counts as a step.
const stepBytes = 256

// maxDepth bounds the stack. Two cycles of types can pair up into one path as
// long as the product of their lengths.
const maxDepth = 10_000

// Memo makes a comparison visit each pair of types once, so that recursive and
// deeply shared schemas stay fast. Its zero value is ready.
type Memo[T comparable] struct {
	results map[[2]T]Problems
	steps   int
	depth   int
}

// Compare returns what check finds for the pair. A pair that is already being
// compared counts as compatible.
func (m *Memo[T]) Compare(reader, writer T, check func() Problems) Problems {
	pair := [2]T{reader, writer}
	if found, ok := m.results[pair]; ok || !m.Spend(pairSteps) {
		return found
	}
	if m.results == nil {
		m.results = map[[2]T]Problems{}
	}
	if m.depth == maxDepth {
		m.Spend(maxSteps)
		return nil
	}
	m.results[pair] = nil
	m.depth++
	found := check()
	m.depth--
	m.results[pair] = found
	return found
}

// Spend counts work, and reports whether the comparison may go on.
func (m *Memo[T]) Spend(steps int) bool {
	m.steps += steps
	return m.steps <= maxSteps
}

// SpendOn is Spend for hashing or comparing texts, of which short ones are free.
func (m *Memo[T]) SpendOn(texts ...string) bool {
	for _, text := range texts {
		m.steps += len(text) / stepBytes
	}
	return m.Spend(0)
}

// Verdict returns found, unless the comparison was cut short.
func (m *Memo[T]) Verdict(found Problems) Problems {
	if m.steps > maxSteps {
		return Problemf("TOO_COMPLEX", "the schemas take more than %d steps to compare", maxSteps)
	}
	return found
}
