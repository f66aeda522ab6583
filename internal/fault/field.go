package fault

import (
	"errors"
	"fmt"
	"strconv"
)

// FieldError is a setting that its package refuses. The config loader turns
// Path into a line number.
type FieldError struct {
	// Path holds the YAML keys and list indexes that lead from the validated
	// value to the setting. A key that is absent points at its parent.
	Path    []string
	Message string
}

func (e *FieldError) Error() string { return e.Message }

// Field reports a bad setting under key. The message says how to fix it.
func Field(key, format string, args ...any) error {
	return &FieldError{Path: []string{key}, Message: fmt.Sprintf(format, args...)}
}

// Under places the error of a nested setting below path. It keeps nil.
func Under(err error, path ...string) error {
	if err == nil {
		return nil
	}
	if e, ok := errors.AsType[*FieldError](err); ok {
		return &FieldError{Path: append(path, e.Path...), Message: e.Message}
	}
	return &FieldError{Path: path, Message: err.Error()}
}

// Each reports the first item of the list under key that check refuses.
func Each[T any](key string, items []T, check func(T) error) error {
	for i, item := range items {
		if err := check(item); err != nil {
			return Under(err, key, strconv.Itoa(i))
		}
	}
	return nil
}
