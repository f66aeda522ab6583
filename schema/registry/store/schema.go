// Package store holds the registry's subjects, schemas, configs and modes in
// memory, the rules by which they change, and the records that say so in the
// log. It knows nothing of Kafka or HTTP.
package store

import (
	"crypto/md5" //nolint:gosec // Confluent's GUID is this hash
	"encoding/binary"
	"encoding/json"
	"maps"
	"slices"
	"strings"
	"sync/atomic"
	"unicode"
	"unicode/utf8"
	"uuid"
)

// The schema languages.
const (
	Avro     = "AVRO"
	JSON     = "JSON"
	Protobuf = "PROTOBUF"
)

// Latest stands for a subject's newest live version.
const Latest int32 = -1

// Content is all that makes one schema differ from another.
type Content struct {
	Type       string      `json:"schemaType,omitempty"`
	References []Reference `json:"references,omitempty"`
	Metadata   *Metadata   `json:"metadata,omitempty"`
	RuleSet    *RuleSet    `json:"ruleSet,omitempty"`
	Text       string      `json:"schema"`
}

// Reference gives a subject's version the name by which a schema uses it.
type Reference struct {
	Name string `json:"name"`
	Place
}

// Place names one version of a subject.
type Place struct {
	Subject string `json:"subject"`
	Version int32  `json:"version"`
}

// Schema is Content under its ID. It never changes.
type Schema struct {
	Content
	ID   int32
	GUID uuid.UUID
	// Reply is where the REST API keeps its encoding of the schema.
	Reply atomic.Pointer[[]byte]
}

// Version is a Schema in its Place.
type Version struct {
	Place
	Schema  *Schema
	Deleted bool
	// Time is when its record was written, in Unix milliseconds.
	Time int64
}

// guid identifies c in any registry.
func (c Content) guid() uuid.UUID {
	b := []byte(c.Text)
	for _, ref := range c.References {
		b = binary.BigEndian.AppendUint32(append(b, ref.Name+ref.Subject...), uint32(ref.Version))
	}
	if m := c.Metadata; m != nil {
		for _, path := range slices.Sorted(maps.Keys(m.Tags)) {
			b = append(b, path+strings.Join(m.Tags[path], "")...)
		}
		for _, key := range slices.Sorted(maps.Keys(m.Properties)) {
			b = append(b, key+m.Properties[key]...)
		}
		b = append(b, strings.Join(m.Sensitive, "")...)
	}
	if c.RuleSet != nil {
		b = append(b, encode(c.RuleSet)...)
	}
	return md5.Sum(b) //nolint:gosec // see the import
}

// same compares what the GUID may not tell apart: it leaves out the language,
// and joins its parts without separators.
func (c Content) same(other Content) bool {
	return c.Type == other.Type && c.Text == other.Text && slices.Equal(c.References, other.References) && c.contract() == other.contract()
}

// contract returns the metadata and rules as text.
func (c Content) contract() string {
	if c.Metadata == nil && c.RuleSet == nil {
		return ""
	}
	return string(encode(Content{Metadata: c.Metadata, RuleSet: c.RuleSet}))
}

// encode is for this package's own types, which always marshal.
func encode[T any](v T) []byte {
	var b strings.Builder
	enc := json.NewEncoder(&b)
	enc.SetEscapeHTML(false)
	if err := enc.Encode(v); err != nil {
		panic(err)
	}
	return []byte(strings.TrimSuffix(b.String(), "\n"))
}

// MaxSubject is the longest name of a subject, in bytes.
const MaxSubject = 1024

// Unqualify removes the default context's prefix from a subject, and refuses a
// subject in any other context.
func Unqualify(subject string) (string, error) {
	subject = strings.TrimPrefix(subject, ":.:")
	if inOtherContext(subject) {
		return "", InvalidSubject.Errorf("The specified subject '%s' is not valid: this registry has only the default context.", subject)
	}
	return subject, nil
}

func inOtherContext(subject string) bool { return strings.HasPrefix(subject, ":.") }

func checkSubject(subject string) error {
	if len(subject) > MaxSubject {
		return InvalidSubject.Errorf("The specified subject is not valid: it is longer than %d bytes.", MaxSubject)
	}
	if subject == "" || subject == "__GLOBAL" || subject == "__EMPTY" || inOtherContext(subject) ||
		!utf8.ValidString(subject) || strings.ContainsFunc(subject, unicode.IsControl) {
		return InvalidSubject.Errorf("The specified subject '%s' is not valid.", subject)
	}
	return nil
}
