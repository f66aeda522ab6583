package ddl

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/rowcast/rowcast/schema"
	"github.com/rowcast/rowcast/source/mysql/charset"
)

var (
	integerBytes = map[schema.Kind]int{schema.TinyInt: 1, schema.SmallInt: 2, schema.MediumInt: 3, schema.Int: 4, schema.BigInt: 8}
	binaryKinds  = map[schema.Kind]schema.Kind{schema.Char: schema.Binary, schema.VarChar: schema.VarBinary, schema.Text: schema.Blob}
)

func isInteger(k schema.Kind) bool { return integerBytes[k] > 0 }

func isNumeric(k schema.Kind) bool {
	return isInteger(k) || k == schema.Decimal || k == schema.Float || k == schema.Double
}

func isText(k schema.Kind) bool { return binaryKinds[k] != "" }

func isBinary(k schema.Kind) bool {
	return k == schema.Binary || k == schema.VarBinary || k == schema.Blob
}

// isLarge reports whether Length is the size of a length prefix.
func isLarge(k schema.Kind) bool { return k == schema.Text || k == schema.Blob }

// isUnbounded reports whether a whole value may be too long for any key.
func isUnbounded(t schema.Type) bool {
	return isLarge(t.Kind) || t.Kind == schema.Geometry && t.Shape != "point"
}

func hasCharset(k schema.Kind) bool { return isText(k) || k == schema.Enum || k == schema.Set }

// charBytes returns the most bytes that a character of a string type takes.
func charBytes(t schema.Type) int {
	if set := charset.Lookup(t.Charset); set != nil {
		return set.MaxLen
	}
	return 1
}

// maxBytes returns the most bytes that a value of a string type takes.
func maxBytes(t schema.Type) int {
	if isLarge(t.Kind) {
		return 1<<(8*t.Length) - 1
	}
	return t.Length * charBytes(t)
}

// sizeFor returns the Length of the smallest TEXT or BLOB that holds n bytes.
func sizeFor(n int) int {
	size := 1
	for size < longSize && n >= 1<<(8*size) {
		size++
	}
	return size
}

// resolveType gives a column its character set, and what follows from that.
func (a *alteration) resolveType(c *slot) error {
	t := &c.Type
	if !hasCharset(t.Kind) {
		return nil
	}
	chars := 0 // that a TEXT must hold
	if c.clause != nil {
		chars = c.clause.size
	}
	if chars == 0 && a.convert != "" && t.Kind == schema.Text && t.Length < longSize && c.was != nil && (c.clause == nil || !a.session.MariaDB) {
		chars = convertedChars(c.was.Type) // in MySQL, even if the statement gives another size
	}
	switch {
	case a.convert != "" && cmp.Or(t.Charset, a.table.Charset) != binaryCharset:
		t.Charset = a.convert
	case c.clause == nil:
		return nil
	}
	set := charset.Lookup(cmp.Or(t.Charset, a.table.Charset))
	if set == nil {
		return fmt.Errorf("column %s has the unknown character set %q", c.Name, cmp.Or(t.Charset, a.table.Charset))
	}
	t.Charset = set.Name

	longestVarChar := 65535
	if a.session.MariaDB {
		longestVarChar = 65532
	}
	if t.Kind == schema.VarChar && maxBytes(*t) > longestVarChar {
		t.Kind, chars = schema.Text, t.Length
	}
	if chars > 0 {
		t.Length = sizeFor(chars * set.MaxLen)
	}
	if c.clause != nil {
		for _, label := range c.clause.labels {
			if !a.session.conveys(label, set) {
				return fmt.Errorf("the connection's character set may have garbled the labels of column %s", c.Name)
			}
			t.Labels = append(t.Labels, storedLabel(label, set))
		}
	} else if err := a.convertLabels(c, set); err != nil {
		return err
	}
	if set.Name == binaryCharset && isText(t.Kind) {
		t.Kind, t.Charset = binaryKinds[t.Kind], ""
		if c.value == nil && c.Default != nil && !c.Default.Expression { // CONVERT TO keeps its bytes
			c.value = &literal{kind: expression}
			if raw, known := encode(charset.Lookup(c.was.Type.Charset), c.Default.Text); known {
				c.value = &literal{kind: rawLiteral, text: raw}
			}
		}
	}
	return nil
}

// convertedChars returns the characters for which CONVERT TO makes room in a
// TEXT that had the type old.
func convertedChars(old schema.Type) int {
	switch {
	case isLarge(old.Kind):
		return maxBytes(old) / charBytes(old)
	case old.Kind == schema.JSON || old.Kind == schema.Geometry:
		return math.MaxUint32
	default:
		return max(old.Length/charBytes(old), 1)
	}
}

// convertLabels follows CONVERT TO, which does not convert the labels of an ENUM
// or SET: their bytes stay, and are read in the new character set.
func (a *alteration) convertLabels(c *slot, to *charset.Charset) error {
	from := charset.Lookup(c.was.Type.Charset)
	if from == to {
		return nil
	}
	c.Type.Labels = slices.Clone(c.Type.Labels)
	for i, label := range c.Type.Labels {
		raw, known := encode(from, label)
		text := decode(to, raw)
		back, _ := encode(to, to.Stored(text))
		// In a set that has emoji, a question mark may be one that SHOW CREATE TABLE could not print.
		known = known && (from.MaxLen < 4 || to.Name == "utf8mb3" || !strings.Contains(label, "?"))
		if !known || back != raw || !utf8.ValidString(text) || text != label && a.session.MariaDB {
			return fmt.Errorf("CONVERT TO garbled the labels of column %s", c.Name)
		}
		c.Type.Labels[i] = text
	}
	return nil
}

// conveys reports whether a label reached a column's character set as the text
// that the statement shows. An emoji from a utf8mb3 client does not, for one.
func (s Session) conveys(label literal, to *charset.Charset) bool {
	if label.kind == rawLiteral || isASCII(label.text) {
		return true
	}
	return !slices.ContainsFunc([]*charset.Charset{s.Client, s.Connection}, func(via *charset.Charset) bool {
		switch {
		case via == nil:
			return false
		case to.Name == binaryCharset: // which keeps the bytes that it is given
			return !via.Verbatim()
		default:
			return via.Name == binaryCharset || via.Stored(label.text) != label.text || !utf8.ValidString(label.text)
		}
	})
}

func storedLabel(label literal, set *charset.Charset) string {
	if set.Name == binaryCharset {
		return label.text
	}
	return strings.TrimRight(storedText(label, set), " ")
}

// storedText returns a string as it reads after being stored in a character
// set, which turns the characters that it lacks into '?'.
func storedText(l literal, set *charset.Charset) string {
	if l.kind == rawLiteral {
		return decode(set, strings.Repeat("\x00", -len(l.text)&(set.MinLen()-1))+l.text)
	}
	return set.Stored(l.text)
}
