package consume

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/rowcast/rowcast/internal/fault"
	"github.com/rowcast/rowcast/schema"
	"github.com/rowcast/rowcast/schema/avro"
	"github.com/rowcast/rowcast/sink"
)

// View is how a consumer wants a topic's values. The zero View changes nothing.
type View struct {
	// Pin, if not 0, is the ID of the schema as which every value is read.
	Pin int32
	// Keep, if set, says for each field of a schema's row whether it is wanted.
	Keep func(ctx context.Context, row *avro.Type) ([]bool, error)
}

// Fields returns the names of the reader's fields that are wanted when it reads
// the writer's records: not those that an unwanted field would fill.
func (v View) Fields(ctx context.Context, writer, reader *avro.Plan) (map[string]bool, error) {
	kept := map[string]bool{}
	for _, f := range reader.Row.Fields {
		kept[f.Name] = true
	}
	if v.Keep == nil {
		return kept, nil
	}
	for _, from := range slices.Compact([]*avro.Plan{writer, reader}) {
		wanted, err := v.Keep(ctx, from.Row)
		if err != nil {
			return nil, err
		}
		for i, f := range reader.Row.Fields {
			if source := from.Row.Source(&reader.Row.Fields[i]); source >= 0 && !wanted[source] {
				delete(kept, f.Name)
			}
		}
	}
	return kept, nil
}

// errKey marks a fault in a record's key.
var errKey = errors.New("the key")

const maxUnknownKeys = 4096

// Decoder turns Kafka's records into a sink's. It is for one goroutine.
type Decoder struct {
	plans   *avro.Plans
	view    View
	values  map[int32]*reading
	readers map[selection]*avro.Plan
	// keys also remembers, as nil, the IDs that the registry lacks.
	keys map[int32]*avro.Plan
	// arena holds the values that the view rewrote.
	arena *[]byte
}

// reading is the way from one schema ID to the view.
type reading struct {
	plan       *avro.Plan
	resolution *avro.Resolution
}

// selection names some of a schema's fields.
type selection struct {
	whole *avro.Plan
	kept  string
}

// NewDecoder returns a Decoder for one view.
func NewDecoder(plans *avro.Plans, view View) *Decoder {
	return &Decoder{
		plans: plans, view: view, arena: new([]byte),
		values: map[int32]*reading{}, readers: map[selection]*avro.Plan{}, keys: map[int32]*avro.Plan{},
	}
}

// Reset frees the Values of all records decoded so far.
func (d *Decoder) Reset() { *d.arena = (*d.arena)[:0] }

// Decode checks a record and fills out. An error that wraps avro.ErrUndecodable
// is the record's fault; any other is not.
func (d *Decoder) Decode(ctx context.Context, in *kgo.Record, out *sink.Record) error {
	*out = sink.Record{Kafka: in, Key: in.Key}
	if in.Value == nil {
		for _, h := range in.Headers {
			if h.Key == schema.SeqHeader {
				out.Seq, _ = strconv.ParseInt(string(h.Value), 10, 64) // another producer's header may hold anything
			}
		}
	} else if err := d.value(ctx, in.Value, out); err != nil {
		return err
	}
	// Other producers may key their records with anything; rowcast never does.
	if err := d.key(ctx, in.Key, out); err != nil && (out.Seq != 0 || !errors.Is(err, avro.ErrUndecodable)) {
		return fmt.Errorf("%w: %w", errKey, err)
	}
	if out.Seq == 0 {
		out.Seq = in.Offset
	}
	if out.Millis == 0 {
		out.Millis = in.Timestamp.UnixMilli()
	}
	return nil
}

func undecodable(id int32, err error) error {
	return fmt.Errorf("%w under schema %d: %w", avro.ErrUndecodable, id, err)
}

var errUnknownKey = fmt.Errorf("%w: the registry lacks its schema", avro.ErrUndecodable)

func (d *Decoder) key(ctx context.Context, framed []byte, out *sink.Record) error {
	if framed == nil {
		return nil
	}
	id, data, err := avro.Unframe(framed)
	if err != nil {
		return err
	}
	plan, known := d.keys[id]
	if !known {
		if plan, err = d.plans.Get(ctx, id); err != nil && !errors.Is(err, avro.ErrUndecodable) {
			return err
		}
		if len(d.keys) == maxUnknownKeys {
			clear(d.keys)
		}
		d.keys[id] = plan
	}
	if plan == nil {
		return errUnknownKey
	}
	if err := plan.Type.Check(data); err != nil {
		return undecodable(id, err)
	}
	out.KeyPlan, out.Key = plan, data
	return nil
}

func (d *Decoder) value(ctx context.Context, framed []byte, out *sink.Record) error {
	id, data, err := avro.Unframe(framed)
	if err != nil {
		return err
	}
	way := d.values[id]
	if way == nil {
		if way, err = d.compile(ctx, id); err != nil {
			return err
		}
		d.values[id] = way
	}
	if way.resolution != nil {
		start := len(*d.arena)
		if *d.arena, err = way.resolution.Append(*d.arena, data); err != nil {
			return undecodable(id, err)
		}
		data = (*d.arena)[start:]
	}
	out.Plan, out.Value = way.plan, data
	if out.Change, err = way.plan.Locate(data); err != nil {
		return undecodable(id, err)
	}
	return nil
}

func (d *Decoder) compile(ctx context.Context, id int32) (*reading, error) {
	writer, err := d.plans.Get(ctx, id)
	if err != nil {
		return nil, err
	}
	whole := writer
	if d.view.Pin != 0 {
		if whole, err = d.plans.Get(ctx, d.view.Pin); errors.Is(err, avro.ErrUndecodable) {
			return nil, fault.Block(fault.BadConfig, "pin an ID that `rowcast schemas history` lists", "the pin cannot be used: %v", err)
		} else if err != nil {
			return nil, err
		}
	}
	kept, err := d.view.Fields(ctx, writer, whole)
	if err != nil {
		return nil, err
	}
	chosen := selection{whole, fmt.Sprint(kept)}
	if d.readers[chosen] == nil {
		d.readers[chosen] = whole.Select(func(f *avro.Field) bool { return kept[f.Name] })
	}
	way := &reading{plan: d.readers[chosen]}
	if way.plan != writer {
		if way.resolution, err = writer.As(way.plan); err != nil {
			return nil, fmt.Errorf("%w: schema %d cannot be read as the pinned schema %d: %w", avro.ErrUndecodable, id, whole.ID, err)
		}
	}
	return way, nil
}
