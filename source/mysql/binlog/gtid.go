package binlog

import (
	"math/bits"
	"strconv"
	"uuid"

	"github.com/go-mysql-org/go-mysql/mysql"
)

// GTID names a transaction. The zero GTID is that of an anonymous one.
type GTID struct {
	// MySQL names the source by UUID and tag; MariaDB by domain and server.
	uuid           [16]byte
	tag            string
	mariaDB        bool
	domain, server uint32
	number         uint64
}

// Anonymous reports whether the transaction has no GTID.
func (g *GTID) Anonymous() bool { return g.number == 0 }

// Append appends the GTID as the server spells it.
func (g *GTID) Append(dst []byte) []byte {
	switch {
	case g.Anonymous():
		return dst
	case g.mariaDB:
		dst = append(strconv.AppendUint(dst, uint64(g.domain), 10), '-')
		dst = append(strconv.AppendUint(dst, uint64(g.server), 10), '-')
	default:
		dst, _ = uuid.UUID(g.uuid).AppendText(dst) // it cannot fail
		dst = append(dst, ':')
		if g.tag != "" {
			dst = append(append(dst, g.tag...), ':')
		}
	}
	return strconv.AppendUint(dst, g.number, 10)
}

// GTID reads a Begin: the transaction's name, and when it was committed on the
// server that first ran it, in milliseconds.
func (e *Event) GTID() (g GTID, millis int64, err error) {
	c := cursor{rest: e.Body}
	var micros uint64
	switch e.Type {
	case typeMariaGTID:
		g = GTID{mariaDB: true, server: e.ServerID, number: c.uint(8), domain: uint32(c.uint(4))}
	case typeTaggedGTID:
		micros = g.readTagged(&c)
	default:
		micros = g.readPlain(&c)
	}
	if micros == 0 {
		micros = uint64(e.Time) * 1e6
	}
	return g, int64(micros / 1000), c.err
}

func (g *GTID) readPlain(c *cursor) (micros uint64) {
	const logicalClock, hasOriginal = 17, 1 << 55
	c.bytes(1)
	copy(g.uuid[:], c.bytes(16))
	g.number = c.uint(8)
	if len(c.rest) < logicalClock+7 { // written by MySQL 5.7
		return 0
	}
	c.bytes(logicalClock)
	if micros = c.uint(7); micros&hasOriginal != 0 {
		micros = c.uint(7)
	}
	return micros
}

// readTagged reads MySQL's newer serialisation: a header of three numbers, then
// numbered fields in order. Signed numbers keep their sign in the lowest bit.
func (g *GTID) readTagged(c *cursor) (micros uint64) {
	const fieldUUID, fieldNumber, fieldTag, fieldCommitted, fieldOriginal = 1, 2, 3, 6, 7
	for range 3 {
		c.varlen()
	}
	for len(c.rest) > 0 {
		switch field := c.varlen(); {
		case field == fieldUUID:
			for i := range g.uuid {
				g.uuid[i] = byte(c.varlen())
			}
		case field == fieldNumber:
			g.number = c.varlen() >> 1
		case field == fieldTag:
			g.tag = string(c.bytes(c.varlen()))
		case field == fieldCommitted || field == fieldOriginal:
			micros = c.varlen()
		case field > fieldOriginal:
			return micros
		default:
			c.varlen()
		}
	}
	return micros
}

// varlen reads a number whose low one bits count the bytes after the first.
func (c *cursor) varlen() uint64 {
	first := c.uint(1)
	more := bits.TrailingZeros8(^uint8(first))
	if more == 8 {
		return c.uint(8)
	}
	return (c.uint(uint64(more))<<8 | first) >> (more + 1)
}

// Set is a set of GTIDs, of either flavour.
type Set struct {
	mysql   *mysql.MysqlGTIDSet
	mariaDB *mysql.MariadbGTIDSet
}

// ParseSet reads a set as the server spells it. The empty text is the empty set.
func ParseSet(text string, mariaDB bool) (Set, error) {
	if mariaDB {
		set, err := mysql.ParseMariadbGTIDSet(text)
		parsed, _ := set.(*mysql.MariadbGTIDSet)
		return Set{mariaDB: parsed}, err
	}
	set, err := mysql.ParseMysqlGTIDSet(text)
	parsed, _ := set.(*mysql.MysqlGTIDSet)
	return Set{mysql: parsed}, err
}

func (s Set) either() mysql.GTIDSet {
	if s.mariaDB != nil {
		return s.mariaDB
	}
	return s.mysql
}

func (s Set) String() string { return s.either().String() }

// Contains reports whether every GTID of other is in s.
func (s Set) Contains(other Set) bool { return s.either().Contain(other.either()) }

// Add puts g in the set, without allocating when it follows the last of its source.
func (s Set) Add(g *GTID) {
	switch {
	case g.Anonymous() || g.mariaDB != (s.mariaDB != nil):
	case g.mariaDB:
		last := s.mariaDB.Sets[g.domain]
		if last == nil {
			last = &mysql.MariadbGTID{DomainID: g.domain}
			s.mariaDB.Sets[g.domain] = last
		}
		last.ServerID, last.SequenceNumber = g.server, g.number
	default:
		tag, number := mysql.NewTag(g.tag), int64(g.number)
		if runs := (*s.mysql)[g.uuid][tag]; len(runs) > 0 && runs[len(runs)-1].Stop == number {
			runs[len(runs)-1].Stop++
		} else {
			s.mysql.AddGTIDWithTag(g.uuid, tag, number)
		}
	}
}

// AddPrior adds the GTIDs that a Prior event lists.
func (s Set) AddPrior(e *Event) error {
	if s.mariaDB == nil {
		prior, err := mysql.DecodeMysqlGTIDSet(e.Body)
		if err != nil {
			return err
		}
		return s.mysql.Update(prior.String())
	}
	const countMask = 1<<28 - 1
	c := cursor{rest: e.Body}
	for n := c.uint(4) & countMask; n > 0 && c.err == nil; n-- {
		g := GTID{mariaDB: true, domain: uint32(c.uint(4)), server: uint32(c.uint(4)), number: c.uint(8)}
		if last := s.mariaDB.Sets[g.domain]; last == nil || last.SequenceNumber < g.number {
			s.Add(&g)
		}
	}
	return c.err
}
