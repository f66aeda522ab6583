package s3

import (
	"bytes"
	"errors"
	"fmt"
	"io"

	hamba "github.com/hamba/avro/v2"
	"github.com/hamba/avro/v2/ocf"
	"github.com/klauspost/compress/flate"
	"github.com/klauspost/compress/snappy"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/rowcast/rowcast/schema/avro"
	"github.com/rowcast/rowcast/sink"
)

// fileReader yields the rows of one folder's files.
type fileReader struct {
	folder  folder
	records *recordReader
	plans   map[string]*avro.Plan
}

func (fr *fileReader) read(name string, file *io.SectionReader, yield func(jsonRow) error) error {
	switch fr.folder.Format {
	case Parquet:
		return readParquet(file, fr.folder.shape, yield)
	case Avro:
		return fr.readAvro(file, yield)
	default:
		return readLines(name, file, yield)
	}
}

// maxBlock bounds a JSON line or a block of an Avro container that is read back.
const maxBlock = 256 << 20

// readAvro walks a container's blocks itself, since the library gives out only
// decoded values.
func (fr *fileReader) readAvro(file io.Reader, yield func(jsonRow) error) error {
	in := hamba.NewReader(file, 64<<10, hamba.WithReaderConfig(hamba.Config{MaxByteSliceSize: maxBlock}.Freeze()))
	var header ocf.Header
	if in.ReadVal(ocf.HeaderSchema, &header); in.Error != nil || string(header.Magic[:]) != "Obj\x01" {
		return errors.New("it is not an Avro container")
	}
	plan, err := fr.plan(string(header.Meta["avro.schema"]))
	if err != nil {
		return err
	}
	// Whether there is a key is all that flattening asks of it.
	record := sink.Record{Plan: plan, Kafka: &kgo.Record{}}
	if len(fr.folder.Key) > 0 {
		record.Kafka.Key = []byte{}
	}
	for in.Peek(); !errors.Is(in.Error, io.EOF); in.Peek() {
		count, block := in.ReadLong(), in.ReadBytes()
		var sync [16]byte
		if in.Read(sync[:]); in.Error != nil || sync != header.Sync {
			return errors.New("a block is damaged")
		}
		if block, err = decompress(ocf.CodecName(header.Meta["avro.codec"]), block); err != nil {
			return err
		}
		values := avro.NewReader(block)
		for range count {
			if record.Change, err = plan.Locate(values.Cell(plan.Type)); err != nil {
				return err
			}
			if err := fr.records.read(&record, yield); err != nil {
				return err
			}
		}
	}
	return nil
}

func (fr *fileReader) plan(text string) (*avro.Plan, error) {
	if plan := fr.plans[text]; plan != nil {
		return plan, nil
	}
	plan, err := avro.Compile(0, text)
	if err != nil || !plan.Envelope {
		return nil, errors.New("its schema is not that of an envelope")
	}
	fr.plans[text] = plan
	return plan, nil
}

func decompress(codec ocf.CodecName, block []byte) ([]byte, error) {
	const checksumSize = 4
	switch codec {
	case "", ocf.Null:
		return block, nil
	case ocf.Snappy:
		block = block[:max(0, len(block)-checksumSize)]
		if size, _ := snappy.DecodedLen(block); size > maxBlock { // Decode would allocate whatever a block claims
			return nil, fmt.Errorf("a block is larger than %d MiB", maxBlock>>20)
		}
		return snappy.Decode(nil, block)
	case ocf.Deflate:
		return io.ReadAll(io.LimitReader(flate.NewReader(bytes.NewReader(block)), maxBlock))
	default:
		return nil, fmt.Errorf("its codec is %q", codec)
	}
}
