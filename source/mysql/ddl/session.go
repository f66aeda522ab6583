package ddl

import (
	"strings"

	"github.com/rowcast/rowcast/source/mysql/charset"
)

// Session holds the settings of the connection that ran a statement, as far as
// they change its meaning. The text of SHOW CREATE TABLE is read with those of
// the connection that asked for it.
type Session struct {
	MariaDB bool
	// Version is the server's, as version comments spell it: 80402, 101119.
	Version int
	Mode    Mode
	// Database is the default database, if any.
	Database string
	// ServerCharset is what a new database gets when it names no character set.
	ServerCharset string
	// Client is the character set in which the statement was sent, and Connection
	// the one that its literals passed through. Nil stands for utf8mb4.
	Client, Connection *charset.Charset
	// UsedTemporary is set when the statement may have read a temporary table.
	UsedTemporary bool
	// LegacyTimestamps is set when explicit_defaults_for_timestamp is off.
	LegacyTimestamps bool
	// LowerCaseNames is set when lower_case_table_names is not 0. Names of
	// databases and tables then come back in lower case.
	LowerCaseNames bool
	// UTF8IsMB4 is set when MariaDB's old_mode lacks UTF8_IS_UTF8MB3.
	UTF8IsMB4 bool
	// Shown is set for the text of SHOW CREATE TABLE, which implies nothing: it
	// lists every index, and says NOT NULL wherever that holds.
	Shown bool
}

// Mode is sql_mode, in the bits of a query event.
type Mode uint64

// The modes that bear on DDL.
const (
	RealAsFloat         Mode = 1 << 0
	ANSIQuotes          Mode = 1 << 2
	ANSI                Mode = 1 << 18
	NoBackslashEscapes  Mode = 1 << 20
	StrictTransTables   Mode = 1 << 21
	StrictAllTables     Mode = 1 << 22
	NoZeroInDate        Mode = 1 << 23
	AllowInvalidDates   Mode = 1 << 25
	PadCharToFullLength Mode = 1 << 31

	// MySQL only.
	TimeTruncateFractional Mode = 1 << 32

	// MariaDB only.
	Oracle              Mode = 1 << 9
	MSSQL               Mode = 1 << 10
	MaxDB               Mode = 1 << 12
	NoKeyOptions        Mode = 1 << 13
	NoTableOptions      Mode = 1 << 14
	NoFieldOptions      Mode = 1 << 15
	MySQL323            Mode = 1 << 16
	MySQL40             Mode = 1 << 17
	EmptyStringIsNull   Mode = 1 << 32
	TimeRoundFractional Mode = 1 << 34
)

var modeNames = map[string]Mode{
	"REAL_AS_FLOAT":            RealAsFloat,
	"ANSI":                     ANSI,
	"ANSI_QUOTES":              ANSIQuotes,
	"NO_BACKSLASH_ESCAPES":     NoBackslashEscapes,
	"STRICT_TRANS_TABLES":      StrictTransTables,
	"STRICT_ALL_TABLES":        StrictAllTables,
	"NO_ZERO_IN_DATE":          NoZeroInDate,
	"ALLOW_INVALID_DATES":      AllowInvalidDates,
	"PAD_CHAR_TO_FULL_LENGTH":  PadCharToFullLength,
	"TIME_TRUNCATE_FRACTIONAL": TimeTruncateFractional,
	"ORACLE":                   Oracle,
	"MSSQL":                    MSSQL,
	"MAXDB":                    MaxDB,
	"NO_KEY_OPTIONS":           NoKeyOptions,
	"NO_TABLE_OPTIONS":         NoTableOptions,
	"NO_FIELD_OPTIONS":         NoFieldOptions,
	"MYSQL323":                 MySQL323,
	"MYSQL40":                  MySQL40,
	"EMPTY_STRING_IS_NULL":     EmptyStringIsNull,
	"TIME_ROUND_FRACTIONAL":    TimeRoundFractional,
}

// ParseMode reads the value of @@sql_mode, in which the server has already
// spelt out combinations such as ANSI.
func ParseMode(names string) Mode {
	var mode Mode
	for name := range strings.SplitSeq(names, ",") {
		mode |= modeNames[name]
	}
	return mode
}

func (s Session) has(mode Mode) bool { return s.Mode&mode != 0 }

func (s Session) mariaDBHas(mode Mode) bool { return s.MariaDB && s.has(mode) }

func (s Session) fold(name string) string {
	if s.LowerCaseNames {
		return strings.ToLower(name)
	}
	return name
}
