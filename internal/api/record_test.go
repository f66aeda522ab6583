package api

import (
	"bytes"
	"encoding/json"
	"reflect"
	"testing"
	"time"
)

func TestARecordsLineIsWhatItsTagsDescribe(t *testing.T) {
	full := Record{
		Partition: 2, Offset: 1 << 62, Time: time.UnixMilli(1_700_000_000_120).UTC(), SchemaID: 7,
		Key: json.RawMessage(`"\u003cb\u003e"`), Value: json.RawMessage("{\"a\":[1.50,\"<é> \\n\"]}"),
		Error: "the key is <\"odd\">\t\u2028\xff\n",
	}
	for field, value := range reflect.ValueOf(full).Fields() {
		if value.IsZero() {
			t.Errorf("this test must set %s", field.Name)
		}
	}
	for _, record := range []Record{full, {}, {Time: time.Unix(0, 0).UTC(), Key: full.Key}} {
		want := bytes.NewBufferString("earlier\n")
		encoder := json.NewEncoder(want)
		encoder.SetEscapeHTML(false)
		if err := encoder.Encode(record); err != nil {
			t.Fatal(err)
		}
		if got := record.AppendLine([]byte("earlier\n")); string(got) != want.String() {
			t.Errorf("\n got %s\nwant %s", got, want)
		}
	}
}

func TestARecordsValueIsPrintedAsItIs(t *testing.T) {
	const value = "\"a\u2028b\"" // which a json.Encoder would escape
	if line := (Record{Value: json.RawMessage(value)}).AppendLine(nil); !bytes.HasSuffix(line, []byte(`"value":`+value+"}\n")) {
		t.Errorf("%q", line)
	}
}
