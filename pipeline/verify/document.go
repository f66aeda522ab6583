package verify

import (
	"bytes"
	"iter"
	"slices"
)

// members yields the name, still escaped, and the value of each member of a
// JSON object. Text that is no object yields what can be made of it.
func members(doc []byte) iter.Seq2[[]byte, []byte] {
	return func(yield func(name, value []byte) bool) {
		for {
			// The quote and the colon lie a byte or two ahead, too near for bytes.IndexByte to pay.
			open := slices.Index(doc, '"')
			if open < 0 {
				return
			}
			end := stringEnd(doc, open)
			colon := slices.Index(doc[end:], ':')
			if colon < 0 {
				return
			}
			name, rest := doc[open+1:end], doc[end+colon+1:]
			size := valueSize(rest)
			if !yield(name, bytes.TrimSpace(rest[:size])) {
				return
			}
			doc = rest[size:]
		}
	}
}

// stringEnd returns where the string that opens at i closes.
func stringEnd(text []byte, i int) int {
	for i++; i < len(text) && text[i] != '"'; i++ {
		if text[i] == '\\' {
			i++
		}
	}
	return min(i, len(text))
}

// valueSize returns how far it is to the comma or brace that ends a member.
func valueSize(text []byte) int {
	depth := 0
	for i := 0; i < len(text); i++ {
		switch text[i] {
		case '"':
			i = stringEnd(text, i)
		case '{', '[':
			depth++
		case '}', ']':
			if depth--; depth < 0 {
				return i
			}
		case ',':
			if depth == 0 {
				return i
			}
		}
	}
	return len(text)
}

// ofDocument returns the digest of a store's row.
func (d *digester) ofDocument(doc []byte) []byte {
	d.begin()
	number := -1
	for name, value := range members(doc) {
		if number = d.numberAfter(number, name); string(value) != "null" {
			d.add(column{number: number}, value)
		}
	}
	return d.end()
}
