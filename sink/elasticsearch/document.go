package elasticsearch

import (
	"crypto/sha256"
	"encoding/binary"
	"encoding/hex"
	"errors"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/rowcast/rowcast/schema"
	"github.com/rowcast/rowcast/schema/avro"
	"github.com/rowcast/rowcast/sink"
)

// asRecord wraps a type that is no record in one, which has the same encoding.
func asRecord(t *avro.Type) *avro.Type {
	if t.Kind == avro.Record {
		return t
	}
	return &avro.Type{Kind: avro.Record, Fields: []avro.Field{{Name: "value", Column: "value", Type: t}}}
}

// rowOf returns the type and the data of a record's row. A topic's schema may
// be a union of its record types.
func rowOf(r *sink.Record) (*avro.Type, []byte) {
	if r.Plan.Row.Kind != avro.Union {
		return r.Plan.Row, r.After
	}
	reader := avro.NewReader(r.After)
	t := reader.Branch(r.Plan.Row)
	return t, reader.Cell(t)
}

// plainName reports whether a server takes name as that of one field.
func plainName(name string) bool {
	return !strings.Contains(name, ".") && strings.TrimFunc(name, func(r rune) bool { return r <= ' ' || unicode.IsSpace(r) }) != ""
}

// memberOf names a column in documents: by its own name if the server takes
// that, else by its field's.
func memberOf(row *avro.Type, f *avro.Field, table Table) avro.Member {
	name := f.Column
	if !plainName(name) || schema.IndexMetadata(name) {
		name = f.Name
		for schema.IndexMetadata(name) || name != f.Name && row.Field(name) >= 0 {
			name += "_"
		}
	}
	t, _ := f.Type.Optional()
	listed := slices.ContainsFunc(table.JSONColumns, func(column string) bool {
		return strings.EqualFold(column, f.Column) || slices.ContainsFunc(f.Aliases, func(was string) bool { return strings.EqualFold(column, was) })
	})
	return avro.Member{Name: name, Embed: listed && t.Kind == avro.String}
}

// newDocument compiles a row. The members that blank lists are written as null.
func newDocument(row *avro.Type, table Table, blank []string) *avro.Document {
	row = asRecord(row)
	return avro.NewDocument(row, func(f *avro.Field) avro.Member {
		member := memberOf(row, f, table)
		member.Blank = slices.Contains(blank, member.Name)
		return member
	})
}

// action is what a record does to an index.
type action uint8

const (
	ignore action = iota
	upsert
	remove
)

var errKeyless = errors.New("a change without a key cannot be applied to an index")

func actionOf(topic *sink.Topic, r *sink.Record) (action, error) {
	switch keyless := r.Kafka.Key == nil; {
	case keyless && (topic.Table != "" || r.Tombstone()): // a table that gets a key is loaded again
		return ignore, nil
	case keyless && r.Plan.Envelope:
		return ignore, errKeyless
	case r.Tombstone() || r.Op == 'd':
		return remove, nil
	case r.Plan.Envelope && r.After == nil:
		return ignore, nil
	}
	return upsert, nil
}

const (
	maxIDBytes = 512
	// A digest is digestMark and 64 hexadecimal digits.
	digestMark = '~'
	digestSize = 1 + 2*sha256.Size
)

// appendID appends the _id of a record's document: the value of a key with one
// column, and a JSON array for several. What the server would refuse, or could
// be taken for another key's, is replaced by a digest.
func appendID(dst []byte, r *sink.Record) ([]byte, error) {
	start := len(dst)
	if r.Kafka.Key == nil {
		dst = binary.BigEndian.AppendUint32(append(dst, 'p'), uint32(r.Kafka.Partition))
		return digest(binary.BigEndian.AppendUint64(dst, uint64(r.Kafka.Offset)), start), nil
	}
	if r.KeyPlan == nil {
		return legalID(append(dst, r.Key...), start), nil
	}
	key, reader := r.KeyPlan.Type, avro.NewReader(r.Key)
	if key.Kind == avro.Record && len(key.Fields) != 1 {
		dst = append(dst, '[')
		for i := range key.Fields {
			if i > 0 {
				dst = append(dst, ',')
			}
			dst = reader.AppendJSON(dst, key.Fields[i].Type)
		}
		return legalID(append(dst, ']'), start), reader.End()
	}
	if key.Kind == avro.Record {
		key = key.Fields[0].Type
	}
	switch key = reader.Branch(key); key.Kind {
	case avro.Null:
		return digest(append(dst, 'n'), start), reader.End()
	case avro.String:
		dst = append(dst, reader.Bytes()...)
	default:
		if dst = reader.AppendJSON(dst, key); len(dst) > start && dst[start] == '"' { // such strings have no escapes
			dst = append(dst[:start], dst[start+1:len(dst)-1]...)
		}
	}
	return legalID(dst, start), reader.End()
}

func legalID(dst []byte, start int) []byte {
	id := dst[start:]
	if len(id) == 0 || len(id) > maxIDBytes || len(id) == digestSize && id[0] == digestMark || !utf8.Valid(id) {
		return digest(slices.Insert(dst, start, 'k'), start)
	}
	return dst
}

// digest replaces dst[start:], whose first byte says what the rest is.
func digest(dst []byte, start int) []byte {
	sum := sha256.Sum256(dst[start:])
	return hex.AppendEncode(append(dst[:start], digestMark), sum[:])
}
