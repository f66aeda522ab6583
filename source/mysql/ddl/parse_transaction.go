package ddl

import (
	"strconv"
	"strings"
)

var xaKinds = map[string]Kind{
	"START": XAStart, "BEGIN": XAStart, "END": XAEnd, "PREPARE": XAPrepare, "COMMIT": XACommit, "ROLLBACK": XARollback,
}

// transactionControl reads a statement that begins, marks or ends a
// transaction, and reports false for any other.
func (p *parser) transactionControl(s *Statement) bool {
	switch {
	case p.accept("BEGIN"), p.accept("START", "TRANSACTION"):
		p.known(s, Begin)
	case p.accept("COMMIT"):
		p.known(s, Commit)
	case p.accept("ROLLBACK", "TO"), p.accept("ROLLBACK", "WORK", "TO"):
		if p.peek().kind != endToken {
			p.accept("SAVEPOINT")
		}
		p.savepoint(s, RollbackTo)
	case p.accept("ROLLBACK"):
		p.known(s, Rollback)
	case p.accept("SAVEPOINT"):
		p.savepoint(s, Savepoint)
	case p.accept("RELEASE", "SAVEPOINT"):
		p.savepoint(s, ReleaseSavepoint)
	case p.accept("XA"):
		kind, ok := xaKinds[p.tok.key]
		if !ok {
			p.expected("an XA command")
		}
		p.advance()
		s.XID = p.xid()
		p.known(s, kind)
	default:
		return false
	}
	return true
}

func (p *parser) savepoint(s *Statement, kind Kind) {
	if !p.atName() {
		p.expected("a savepoint")
	}
	s.Savepoint = strings.ToLower(p.advance().text)
	p.known(s, kind)
}

func (p *parser) xid() XID {
	id := XID{Format: 1, Global: p.text().text}
	if p.accept(",") {
		id.Branch = p.text().text
	}
	if p.accept(",") {
		var err error
		if id.Format, err = strconv.ParseInt(p.tok.text, 10, 64); err != nil {
			p.expected("a format ID")
		}
		p.advance()
	}
	return id
}
