package value

import (
	"bytes"
	"encoding/binary"
	"io"
	"net/netip"
	"strconv"
	"uuid"

	"github.com/klauspost/compress/flate"
)

// The binlog holds UUID, INET4 and INET6 as BINARY, without trailing zeros.

func encodeUUID(_ *scratch, dst, raw []byte) []byte {
	var id uuid.UUID
	copy(id[:], raw)
	dst, start := openString(dst)
	dst, _ = id.AppendText(dst) // it cannot fail
	return closeString(dst, start)
}

func encodeInet4(_ *scratch, dst, raw []byte) []byte {
	var address [4]byte
	copy(address[:], raw)
	dst, start := openString(dst)
	return closeString(netip.AddrFrom4(address).AppendTo(dst), start)
}

// encodeInet6 differs from RFC 5952 as MariaDB does: it shortens a single zero
// group too, and spells an IPv4-compatible address with dots.
func encodeInet6(_ *scratch, dst, raw []byte) []byte {
	var address [16]byte
	copy(address[:], raw)
	group := func(i int) uint16 { return binary.BigEndian.Uint16(address[2*i:]) }
	gap, gapSize := -1, 0
	for i, run := 0, 0; i < 8; i++ {
		if run++; group(i) != 0 {
			run = 0
		} else if run > gapSize {
			gap, gapSize = i+1-run, run
		}
	}
	dst, start := openString(dst)
	for i := 0; i < 8; i++ {
		if i == gap {
			dst = append(dst, "::"...)
			i += gapSize - 1
			continue
		}
		if i > 0 && i != gap+gapSize {
			dst = append(dst, ':')
		}
		if i == 6 && gap == 0 && (gapSize == 6 || gapSize == 5 && group(5) == 0xFFFF) {
			dst = netip.AddrFrom4([4]byte(address[12:])).AppendTo(dst)
			break
		}
		dst = strconv.AppendUint(dst, uint64(group(i)), 16)
	}
	return closeString(dst, start)
}

// inflating reads the value of a COMPRESSED column and hands it to encode.
func inflating(encode encoder) encoder {
	return func(s *scratch, dst, raw []byte) []byte {
		plain, ok := s.inflater.inflate(raw)
		if !ok {
			return s.fail(dst, errDamaged)
		}
		return encode(s, dst, plain)
	}
}

// The first byte of a compressed value.
const (
	methodMask     = 0xF0
	methodZlib     = 0x80
	withoutWrapper = 0x08
	lengthSizeMask = 0x07
)

// keptInflated is the largest buffer that an inflater holds on to.
const keptInflated = 1 << 20

type inflater struct {
	in      bytes.Reader
	flate   io.ReadCloser
	limited io.LimitedReader
	out     bytes.Buffer
}

// inflate returns a value that holds until the next call. Memory follows what
// the stream really yields, not the length that it claims.
func (z *inflater) inflate(raw []byte) (plain []byte, ok bool) {
	r := reader{data: raw}
	header := r.uint(1)
	if header == 0 { // empty, or not worth compressing
		return r.data, true
	}
	size := int64(bigEndian(r.take(header & lengthSizeMask)))
	if header&withoutWrapper == 0 {
		r.take(2) // zlib's header; the event has its own checksum
	}
	if r.short || header&methodMask != methodZlib {
		return nil, false
	}
	z.in.Reset(r.data)
	if z.flate == nil {
		z.flate = flate.NewReader(&z.in)
	} else if resetter, ok := z.flate.(flate.Resetter); !ok || resetter.Reset(&z.in, nil) != nil {
		return nil, false
	}
	z.limited = io.LimitedReader{R: z.flate, N: size + 1}
	z.out.Reset()
	n, err := z.out.ReadFrom(&z.limited)
	if plain = z.out.Bytes(); z.out.Cap() > keptInflated {
		z.out = bytes.Buffer{}
	}
	return plain, err == nil && n == size
}
