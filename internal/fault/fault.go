// Package fault separates the errors that a retry can cure from those that
// need a person. Any plain error is an outage and is retried for ever; an
// *Error blocks its worker, which keeps its position.
package fault

import (
	"context"
	"errors"
	"fmt"
)

// Code names a kind of block. The runbook has a cure for each.
type Code string

// The kinds of block.
const (
	BreakingChange    Code = "breaking_change"
	LostPosition      Code = "lost_position"
	RowTooLarge       Code = "row_too_large"
	ServerSetting     Code = "server_setting"
	UnknownDefinition Code = "unknown_definition"
	UnsupportedEvent  Code = "unsupported_event"
	BadConfig         Code = "bad_config"
	ForeignData       Code = "foreign_data"
	RegistryMismatch  Code = "registry_mismatch"
	NewerFormat       Code = "newer_format"
	BadRecord         Code = "bad_record"
	FellBehind        Code = "fell_behind"
	StoreRefused      Code = "store_refused"
)

// Error is a condition that no retry will end. Neither text may hold a secret
// or the value of a column outside the key.
type Error struct {
	Code Code
	// Cause says what happened and where.
	Cause string
	// Fix gives the command or setting that ends the block.
	Fix string
	// Until, if set, waits for something that may end the block without a person.
	Until func(context.Context) error
}

func (e *Error) Error() string { return e.Cause + "; " + e.Fix }

// Block returns an *Error whose cause is formatted as by fmt.Sprintf.
func Block(code Code, fix, format string, args ...any) error {
	return &Error{Code: code, Cause: fmt.Sprintf(format, args...), Fix: fix}
}

// Blocked returns the *Error in err's chain, if there is one.
func Blocked(err error) (*Error, bool) { return errors.AsType[*Error](err) }

// Is reports whether err is a block of the given kind.
func Is(err error, code Code) bool {
	e, ok := Blocked(err)
	return ok && e.Code == code
}
