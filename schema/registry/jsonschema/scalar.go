package jsonschema

import (
	"encoding/json"
	"math/big"
	"slices"

	"github.com/rowcast/rowcast/schema/registry/format"
)

var allTypes = []string{"object", "array", "string", "number", "boolean", "null"}

// listed returns the only values that n allows, as const or enum gives them.
func listed(n *node) (values []any, ok bool) {
	switch {
	case n.Const != nil:
		return []any{*n.Const}, true
	case n.Enum != nil:
		return n.Enum.Values, true
	}
	return nil, false
}

// typesOf returns the types that a value of n may have.
func (c *checker) typesOf(n *node) (types []string) {
	values, ok := listed(n)
	switch {
	case n.Types != nil:
		return n.Types.ToStrings()
	case !ok || !c.Spend(len(values)):
		return allTypes
	}
	for _, v := range values {
		if t := c.typeOf(v); !slices.Contains(types, t) {
			types = append(types, t)
		}
	}
	return types
}

func (c *checker) typeOf(v any) string {
	switch v := v.(type) {
	case map[string]any:
		return "object"
	case []any:
		return "array"
	case string:
		return "string"
	case bool:
		return "boolean"
	case json.Number:
		if c.exact(v).IsInt() {
			return "integer"
		}
		return "number"
	}
	return "null"
}

func exact(n json.Number) *big.Rat {
	r, _ := new(big.Rat).SetString(n.String()) // it has passed format.ParseJSON
	return r
}

// exact is zero once the comparison has been cut short.
func (c *checker) exact(n json.Number) *big.Rat {
	if !c.Spend(2) {
		return new(big.Rat)
	}
	r := exact(n)
	c.spendOnNumbers(r)
	return r
}

// spendOnNumbers counts the arithmetic on numbers, which may have a thousand digits.
func (c *checker) spendOnNumbers(numbers ...*big.Rat) {
	for _, n := range numbers {
		if n != nil {
			c.Spend((n.Num().BitLen() + n.Denom().BitLen()) / 16)
		}
	}
}

func checkTypes(r *node, written []string) format.Problems {
	if r.Types == nil {
		return nil
	}
	read := r.Types.ToStrings()
	for _, t := range written {
		if !slices.Contains(read, t) && (t != "integer" || !slices.Contains(read, "number")) {
			return format.Problemf("TYPE_CHANGED", "the reader's type %v does not include the writer's %s", read, t)
		}
	}
	return nil
}

func (c *checker) values(r, w *node) format.Problems {
	read, limited := listed(r)
	if !limited {
		return nil
	}
	written, limited := listed(w)
	if !limited {
		return format.Problemf("ENUM_ADDED", "the reader lists its values and the writer does not")
	}
	known := make(map[string]bool, len(read))
	for _, v := range read {
		known[c.identity(v)] = true
	}
	for _, v := range written {
		if id := c.identity(v); !known[id] {
			return format.Problemf("ENUM_ARRAY_NARROWED", "the reader's values lack the writer's %.100s", id)
		}
	}
	return nil
}

// identity is the same for equal values, such as 1 and 1.0.
func (c *checker) identity(v any) string {
	if !c.Spend(1) {
		return ""
	}
	if n, ok := v.(json.Number); ok {
		v = json.Number(decimal(c.exact(n)))
	}
	text, _ := json.Marshal(v) // it came from JSON
	c.Spend(len(text) / 8)
	return string(text)
}

func decimal(r *big.Rat) string {
	digits, _ := r.FloatPrec()
	return r.FloatString(digits)
}

// side says which way a bound limits.
type side int

const (
	lower side = 1
	upper side = -1
)

// bound requires the writer to have the reader's bound, or a tighter one.
func bound(keyword string, s side, r, w *big.Rat) format.Problems {
	switch {
	case r == nil:
	case w == nil:
		return format.Problemf("BOUND_ADDED", "the reader has %s %s and the writer has none", keyword, decimal(r))
	case r.Cmp(w) == int(s):
		return format.Problemf("BOUND_TIGHTENED", "the reader has %s %s and the writer has %s", keyword, decimal(r), decimal(w))
	}
	return nil
}

// counts checks the keywords min and max of some noun.
func counts(noun string, readMin, writtenMin, readMax, writtenMax *int) format.Problems {
	exact := func(n *int) *big.Rat {
		if n == nil {
			return nil
		}
		return big.NewRat(int64(*n), 1)
	}
	if readMin != nil && *readMin == 0 {
		readMin = nil
	}
	return append(bound("min"+noun, lower, exact(readMin), exact(writtenMin)), bound("max"+noun, upper, exact(readMax), exact(writtenMax))...)
}

func (c *checker) text(r, w *node) format.Problems {
	if r.Pattern != nil {
		c.SpendOn(r.Pattern.String())
	}
	found := counts("Length", r.MinLength, w.MinLength, r.MaxLength, w.MaxLength)
	if r.Pattern != nil && (w.Pattern == nil || w.Pattern.String() != r.Pattern.String()) {
		found.Add("", format.Problemf("PATTERN_CHANGED", "the writer lacks the reader's pattern %.100q", r.Pattern))
	}
	return found
}

func (c *checker) number(r, w *node) format.Problems {
	for _, n := range []*node{r, w} {
		c.spendOnNumbers(n.Minimum, n.Maximum, n.ExclusiveMinimum, n.ExclusiveMaximum, n.MultipleOf)
	}
	found := slices.Concat(
		bound("minimum", lower, r.Minimum, tighter(lower, w.Minimum, w.ExclusiveMinimum)),
		bound("maximum", upper, r.Maximum, tighter(upper, w.Maximum, w.ExclusiveMaximum)),
		bound("exclusiveMinimum", lower, r.ExclusiveMinimum, w.ExclusiveMinimum),
		bound("exclusiveMaximum", upper, r.ExclusiveMaximum, w.ExclusiveMaximum),
	)
	if r.MultipleOf != nil && (w.MultipleOf == nil || !new(big.Rat).Quo(w.MultipleOf, r.MultipleOf).IsInt()) {
		found.Add("", format.Problemf("MULTIPLE_OF_CHANGED", "the writer's numbers need not be multiples of %s", decimal(r.MultipleOf)))
	}
	return found
}

func tighter(s side, a, b *big.Rat) *big.Rat {
	if a == nil || (b != nil && b.Cmp(a) == int(s)) {
		return b
	}
	return a
}
