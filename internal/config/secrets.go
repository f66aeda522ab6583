package config

import (
	"reflect"
	"regexp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v4"

	"github.com/rowcast/rowcast/internal/security"
)

// A slip of the pen can make a password part of a key, or of another setting's
// value. Errors go to the log and to `status`, so they must not repeat those.

var (
	secretType = reflect.TypeFor[security.Secret]()
	keyLike    = regexp.MustCompile(`^[\w.-]+$`)
)

const unshownKey = "unknown key, not shown as it may hold a password; put a space after each colon, " +
	"and inside {...} put a value that has a comma in single quotes"

// quotable reports whether an entry's key is surely meant as one. In {...},
// YAML takes any text between commas for a key without a value.
func (e entry) quotable() bool {
	return keyLike.MatchString(e.key.Value) && (!e.flow || !e.bare())
}

// secretKeys lists the settings of a struct that hold secrets.
func secretKeys(t reflect.Type) (keys []string) {
	for _, f := range fieldsOf(t) {
		if t.FieldByIndex(f.index).Type == secretType {
			keys = append(keys, f.key)
		}
	}
	return keys
}

// continuesSecret reports whether a comma in an unquoted secret may have begun e.
func (e entry) continuesSecret(previous entry, secrets []string) bool {
	if !e.flow || previous.key == nil || previous.value.Style != 0 || !slices.Contains(secrets, previous.key.Value) {
		return false
	}
	end := previous.value.Column + len([]rune(previous.value.Value))
	return e.key.Line == previous.value.Line && e.key.Column == end+len(",")
}

// swallowedSecret returns the secret setting that a value has run on into, if any.
func (e entry) swallowedSecret(secrets []string) string {
	if e.value.Kind != yaml.ScalarNode || e.value.Style != 0 {
		return ""
	}
	for _, key := range secrets {
		if strings.Contains(e.value.Value, " "+key+":") || strings.Contains(e.value.Value, " "+key+"=") {
			return key
		}
	}
	return ""
}
