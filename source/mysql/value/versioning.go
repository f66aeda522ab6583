package value

import (
	"encoding/binary"
	"math"

	"github.com/rowcast/rowcast/source"
)

// isEndOfTime knows the last TIMESTAMP(6) of 2038 and, from MariaDB 11.5, of 2106.
func isEndOfTime(raw []byte) bool {
	return binary.BigEndian.Uint32(raw)&math.MaxInt32 == math.MaxInt32 && bigEndian(raw[4:]) == microsPerSec-1
}

// versionedOp leaves a damaged row for Next to report.
func (r *Rows) versionedOp() source.Op {
	rest, firstIsHistory, _ := r.skipImage(0, r.data)
	lastIsHistory := firstIsHistory
	if len(r.images) == 2 {
		_, lastIsHistory, _ = r.skipImage(1, rest)
	}
	switch {
	case firstIsHistory && lastIsHistory:
		return 0
	case firstIsHistory:
		return source.Create
	case lastIsHistory:
		return source.Delete
	default:
		return eventOps[r.event]
	}
}
