package ddl

import (
	"encoding/hex"
	"strconv"
	"strings"
	"unicode/utf8"
)

type tokenKind uint8

const (
	endToken    tokenKind = iota
	wordToken             // a keyword or a bare name
	quotedToken           // a quoted name
	numberToken
	stringToken
	bytesToken // a hexadecimal or bit literal
	symbolToken
	brokenToken // a quote or comment that never closes
)

type token struct {
	kind tokenKind
	// text has no quotes or escapes.
	text string
	// key is a symbol, or a word that could be a keyword, in upper case.
	key string
}

// A lexer is small, so that a copy of it can look ahead.
type lexer struct {
	session *Session
	rest    string
	// versioned is set inside a version comment that the server ran.
	versioned bool
	// qualified is set after "name.", where a name may start like a number.
	qualified bool
}

func (l *lexer) next() token {
	if !l.skipBlanks() {
		return l.broken()
	}
	if l.rest == "" {
		return token{}
	}
	qualified := l.qualified
	t := l.scan()
	switch {
	case t.kind == wordToken || t.kind == quotedToken:
		l.qualified = strings.HasPrefix(l.rest, ".")
		if qualified {
			t.key = ""
		}
	case t.key != ".":
		l.qualified = false
	}
	return t
}

func (l *lexer) scan() token {
	c := l.rest[0]
	switch {
	case c == '`', c == '"' && l.session.has(ANSIQuotes):
		return l.quote(quotedToken, c)
	case c == '[' && l.session.mariaDBHas(MSSQL):
		return l.quote(quotedToken, ']')
	case c == '\'', c == '"':
		return l.quote(stringToken, c)
	case strings.IndexByte("nNxXbB", c) >= 0 && strings.HasPrefix(l.rest[1:], "'"):
		l.take(1)
		t := l.quote(stringToken, '\'')
		if c|0x20 == 'n' || t.kind == brokenToken {
			return t
		}
		if t, ok := bytesLiteral(c|0x20, t.text); ok {
			return t
		}
		return l.broken()
	}
	if n := numberLength(l.rest); n > 0 && !l.qualified {
		return token{kind: numberToken, text: l.take(n)}
	}
	if n := span(l.rest, isWordByte); n > 0 {
		return l.word(l.take(n))
	}
	symbol := l.take(1)
	return token{kind: symbolToken, text: symbol, key: symbol}
}

func (l *lexer) word(text string) token {
	if len(text) > 2 && text[0] == '0' && !l.qualified {
		if t, ok := bytesLiteral(text[1], text[2:]); ok {
			return t
		}
	}
	t := token{kind: wordToken, text: text}
	if isASCII(text) {
		t.key = strings.ToUpper(text)
	}
	return t
}

func (l *lexer) take(n int) string {
	taken := l.rest[:n]
	l.rest = l.rest[n:]
	return taken
}

func (l *lexer) broken() token {
	l.rest = ""
	return token{kind: brokenToken}
}

// skipBlanks passes white space and comments. It reports false for a comment
// that never closes.
func (l *lexer) skipBlanks() bool {
	for {
		l.take(span(l.rest, func(c byte) bool { return c <= ' ' }))
		switch s := l.rest; {
		case strings.HasPrefix(s, "#"), strings.HasPrefix(s, "--") && (len(s) == 2 || s[2] <= ' '):
			_, l.rest, _ = strings.Cut(s, "\n")
		case l.versioned && strings.HasPrefix(s, "*/"):
			l.take(2)
			l.versioned = false
		case strings.HasPrefix(s, "/*"):
			l.take(2)
			if !l.comment() {
				return false
			}
		default:
			return true
		}
	}
}

func (l *lexer) comment() bool {
	ours := l.session.MariaDB && strings.HasPrefix(l.rest, "M!")
	if ours {
		l.take(1)
	}
	conditional := strings.HasPrefix(l.rest, "!")
	if conditional {
		l.take(1)
		if l.runs(ours) {
			l.versioned = true
			return true
		}
	}
	for {
		body, rest, closed := strings.Cut(l.rest, "*/")
		l.rest = rest
		// A skipped version comment may hold plain ones.
		if !closed || !conditional || !strings.Contains(body, "/*") {
			return closed
		}
	}
}

// runs reads the number of a version comment, and reports whether the server
// ran what follows. MariaDB leaves MySQL 5.7 to 9.x alone, unless the comment
// is marked as its own.
func (l *lexer) runs(ours bool) bool {
	digits := min(span(l.rest, isDigit), 6)
	if digits < 5 {
		return true
	}
	if !l.session.MariaDB && (l.session.Version < 80034 || len(l.rest) <= 6 || l.rest[6] > ' ') {
		digits = 5
	}
	version, _ := strconv.Atoi(l.take(digits))
	if l.session.MariaDB && !ours && version >= 50700 && version <= 99999 {
		return false
	}
	return version <= l.session.Version
}

var escapes = map[byte]string{
	'0': "\x00", 'b': "\b", 'n': "\n", 'r': "\r", 't': "\t", 'Z': "\x1a", '%': `\%`, '_': `\_`,
}

func (l *lexer) quote(kind tokenKind, closing byte) token {
	backslashes := kind == stringToken && !l.session.has(NoBackslashEscapes)
	var text strings.Builder
	for i, s := 1, l.rest; i < len(s); i++ {
		switch c, last := s[i], i == len(s)-1; {
		case c == '\\' && backslashes && !last:
			i++
			if escaped, ok := escapes[s[i]]; ok {
				text.WriteString(escaped)
			} else {
				text.WriteByte(s[i])
			}
		case c != closing:
			text.WriteByte(c)
		case !last && s[i+1] == closing:
			i++
			text.WriteByte(c)
		default:
			l.take(i + 1)
			return token{kind: kind, text: text.String()}
		}
	}
	return l.broken()
}

// numberLength returns the length of the number that starts s, or 0 if s starts
// with something else, such as the name 1st.
func numberLength(s string) int {
	whole := span(s, isDigit)
	n := whole
	if strings.HasPrefix(s[n:], ".") {
		n += 1 + span(s[n+1:], isDigit)
	}
	if whole == 0 && n <= 1 {
		return 0
	}
	if n+1 < len(s) && s[n]|0x20 == 'e' {
		exponent := n + 1
		if s[exponent] == '+' || s[exponent] == '-' {
			exponent++
		}
		if digits := span(s[exponent:], isDigit); digits > 0 {
			return exponent + digits
		}
	}
	if n == whole && n < len(s) && isWordByte(s[n]) {
		return 0
	}
	return n
}

// bytesLiteral decodes the digits of a literal in base 'x' or 'b'.
func bytesLiteral(base byte, digits string) (token, bool) {
	switch {
	case base == 'x':
		raw, err := hex.DecodeString(strings.Repeat("0", len(digits)%2) + digits)
		return token{kind: bytesToken, text: string(raw)}, err == nil
	case base == 'b' && strings.Trim(digits, "01") == "":
		raw := make([]byte, (len(digits)+7)/8)
		for i := range len(digits) {
			bit := len(digits) - 1 - i
			raw[len(raw)-1-bit/8] |= (digits[i] - '0') << (bit % 8)
		}
		return token{kind: bytesToken, text: string(raw)}, true
	}
	return token{}, false
}

func span(s string, match func(byte) bool) int {
	n := 0
	for n < len(s) && match(s[n]) {
		n++
	}
	return n
}

func isASCII(s string) bool { return span(s, func(c byte) bool { return c < utf8.RuneSelf }) == len(s) }

func isDigit(c byte) bool { return '0' <= c && c <= '9' }

func isWordByte(c byte) bool {
	return isDigit(c) || 'a' <= c|0x20 && c|0x20 <= 'z' || c == '_' || c == '$' || c >= utf8.RuneSelf
}
