package ddl

import (
	"errors"
	"regexp"
	"strings"
)

// printedLayout matches the start of what SHOW CREATE TABLE prints.
var printedLayout = regexp.MustCompile("^CREATE (?:OR REPLACE )?TABLE (?:IF NOT EXISTS )?[`\"][^\n]*[`\"] \\(\n  [`\"]")

// Printed reports whether the server may have written a CreateTable itself, as
// SHOW CREATE TABLE does, and so with '?' for each emoji in a label. It does that
// for CREATE TABLE ... SELECT, for a table LIKE a temporary one, and for one to
// which MySQL adds a key.
func (s *Statement) Printed() bool {
	e := &s.edit
	if s.StartTransaction || len(e.columns) > 0 && e.columns[0].Name == generatedKey {
		return true
	}
	// A dump has the same layout, but always names the character set. So may a
	// CREATE TABLE ... SELECT, which in InnoDB starts a transaction.
	return printedLayout.MatchString(e.text) && (e.charset == "" || e.engine != "innodb")
}

// checkPrinted fails if the server may have printed less than the whole table,
// or not in the dialect of the session.
func (s *Statement) checkPrinted() error {
	switch session := s.session; {
	case session.Shown || !s.Printed():
	case session.has(ANSI) && s.edit.charset == "",
		session.mariaDBHas(NoKeyOptions | NoTableOptions | NoFieldOptions | MySQL323 | MySQL40):
		return errors.New("under the statement's sql_mode, the server logs a table without its character set or other options")
	case session.has(NoBackslashEscapes) && strings.Contains(s.edit.text, `\`):
		return errors.New("the server logs a table with backslash escapes, even under sql_mode=NO_BACKSLASH_ESCAPES")
	case session.Client != nil && !session.Client.Verbatim() && !isASCII(s.edit.text):
		return errors.New("the server logs a table in UTF-8, even when the client has another character set")
	case session.UsedTemporary && !s.StartTransaction && s.edit.charset == "":
		return errors.New("the server logs a table that is like a temporary one without its character set")
	}
	return nil
}
