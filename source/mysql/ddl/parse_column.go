package ddl

import (
	"slices"

	"github.com/rowcast/rowcast/schema"
)

// attributes are those of a column that only matter once all have been read.
type attributes struct {
	// null is set by NULL, and notNull by whatever implies NOT NULL. The last wins.
	null, notNull   bool
	primary, unique bool
	foreign         *keyClause
	// bracketed is set by DEFAULT (...), which MySQL prefers to any later default.
	bracketed bool
}

// column reads what follows a column's name, and adds the column and its keys.
func (p *parser) column(s *Statement, c columnClause) {
	var a attributes
	if p.accept("SERIAL") {
		c.Type = schema.Type{Kind: schema.BigInt, Unsigned: true}
		c.AutoIncrement, a.notNull, a.unique = true, true, true
	} else {
		p.dataType(&c)
	}
	for p.typeAttribute(&c.Type) || p.valueAttribute(&s.edit, &c, &a) || p.keyAttribute(s, &c, &a) || p.untrackedAttribute() {
	}
	if c.first = p.accept("FIRST"); p.accept("AFTER") {
		c.after = p.name()
	}
	if p.more() && !p.at(",", ")", "PARTITION", "REMOVE") {
		p.expected("an attribute of column " + c.Name)
	}

	legacy := p.session.LegacyTimestamps && c.Type.Kind == schema.Timestamp && !a.null && (!c.Generated || !p.session.MariaDB)
	c.Nullable = !a.notNull && !legacy
	s.edit.columns = append(s.edit.columns, c)

	key := func(primary bool) keyClause {
		return keyClause{optional: c.optional, Columns: []string{c.Name}, Prefixes: []int{0}, Primary: primary, Unique: true}
	}
	if a.primary {
		s.edit.keys = append(s.edit.keys, key(true))
	}
	if a.unique && (!a.primary || !p.session.MariaDB) {
		s.edit.keys = append(s.edit.keys, key(false))
	}
	if a.foreign != nil {
		s.edit.keys = append(s.edit.keys, *a.foreign)
	}
}

// valueAttribute reads an attribute that bears on what a column holds.
func (p *parser) valueAttribute(e *edit, c *columnClause, a *attributes) bool {
	switch {
	case p.accept("NOT", "NULL"):
		p.accept("ENABLE")
		a.notNull = true
	case p.accept("NULL"):
		a.null, a.notNull = true, false
	case p.accept("DEFAULT"):
		settled := a.bracketed && !p.session.MariaDB
		a.bracketed = a.bracketed || p.at("(")
		if value := p.defaultValue(p.session.MariaDB); !settled {
			c.value = value
		}
	case p.accept("ON", "UPDATE"):
		p.defaultValue(false)
		c.OnUpdate = true
	case p.accept("AUTO_INCREMENT"):
		c.AutoIncrement, a.notNull = true, a.notNull || !p.session.Shown
	case p.accept("SERIAL", "DEFAULT", "VALUE"):
		c.AutoIncrement, a.notNull, a.unique = true, true, true
	case p.at("VISIBLE", "INVISIBLE"):
		c.Invisible = p.advance().key == "INVISIBLE"
	case p.accept("AS"), p.accept("GENERATED", "ALWAYS", "AS"):
		c.Generated = true
		c.RowStart, c.RowEnd = p.accept("ROW", "START"), p.accept("ROW", "END")
		if c.RowStart || c.RowEnd {
			a.notNull = true
		} else {
			c.Inputs = p.expressionNames()
		}
	case p.accept("WITH", "SYSTEM", "VERSIONING"):
		e.versioning = true
	default:
		return false
	}
	return true
}

// expressionNames passes an expression, and returns the words in it that could
// name columns.
func (p *parser) expressionNames() []string {
	if !p.at("(") {
		p.expected("an expression")
	}
	var names []string
	p.walk(func(t token) {
		if (t.kind == wordToken || t.kind == quotedToken) && !p.at("(", ".") {
			names = append(names, t.text)
		}
	})
	slices.Sort(names)
	return slices.Compact(names)
}

func (p *parser) keyAttribute(s *Statement, c *columnClause, a *attributes) bool {
	constraint := p.constraintName()
	switch {
	case p.accept("PRIMARY", "KEY"), p.accept("KEY"):
		a.primary, a.notNull = true, true
	case p.accept("UNIQUE"):
		p.accept("KEY")
		a.unique = true
	case p.accept("CHECK"):
		p.check(&s.edit)
	case p.accept("REFERENCES"):
		k := keyClause{optional: c.optional, Columns: []string{c.Name}, Prefixes: []int{0}}
		k = p.references(s, k, constraint)
		if p.session.MariaDB || p.session.Version >= 90000 { // earlier ones read it and do nothing
			a.foreign = &k
		}
	default:
		return false
	}
	return true
}

func (p *parser) untrackedAttribute() bool {
	switch {
	case p.acceptAny("COMMENT", "COLUMN_FORMAT", "STORAGE", "SRID", "ENGINE_ATTRIBUTE", "SECONDARY_ENGINE_ATTRIBUTE"):
		p.optionValue()
	case p.acceptAny("VIRTUAL", "STORED", "PERSISTENT", "ENFORCED"), p.accept("NOT", "SECONDARY"),
		p.accept("NOT", "ENFORCED"), p.accept("WITHOUT", "SYSTEM", "VERSIONING"):
	default:
		return p.engineOption()
	}
	return true
}
