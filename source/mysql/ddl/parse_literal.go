package ddl

import (
	"strings"

	"github.com/rowcast/rowcast/source/mysql/charset"
)

type literalKind uint8

const (
	noLiteral literalKind = iota // none, or NULL
	numberLiteral
	textLiteral
	rawLiteral // bytes that take the column's character set
	expression
)

// A literal is a default or a label as written, before its column's type has
// been applied to it.
type literal struct {
	kind literalKind
	text string
	// bytes are those of text in the character set of its introducer, if it has one.
	bytes string
	// now marks an expression that is the current time.
	now bool
}

// text reads a string, in any of its spellings.
func (p *parser) text() literal {
	introduced := p.introducer()
	if introduced != nil {
		p.advance()
	}
	var l literal
	switch p.tok.kind {
	case bytesToken:
		l = literal{kind: rawLiteral, text: p.advance().text}
	case stringToken:
		var joined strings.Builder
		for p.tok.kind == stringToken {
			joined.WriteString(p.advance().text)
		}
		l = literal{kind: textLiteral, text: joined.String()}
	default:
		p.expected("a string")
	}
	switch {
	case introduced == nil:
		return l
	case introduced.Name == binaryCharset:
		return literal{kind: rawLiteral, text: l.text}
	default:
		return literal{kind: textLiteral, text: decode(introduced, l.text), bytes: l.text}
	}
}

// introducer returns the character set that the current token names, as _latin1
// does, or nil.
func (p *parser) introducer() *charset.Charset {
	name, ok := strings.CutPrefix(p.tok.key, "_")
	if !ok {
		return nil
	}
	return charset.Lookup(p.resolveUTF8(strings.ToLower(name)))
}

// defaultValue reads a column's default. To MySQL all that is in parentheses is
// an expression, except after SET DEFAULT; MariaDB always looks inside.
func (p *parser) defaultValue(lookInside bool) literal {
	ahead, depth := *p, 0
	for lookInside && ahead.accept("(") {
		depth++
	}
	l, ok := ahead.constant()
	for ; ok && depth > 0; depth-- {
		ok = ahead.accept(")")
	}
	if ok {
		*p = ahead
		return l
	}
	now := p.at("NOW", "CURRENT_TIMESTAMP", "LOCALTIME", "LOCALTIMESTAMP")
	p.operand()
	return literal{kind: expression, now: now}
}

func (p *parser) constant() (literal, bool) {
	sign := ""
	if p.accept("-") {
		sign = "-"
	}
	p.accept("+")
	switch {
	case p.tok.kind == numberToken:
		return literal{kind: numberLiteral, text: sign + p.advance().text}, true
	case sign != "":
		return literal{}, false
	case p.accept("NULL"), p.accept(`\`, "N"):
		return literal{}, true
	case p.accept("TRUE"):
		return literal{kind: numberLiteral, text: "1"}, true
	case p.accept("FALSE"):
		return literal{kind: numberLiteral, text: "0"}, true
	case p.at("DATE", "TIME", "TIMESTAMP") && p.peek().kind == stringToken:
		p.advance()
	case p.tok.kind != stringToken && p.tok.kind != bytesToken && p.introducer() == nil:
		return literal{}, false
	}
	l := p.text()
	if l == (literal{kind: textLiteral}) && p.session.mariaDBHas(EmptyStringIsNull) {
		l = literal{}
	}
	return l, true
}

// operand passes an expression that needs no parentheses round it.
func (p *parser) operand() {
	switch {
	case p.at("("):
		p.skip()
	case p.at("CASE", "{"):
		for depth := 0; p.more(); {
			if p.at("CASE", "{") {
				depth++
			} else if p.at("END", "}") {
				depth--
			}
			if p.skip(); depth == 0 {
				break
			}
		}
	default:
		_ = p.accept("NEXT", "VALUE", "FOR") || p.accept("PREVIOUS", "VALUE", "FOR") || p.accept("@", "@") || p.accept("@")
		if p.columnName(); p.at("(") {
			p.skip()
		}
	}
}

func decode(set *charset.Charset, raw string) string {
	return string(set.AppendUTF8(nil, []byte(raw)))
}

// encode reverses decode, if that can be done in only one way. A question mark
// is taken for itself.
func encode(set *charset.Charset, text string) (raw string, known bool) {
	parts := strings.Split(text, "?")
	if set.MinLen() > 1 {
		parts = []string{text}
	}
	for i, part := range parts {
		native, ok := set.AppendNative(nil, []byte(part))
		if !ok {
			return "", false
		}
		parts[i] = string(native)
	}
	return strings.Join(parts, "?"), true
}
