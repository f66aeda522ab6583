package ddl

import (
	"fmt"

	"github.com/rowcast/rowcast/schema"
)

// Parse reads one statement, given in UTF-8. It never returns nil.
func Parse(text string, session Session) *Statement {
	s := &Statement{session: session}
	p := &parser{session: &s.session, rest: text}
	p.advance()
	p.statement(s)
	if s.Err == nil {
		s.Err = p.err
	}
	s.edit.text = text
	if len(text) > MaxSize && (s.Kind == CreateTable || s.Kind == AlterTable) && s.Err == nil {
		s.Err = fmt.Errorf("the statement is longer than %d bytes", MaxSize)
	}
	return s
}

// known gives s its kind, unless what identifies its subject could not be read.
func (p *parser) known(s *Statement, kind Kind) {
	if p.err == nil {
		s.Kind = kind
	}
}

func (p *parser) statement(s *Statement) {
	// The event already carries the settings that these prefixes give.
	for p.accept("SET", "STATEMENT") {
		p.skipTo("FOR")
		p.expect("FOR")
	}
	switch {
	case p.transactionControl(s), p.write(s):
	case p.accept("CREATE"):
		p.create(s)
	case p.accept("ALTER"):
		p.alter(s)
	case p.accept("DROP"):
		p.drop(s)
	case p.accept("RENAME", "TABLE"), p.accept("RENAME", "TABLES"):
		p.renameTables(s)
	case p.accept("TRUNCATE"):
		p.accept("TABLE")
		p.subject(s, Truncate)
	case p.accept("OPTIMIZE"):
		p.maintain(s, Optimize)
	case p.accept("REPAIR"):
		p.maintain(s, Repair)
	case !p.more(), p.accept("RENAME", "USER"), p.at("GRANT", "REVOKE", "SET", "FLUSH", "ANALYZE", "INSTALL", "UNINSTALL", "USE"):
		p.known(s, Irrelevant)
	default:
		p.expected("a statement")
	}
}

// subject reads the one table that a statement is about.
func (p *parser) subject(s *Statement, kind Kind) {
	s.Tables = []schema.TableID{p.table()}
	p.known(s, kind)
}

func (p *parser) tables(s *Statement) {
	for more := true; more; more = p.accept(",") {
		s.Tables = append(s.Tables, p.table())
	}
}

// maintain reads the tables of an OPTIMIZE or a REPAIR. MariaDB also repairs views.
func (p *parser) maintain(s *Statement, kind Kind) {
	if p.acceptAny("TABLE", "TABLES") {
		p.tables(s)
	}
	p.known(s, kind)
}

// otherObject classifies a CREATE, ALTER or DROP of something that is no table.
func (p *parser) otherObject(s *Statement) {
	if !p.at("VIEW", "TRIGGER", "PROCEDURE", "FUNCTION", "AGGREGATE", "EVENT", "PACKAGE", "LIBRARY", "SEQUENCE",
		"USER", "ROLE", "SERVER", "TABLESPACE", "UNDO", "LOGFILE", "INSTANCE", "RESOURCE", "SPATIAL",
		"DEFINER", "ALGORITHM", "SQL", "JSON", "MATERIALIZED") {
		p.expected("a kind of object")
	}
	p.known(s, Irrelevant)
}

func (p *parser) create(s *Statement) {
	s.OrReplace = p.accept("OR", "REPLACE")
	s.Temporary = p.accept("TEMPORARY")
	switch {
	case p.accept("TABLE"):
		p.createTable(s)
	case p.acceptAny("DATABASE", "SCHEMA"):
		s.IfNotExists = p.ifNotExists()
		s.Database, s.Charset = p.session.fold(p.name()), p.session.ServerCharset
		p.known(s, CreateDatabase)
		p.databaseOptions(s)
	case p.at("INDEX", "UNIQUE", "FULLTEXT"), p.sees("SPATIAL", "INDEX"):
		p.createIndex(s)
	default:
		p.otherObject(s)
	}
}

func (p *parser) alter(s *Statement) {
	for p.at("ONLINE", "IGNORE") {
		if p.advance().key == "IGNORE" {
			s.edit.ignore = true
		}
	}
	switch {
	case p.accept("TABLE"):
		p.alterTable(s)
	case p.acceptAny("DATABASE", "SCHEMA"):
		s.Database = p.session.fold(p.session.Database)
		if !p.atDatabaseOption() {
			s.Database = p.session.fold(p.name())
		}
		p.known(s, AlterDatabase)
		p.databaseOptions(s)
	default:
		p.otherObject(s)
	}
}

// atDatabaseOption tells an option from a database that is named like one.
func (p *parser) atDatabaseOption() bool {
	if p.at("CHARSET", "ENCRYPTION", "COMMENT") {
		ahead := *p
		ahead.advance()
		return !ahead.at("DEFAULT", "CHARACTER", "CHAR", "CHARSET", "COLLATE", "READ", "ENCRYPTION", "COMMENT")
	}
	return p.at("DEFAULT", "CHARACTER", "CHAR", "COLLATE", "READ")
}

func (p *parser) databaseOptions(s *Statement) {
	var chosen string
	for p.more() {
		if !p.charsetOption(&chosen) {
			p.skip()
		}
	}
	switch {
	case p.err != nil:
		s.Charset = ""
	case chosen == inherited:
		s.Charset = p.session.ServerCharset
	case chosen != "":
		s.Charset = chosen
	}
}

func (p *parser) drop(s *Statement) {
	s.Temporary = p.accept("TEMPORARY")
	switch {
	case p.acceptAny("TABLE", "TABLES"):
		p.ifExists()
		p.tables(s)
		p.lockWait()
		p.acceptAny("RESTRICT", "CASCADE")
		p.expectEnd()
		p.known(s, DropTable)
	case p.acceptAny("DATABASE", "SCHEMA"):
		p.ifExists()
		s.Database = p.session.fold(p.name())
		p.known(s, DropDatabase)
	case p.accept("INDEX"):
		s.edit.drops = []removal{{of: anIndex, optional: p.ifExists(), name: p.name()}}
		p.expect("ON")
		p.subject(s, AlterTable)
	default:
		p.otherObject(s)
	}
}

func (p *parser) renameTables(s *Statement) {
	p.ifExists()
	for more := true; more; more = p.accept(",") {
		from := p.table()
		p.lockWait()
		p.expect("TO")
		to := p.table()
		s.Renames = append(s.Renames, Rename{from, to})
		s.Tables = append(s.Tables, from, to)
	}
	p.expectEnd()
	p.known(s, RenameTable)
}
