package ddl

import (
	"strings"

	"github.com/rowcast/rowcast/source"
)

func (p *parser) alterTable(s *Statement) {
	p.ifExists()
	p.subject(s, AlterTable)
	p.lockWait()
	for p.more() {
		p.recovering(s, func() {
			p.alterClause(s)
			p.repartition(&s.edit)
			if p.more() {
				p.expect(",")
			}
		}, func() {
			p.skipTo(",")
			p.accept(",")
		})
	}
}

// repartition passes the change of partitioning that may end an ALTER.
func (p *parser) repartition(e *edit) bool {
	switch {
	case p.accept("PARTITION", "BY"):
		e.partitioning = true
	case p.accept("REMOVE", "PARTITIONING"):
		e.noPartitioning = true
	case !p.accept("UPGRADE", "PARTITIONING"):
		return false
	}
	p.skipTo()
	e.copies, e.reshapes = true, true
	return true
}

func (p *parser) alterClause(s *Statement) {
	e := &s.edit
	switch {
	case p.repartition(e), p.partitionCommand(s):
	case p.accept("ADD"):
		p.add(s)
	case p.accept("DROP"):
		p.dropClause(e)
	case p.at("CHANGE", "MODIFY"):
		renames := p.advance().key == "CHANGE"
		p.accept("COLUMN")
		c := columnClause{optional: p.ifExists(), old: p.columnName()}
		if c.Name = c.old; renames {
			c.Name = p.columnName()
		}
		p.column(s, c)
	case p.accept("RENAME"):
		p.renameClause(s)
	case p.accept("ALTER"):
		p.alterObject(e)
	case p.accept("CONVERT", "TO"):
		if !p.charsetClause(&e.convert) {
			p.expected("CHARACTER SET")
		}
		p.charsetClause(&e.convert)
	case p.accept("ORDER", "BY"):
		p.skipTo()
		e.copies, e.reshapes = true, true
	case p.accept("FORCE"):
		e.reshapes = true
	case p.accept("DISABLE", "KEYS"), p.accept("ENABLE", "KEYS"):
		e.switchesKeys = true
	case p.accept("WITH", "VALIDATION"), p.accept("WITHOUT", "VALIDATION"):
	case p.accept("ALGORITHM"):
		p.accept("=")
		e.copies = strings.EqualFold(p.advance().text, "COPY") || e.copies
	case p.accept("LOCK"):
		p.optionValue()
	case p.tableOption(e):
		for e.reshapes = true; p.tableOption(e); {
		}
	default:
		p.expected("a clause of ALTER TABLE")
	}
}

// partitionCommand reads a command on partitions or tablespaces, which ends the
// statement, and reports false if none comes next.
func (p *parser) partitionCommand(s *Statement) bool {
	changesRows := true
	switch {
	case p.accept("EXCHANGE", "PARTITION"):
		p.skipTo("TABLE")
		p.move(s, Exchange)
	case p.accept("CONVERT", "PARTITION"):
		p.skipTo("TABLE")
		p.move(s, ToTable)
	case p.sees("CONVERT", "TABLE"):
		p.advance()
		p.move(s, FromTable)
	case p.accept("DROP", "PARTITION"), p.accept("TRUNCATE", "PARTITION"), p.accept("REPAIR", "PARTITION"), p.accept("IMPORT"):
	case p.accept("REORGANIZE", "PARTITION"):
		// A list that omits a value loses its rows without a word.
		changesRows = false
		for p.more() {
			p.walk(func(t token) { changesRows = changesRows || t.key == "VALUES" && p.at("IN") })
		}
	case p.accept("ADD", "PARTITION"), p.acceptAny("COALESCE", "REBUILD", "ANALYZE", "CHECK", "OPTIMIZE",
		"SECONDARY_LOAD", "SECONDARY_UNLOAD", "DISCARD"): // a discarded table cannot be read before its IMPORT
		changesRows = false
	default:
		return false
	}
	if changesRows {
		s.edit.effect |= source.SomeRows
	}
	p.skipTo()
	return true
}

func (p *parser) move(s *Statement, move Move) {
	p.expect("TABLE")
	if other := p.table(); p.err == nil {
		s.Move, s.Other = move, other
	}
}

func (p *parser) add(s *Statement) {
	if p.accept("SYSTEM", "VERSIONING") {
		s.edit.versioning = true
		return
	}
	p.accept("COLUMN")
	optional := p.ifNotExists()
	if p.at("(") {
		p.list(MaxClauses, func() { p.element(s, optional) })
	} else {
		p.element(s, optional)
	}
}

func (p *parser) dropClause(e *edit) {
	of := aColumn
	switch {
	case p.accept("SYSTEM", "VERSIONING"):
		e.noVersioning = true
		return
	case p.accept("PERIOD", "FOR"), p.accept("PERIOD", "IF", "EXISTS", "FOR"):
		e.drops = append(e.drops, removal{of: aPeriod, name: p.name(), optional: true})
		e.reshapes = true
		return
	case p.accept("PRIMARY", "KEY"):
		e.drops = append(e.drops, removal{of: anIndex, name: primaryName})
		return
	case p.accept("CHECK"):
		p.name()
		return
	case p.acceptAny("INDEX", "KEY"):
		of = anIndex
	case p.accept("FOREIGN", "KEY"):
		of = aForeignKey
	case p.accept("CONSTRAINT"):
		of = aConstraint
	default:
		p.accept("COLUMN")
	}
	e.drops = append(e.drops, removal{of: of, optional: p.ifExists(), name: p.columnName()})
	p.acceptAny("RESTRICT", "CASCADE")
}

func (p *parser) renameClause(s *Statement) {
	e := &s.edit
	if !p.at("COLUMN", "INDEX", "KEY") {
		p.acceptAny("TO", "AS", "=")
		e.renames = true
		to := p.table()
		if s.Renames = nil; to != s.Tables[0] && p.err == nil {
			s.Renames = []Rename{{s.Tables[0], to}}
		}
		return
	}
	column, optional, from := p.advance().key == "COLUMN", p.ifExists(), p.columnName()
	p.expect("TO")
	if column {
		e.tweaks = append(e.tweaks, tweak{column: from, optional: optional, rename: p.columnName()})
	} else {
		e.indexRenames = append(e.indexRenames, indexRename{from: from, to: p.name(), optional: optional})
	}
}

// alterObject reads ALTER COLUMN. What can be altered of an index or a check
// is not tracked.
func (p *parser) alterObject(e *edit) {
	if p.acceptAny("INDEX", "KEY", "CHECK", "CONSTRAINT") {
		p.skipTo(",")
		e.reshapes = true
		return
	}
	p.accept("COLUMN")
	t := tweak{optional: p.ifExists(), column: p.columnName()}
	switch {
	case p.accept("SET", "DEFAULT"):
		t.value = new(p.defaultValue(true))
	case p.accept("DROP", "DEFAULT"):
		t.value = &literal{}
	case p.accept("SET", "VISIBLE"):
		t.invisible = new(false)
	case p.accept("SET", "INVISIBLE"):
		t.invisible = new(true)
	default:
		p.expected("SET or DROP DEFAULT")
	}
	e.tweaks = append(e.tweaks, t)
}
