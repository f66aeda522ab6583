package api

import (
	"bytes"
	"encoding/json"
	"strconv"
	"time"
)

// Record is a decoded Kafka record. Value is null for a tombstone.
type Record struct {
	Partition int32           `json:"partition"`
	Offset    int64           `json:"offset"`
	Time      time.Time       `json:"time"`
	SchemaID  int32           `json:"schema_id,omitempty"`
	Key       json.RawMessage `json:"key"`
	Value     json.RawMessage `json:"value"`
	// Error says why a key or value is not Avro, and so is given as a string.
	Error string `json:"error,omitempty"`
}

// AppendLine appends r as a line of JSON. It takes Key and Value as they are,
// where a json.Encoder would parse both again, so they must be compact JSON.
func (r Record) AppendLine(dst []byte) []byte {
	dst = strconv.AppendInt(append(dst, `{"partition":`...), int64(r.Partition), 10)
	dst = strconv.AppendInt(append(dst, `,"offset":`...), r.Offset, 10)
	dst = append(r.Time.AppendFormat(append(dst, `,"time":"`...), time.RFC3339Nano), '"')
	if r.SchemaID != 0 {
		dst = strconv.AppendInt(append(dst, `,"schema_id":`...), int64(r.SchemaID), 10)
	}
	dst = appendRaw(append(dst, `,"key":`...), r.Key)
	dst = appendRaw(append(dst, `,"value":`...), r.Value)
	if r.Error != "" {
		dst = appendQuoted(append(dst, `,"error":`...), r.Error)
	}
	return append(dst, "}\n"...)
}

func appendRaw(dst []byte, value json.RawMessage) []byte {
	if value == nil {
		return append(dst, "null"...)
	}
	return append(dst, value...)
}

func appendQuoted(dst []byte, text string) []byte {
	out := bytes.NewBuffer(dst)
	encoder := json.NewEncoder(out)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(text) // a string cannot fail
	return bytes.TrimSuffix(out.Bytes(), []byte("\n"))
}
