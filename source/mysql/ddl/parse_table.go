package ddl

import (
	"strings"

	"github.com/rowcast/rowcast/source/mysql/charset"
)

func (p *parser) createTable(s *Statement) {
	s.IfNotExists = p.ifNotExists()
	p.subject(s, CreateTable)
	if p.accept("LIKE") || p.accept("(", "LIKE") {
		s.Like = p.table()
		return
	}
	if p.at("(") && !p.atQuery() {
		p.recovering(s, func() { p.list(MaxClauses, func() { p.element(s, false) }) }, p.skip)
	}
	p.recovering(s, func() {
		for p.tableOption(&s.edit) || p.accept(",") {
		}
		if p.more() && !p.atQuery() && !p.at("PARTITION", "START", "AS", "IGNORE", "REPLACE") {
			p.expected("a table option")
		}
	}, func() {})
	for p.more() && !s.Select {
		switch {
		case p.accept("START", "TRANSACTION"):
			s.StartTransaction = true
		case p.accept("PARTITION", "BY"):
			s.edit.partitioning = true
		case p.accept("WITH", "SYSTEM"):
		default:
			s.Select = p.atQuery()
			p.skip()
		}
	}
}

func (p *parser) atQuery() bool {
	ahead := *p
	for ahead.at("(") {
		ahead.advance()
	}
	return startsQuery(ahead.tok)
}

// recovering runs read. If that fails, it records the error and passes the same
// text with skip instead, so that what follows can still name its tables.
func (p *parser) recovering(s *Statement, read, skip func()) {
	start := *p
	read()
	if s.edit.clauses() > MaxClauses {
		p.failf("the statement has more than %d clauses", MaxClauses)
		s.edit = edit{}
	}
	if p.err == nil {
		return
	}
	if s.Err == nil {
		s.Err = p.err
	}
	*p = start
	skip()
}

// element reads a column, key, check or period of a table.
func (p *parser) element(s *Statement, optional bool) {
	if !p.tableConstraint(s) {
		p.column(s, columnClause{optional: optional, Name: p.columnName()})
	}
}

// tableOption reads one option, and reports false if none comes next.
func (p *parser) tableOption(e *edit) bool {
	switch {
	case p.charsetOption(&e.charset):
		e.collates = true
	case p.accept("ENGINE"):
		p.accept("=")
		e.engine = p.nameOrString()
	case p.accept("WITH", "SYSTEM", "VERSIONING"):
		e.versioning = true
	case p.accept("DATA", "DIRECTORY"), p.accept("INDEX", "DIRECTORY"), p.acceptAny("AUTOEXTEND_SIZE",
		"AUTO_INCREMENT", "AVG_ROW_LENGTH", "CHECKSUM", "COMMENT", "COMPRESSION", "CONNECTION", "DELAY_KEY_WRITE",
		"ENCRYPTION", "ENGINE_ATTRIBUTE", "INSERT_METHOD", "KEY_BLOCK_SIZE", "MAX_ROWS", "MIN_ROWS",
		"PACK_KEYS", "PAGE_CHECKSUM", "PASSWORD", "ROW_FORMAT", "SECONDARY_ENGINE", "SECONDARY_ENGINE_ATTRIBUTE",
		"SEQUENCE", "STATS_AUTO_RECALC", "STATS_PERSISTENT", "STATS_SAMPLE_PAGES", "STORAGE", "TABLESPACE",
		"TABLE_CHECKSUM", "TRANSACTIONAL", "UNION"):
		p.optionValue()
	default:
		return p.engineOption()
	}
	return true
}

// engineOption passes a name=value that a storage engine defines.
func (p *parser) engineOption() bool {
	if !p.atName() || p.peek().key != "=" {
		return false
	}
	p.advance()
	p.optionValue()
	return true
}

func (p *parser) optionValue() {
	p.accept("=")
	p.accept("+")
	p.skip()
}

// charsetOption reads the default character set or collation of a table or
// database into chosen, and reports false if neither comes next.
func (p *parser) charsetOption(chosen *string) bool {
	ahead := *p
	ahead.accept("DEFAULT")
	if !ahead.charsetClause(chosen) {
		return false
	}
	*p = ahead
	return true
}

// charsetClause reads CHARACTER SET or COLLATE into chosen, and reports false
// if neither comes next.
func (p *parser) charsetClause(chosen *string) bool {
	switch {
	case p.accept("CHARSET"), p.accept("CHARACTER", "SET"), p.accept("CHAR", "SET"):
		p.accept("=")
		if p.accept("DEFAULT") {
			*chosen = inherited
			break
		}
		name := p.resolveUTF8(p.nameOrString())
		if set := charset.Lookup(name); set != nil {
			*chosen = set.Name
		} else {
			p.failf("unknown character set %.64q", name)
		}
	case p.accept("COLLATE"):
		p.accept("=")
		name := p.resolveUTF8(p.nameOrString())
		if set := charset.ByCollation(name); set != nil {
			*chosen = set.Name
		} else if *chosen == "" && name != "default" && !strings.HasPrefix(name, "uca") {
			p.failf("unknown collation %.64q", name)
		}
	default:
		return false
	}
	return true
}

// resolveUTF8 spells out the utf8 in the name of a character set or collation.
func (p *parser) resolveUTF8(name string) string {
	if name != "utf8" && !strings.HasPrefix(name, "utf8_") {
		return name
	}
	if p.session.UTF8IsMB4 {
		return "utf8mb4" + name[len("utf8"):]
	}
	return "utf8mb3" + name[len("utf8"):]
}
