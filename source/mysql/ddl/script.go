package ddl

import "strings"

// Split returns the statements of a script as a client would send them, without
// the empty ones. What follows a quote that never closes is the last.
func Split(script string, session Session) (statements []string) {
	l := lexer{session: &session, rest: strings.TrimPrefix(script, "\ufeff")}
	for l.rest != "" {
		start := l.rest
		t := l.next()
		empty := t.kind == endToken || t.key == ";"
		for t.kind != endToken && t.key != ";" {
			t = l.next()
		}
		if !empty {
			statements = append(statements, start[:len(start)-len(l.rest)-len(t.text)])
		}
	}
	return statements
}

// Use returns the database that a USE statement chooses, and false for any other.
func Use(text string, session Session) (database string, ok bool) {
	p := &parser{session: &session, rest: text}
	if p.advance(); !p.accept("USE") {
		return "", false
	}
	database = session.fold(p.name())
	p.expectEnd()
	return database, p.err == nil
}
