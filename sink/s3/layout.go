package s3

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/rowcast/rowcast/sink"
)

// layout lists a topic's folders. It is the entry of a journal, which is how
// partitions and nodes agree on them.
type layout struct {
	Format int `json:"format"`
	// Generation is the number of the rebuild that Folders follow, or 0.
	Generation int64 `json:"generation"`
	// Created counts the folders that the topic ever had.
	Created int      `json:"created"`
	Folders []folder `json:"folders"`
}

// folder is a set of files that can be read as one table.
type folder struct {
	Name string `json:"name"`
	shape
	// Since is the seq at which the table took on the folder's shape. It is 0
	// while the folder has only deletes, and for another producer's topic.
	Since int64 `json:"since"`
	// SchemaSince is a seq at which the table had the shape's Schema.
	SchemaSince int64 `json:"schema_since,omitempty"`
}

// shape is what a file demands of its folder.
type shape struct {
	Format Format `json:"file_format"`
	// Record is the record type of a foreign topic's Avro containers.
	Record string `json:"record,omitempty"`
	// Schema is that of a table's Avro containers. A folder has the latest, which
	// reads the earlier ones.
	Schema string `json:"schema,omitempty"`
	// Key names the key's columns as the record keys do, which renames leave alone.
	Key []string `json:"key,omitempty"`
	// Columns are, for a folder, all that any of its files has.
	Columns []typedName `json:"columns"`
}

// demand is what chooses a file's folder.
type demand struct {
	shape
	// seq is that of one of the file's first changes. If present is set, the table
	// had this shape then, and no folder that it had left by then will do.
	seq     int64
	present bool
}

type typedName struct {
	Name string `json:"name"`
	Type string `json:"type"`
	// Hive is the type under which Hive reads it from this folder's files.
	Hive string `json:"hive"`
}

// admits reports whether files of the other shape may join, and which columns
// they bring. Names ignore case, as they do in query engines.
func (s shape) admits(other shape) (added []typedName, ok bool) {
	if s.Format != other.Format || s.Record != other.Record || !slices.Equal(s.Key, other.Key) {
		return nil, false
	}
	known := s.byName()
	for _, c := range other.Columns {
		if ours, found := known[strings.ToLower(c.Name)]; !found {
			added = append(added, c)
		} else if ours.Type != c.Type {
			return nil, false
		}
	}
	return added, true
}

func (s shape) fits(other shape) bool {
	_, ok := s.admits(other)
	return ok
}

// byName indexes the columns by their names in lower case.
func (s shape) byName() map[string]typedName {
	columns := make(map[string]typedName, len(s.Columns))
	for _, c := range s.Columns {
		columns[strings.ToLower(c.Name)] = c
	}
	return columns
}

// in returns the layout as a later generation finds it: without folders.
func (l layout) in(generation int64) layout {
	if generation > l.Generation {
		l.Generation, l.Folders = generation, nil
	}
	return l
}

// live returns the folders whose changes, from the topic's KeySince on, add up to
// the current rows. Without one they are those of the table's present key. If no
// folder names that key, its columns were renamed, and it is the latest folder's.
func (l layout) live(topic *sink.Topic) []folder {
	if topic.KeySince > 0 {
		return l.Folders
	}
	key := topic.Key
	under := func(key []string) []folder {
		return slices.DeleteFunc(slices.Clone(l.Folders), func(f folder) bool { return !slices.Equal(f.Key, key) })
	}
	if folders := under(key); len(folders) > 0 || len(l.Folders) == 0 {
		return folders
	}
	return under(firstNames(l.Folders, key))
}

// firstNames returns the names that a key's columns began with: those of the
// latest folder's key, if that can be the same.
func firstNames(folders []folder, key []string) []string {
	if len(folders) > 0 {
		if latest := slices.MaxFunc(folders, func(a, b folder) int { return cmp.Compare(a.Since, b.Since) }); len(latest.Key) == len(key) {
			return latest.Key
		}
	}
	return key
}

// ended reports whether the table had moved on to another folder by the given
// seq. A partition that lags may still add earlier changes.
func (l layout) ended(f folder, seq int64) bool {
	return f.Since > 0 && slices.ContainsFunc(l.Folders, func(later folder) bool { return f.Since < later.Since && later.Since <= seq })
}

// find returns the index of the folder that meets a demand, or -1: the one in
// use at its seq if the shape is present, and otherwise the newest that fits.
func (l layout) find(d demand) int {
	found := -1
	for i, f := range l.Folders {
		if !f.fits(d.shape) || d.present && l.ended(f, d.seq) {
			continue
		}
		if found = i; d.present {
			break
		}
	}
	return found
}

// place finds or opens the folder for a demand. It returns a changed copy of l
// if one is needed.
func (l layout) place(topic string, d demand) (name string, changed *layout) {
	l.Folders = slices.Clone(l.Folders)
	i := l.find(d)
	if i < 0 {
		l.Created++
		i, changed = len(l.Folders), &l
		l.Folders = append(l.Folders, folder{Name: folderName(topic, l.Created), shape: d.shape})
	}
	f := &l.Folders[i]
	if added, _ := f.admits(d.shape); len(added) > 0 {
		f.Columns, changed = slices.Concat(f.Columns, added), &l
	}
	if d.present && d.Schema != "" && (f.SchemaSince == 0 || d.Schema != f.Schema && d.seq > f.SchemaSince) {
		f.Schema, f.SchemaSince, changed = d.Schema, d.seq, &l
	}
	if d.present && f.Since == 0 {
		f.Since, changed = d.seq, &l
	}
	return f.Name, changed
}

var versionSuffix = regexp.MustCompile(`\.v\d+$`)

// folderName names a topic's n-th folder. No two topics share one, and none is
// hidden from Hadoop or taken for one of the sink's own.
func folderName(topic string, n int) string {
	if strings.HasPrefix(topic, "_") || strings.HasPrefix(topic, ".") {
		topic = "!" + topic
	}
	if n == 1 && !versionSuffix.MatchString(topic) {
		return topic
	}
	return fmt.Sprintf("%s.v%d", topic, n)
}

// catalog keeps one topic's layout for all its partitions.
type catalog struct {
	topic   string
	journal journal[layout]

	mu     sync.Mutex
	number int64
	layout layout
}

func newCatalog(b *bucket, topic string) *catalog {
	return &catalog{topic: topic, journal: journal[layout]{b, "_folders/" + topic + "/"}}
}

// folderFor returns the folder for a file of the given generation. A folder
// only ever gains columns, so an old copy of the layout is safe to decide by;
// a change to one loses its race, and is decided again.
func (c *catalog) folderFor(ctx context.Context, generation int64, d demand) (string, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for stale := c.number == 0; ; stale = true {
		if stale {
			number, stored, err := c.journal.last(ctx)
			if err != nil {
				return "", err
			}
			c.number, c.layout = number, stored
		}
		if c.layout.Generation > generation {
			return "", fmt.Errorf("a rebuild of %s has begun", c.topic)
		}
		name, changed := c.layout.in(generation).place(c.topic, d)
		if changed == nil {
			return name, nil
		}
		changed.Format = formatVersion
		if err := c.journal.append(ctx, c.number+1, *changed); err == nil {
			c.number, c.layout = c.number+1, *changed
			return name, nil
		} else if !errors.Is(err, errOvertaken) {
			return "", err
		}
	}
}
