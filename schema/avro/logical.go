package avro

import (
	"bytes"
	"math/bits"
	"slices"
	"strconv"
	"time"
)

// AppendDecimal appends, with every digit, the decimal whose unscaled value is
// the big-endian two's complement in raw.
func AppendDecimal(dst, raw []byte, scale int) []byte {
	var flip byte
	if len(raw) > 0 && raw[0] >= 0x80 {
		flip, dst = 0xff, append(dst, '-')
	}
	var room [4]uint64 // MySQL's 65 digits fit
	limbs := room[:0]  // the magnitude, least significant first
	carry := uint64(flip & 1)
	for end := len(raw); end > 0; end -= 8 {
		var limb uint64
		for _, b := range raw[max(0, end-8):end] {
			limb = limb<<8 | uint64(b^flip)
		}
		limb, carry = bits.Add64(limb, 0, carry)
		limbs = append(limbs, limb)
	}

	start := len(dst) // digits go in backwards
	for len(limbs) > 0 {
		var rest uint64
		for i, limb := range slices.Backward(limbs) {
			limbs[i], rest = bits.Div64(rest, limb, 1e19)
		}
		for len(limbs) > 0 && limbs[len(limbs)-1] == 0 {
			limbs = limbs[:len(limbs)-1]
		}
		for n := 0; rest > 0 || n < 19 && len(limbs) > 0; n++ {
			dst, rest = append(dst, '0'+byte(rest%10)), rest/10
		}
	}
	for len(dst)-start <= scale {
		dst = append(dst, '0')
	}
	if scale > 0 {
		dst = slices.Insert(dst, start+scale, '.')
	}
	slices.Reverse(dst[start:])
	return dst
}

// FitsPrecision reports whether a decimal has at most that many digits.
func FitsPrecision(raw []byte, precision int) bool {
	var room [80]byte
	return len(raw) <= maxPrecision && len(bytes.TrimPrefix(AppendDecimal(room[:0], raw, 0), []byte("-"))) <= precision
}

const secondsPerDay = 86400

// appendInteger appends an int or a long as the JSON of its logical type.
func appendInteger(dst []byte, n int64, logical Logical) []byte {
	if logical == "" {
		return strconv.AppendInt(dst, n, 10)
	}
	dst = append(dst, '"')
	switch logical {
	case Date:
		dst = appendDate(dst, n)
	case TimeMillis:
		dst = appendClock(dst, n, 1e3, 3)
	case TimeMicros, MySQLTime:
		dst = appendClock(dst, n, 1e6, 6)
	case TimestampMillis, LocalTimestampMillis:
		dst = appendInstant(dst, n, 1e3, 3)
	case TimestampMicros, LocalTimestampMicros:
		dst = appendInstant(dst, n, 1e6, 6)
	default:
		dst = appendInstant(dst, n, 1e9, 9)
	}
	if logical == TimestampMillis || logical == TimestampMicros || logical == TimestampNanos {
		dst = append(dst, 'Z')
	}
	return append(dst, '"')
}

func appendInstant(dst []byte, n, perSecond int64, digits int) []byte {
	perDay := perSecond * secondsPerDay
	days, rest := n/perDay, n%perDay
	if rest < 0 {
		days, rest = days-1, rest+perDay
	}
	return appendClock(append(appendDate(dst, days), 'T'), rest, uint64(perSecond), digits)
}

// appendDate gives a year outside 0 to 9999 the sign that ISO 8601 asks for.
func appendDate(dst []byte, days int64) []byte {
	year, month, day := time.Unix(days*secondsPerDay, 0).UTC().Date()
	if year < 0 {
		dst, year = append(dst, '-'), -year
	} else if year > 9999 {
		dst = append(dst, '+')
	}
	dst = appendPadded(dst, uint64(year), 4)
	dst = appendPadded(append(dst, '-'), uint64(month), 2)
	return appendPadded(append(dst, '-'), uint64(day), 2)
}

func appendClock(dst []byte, n int64, perSecond uint64, digits int) []byte {
	size := uint64(n)
	if n < 0 {
		dst, size = append(dst, '-'), -size
	}
	seconds := size / perSecond
	dst = appendPadded(dst, seconds/3600, 2)
	dst = appendPadded(append(dst, ':'), seconds/60%60, 2)
	dst = appendPadded(append(dst, ':'), seconds%60, 2)
	return appendPadded(append(dst, '.'), size%perSecond, digits)
}

func appendPadded(dst []byte, n uint64, width int) []byte {
	var digits [20]byte
	i := len(digits)
	for ; n > 0 || i > len(digits)-width; n /= 10 {
		i--
		digits[i] = '0' + byte(n%10)
	}
	return append(dst, digits[i:]...)
}
