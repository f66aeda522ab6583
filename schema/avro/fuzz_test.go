package avro

import (
	"encoding/json"
	"math/rand/v2"
	"testing"
)

// FuzzRecord takes any schema and any data. What is printed must be JSON, and
// must survive being read as the schema's own printed text.
func FuzzRecord(f *testing.F) {
	f.Add(envelope, update(f))
	f.Add(linkedList, []byte{2, 2, 0})
	f.Add(`{"type":"fixed","name":"D","size":2,"logicalType":"decimal","precision":4,"scale":1}`, []byte{0xff, 0})
	g := generator{Rand: rand.New(rand.NewPCG(4, 4))}
	for range 20 {
		s := g.schema(4)
		native, _ := s.value()
		f.Add(s.text, encode(f, s.text, native))
	}
	f.Fuzz(func(t *testing.T, text string, data []byte) {
		plan, err := Compile(1, text)
		if err != nil {
			return
		}
		_, located := plan.Locate(data)
		printed, err := plan.Type.AppendJSON(nil, data)
		if err != nil {
			return
		}
		if located != nil || !json.Valid(printed) {
			t.Fatalf("printed %s, and Locate says %v", printed, located)
		}
		twin, err := Parse(plan.Type.Text())
		if err != nil {
			return // the library takes some texts only by accident
		}
		resolution, err := resolve(plan.Type, twin)
		if err != nil {
			t.Fatal(err)
		}
		if data, err = resolution.Append(nil, data); err == nil {
			data, err = twin.AppendJSON(nil, data)
		}
		if err != nil || string(data) != string(printed) {
			t.Fatalf("%s became %s: %v", printed, data, err)
		}
	})
}
