package kafka

import (
	"bytes"

	"github.com/klauspost/compress/snappy/xerial"
	"github.com/twmb/franz-go/pkg/kgo"
)

// codecs holds the option for each value of `compression`.
var codecs = map[string]kgo.Opt{
	"":       kgo.WithCompressor(framedSnappy{}),
	"snappy": kgo.WithCompressor(framedSnappy{}),
	"lz4":    kgo.ProducerBatchCompression(kgo.Lz4Compression()),
	"zstd":   kgo.ProducerBatchCompression(kgo.ZstdCompression()),
	"gzip":   kgo.ProducerBatchCompression(kgo.GzipCompression()),
	"none":   kgo.ProducerBatchCompression(kgo.NoCompression()),
}

// framedSnappy compresses in small blocks, as Java's producer does. The client's
// own Snappy makes one block of a batch, which a broker must inflate whole to
// check it, at half as much CPU again.
type framedSnappy struct{}

func (framedSnappy) Compress(dst *bytes.Buffer, src []byte, _ ...kgo.CompressFlag) ([]byte, kgo.CompressionCodecType) {
	dst.Grow(len(src))
	return xerial.Encode(dst.AvailableBuffer(), src), kgo.CodecSnappy
}
