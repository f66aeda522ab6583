package s3

import (
	"bufio"
	"bytes"
	"io"
	"slices"
	"strings"

	"github.com/klauspost/compress/gzip"
	"github.com/parquet-go/jsonlite"
)

// readLines yields the rows of a file of JSON lines.
func readLines(name string, file io.Reader, yield func(jsonRow) error) (err error) {
	if strings.HasSuffix(name, ".gz") {
		if file, err = gzip.NewReader(file); err != nil {
			return err
		}
	}
	lines, parser := bufio.NewScanner(file), lineParser{row: newJSONRow(nil)}
	lines.Buffer(nil, maxBlock)
	for lines.Scan() {
		if line := bytes.TrimSpace(lines.Bytes()); len(line) > 0 {
			if err := parser.parse(line, yield); err != nil {
				return err
			}
		}
	}
	return lines.Err()
}

// lineParser takes lines apart. It keeps their header while their names stay the same.
type lineParser struct {
	row   jsonRow
	names []string
	text  []byte
}

func (p *lineParser) parse(line []byte, yield func(jsonRow) error) error {
	object, err := jsonlite.Parse(string(line))
	if err != nil || object.Kind() != jsonlite.Object {
		return errNotARow // the parser's message would quote the line
	}
	p.names, p.text, p.row.values = p.names[:0], p.text[:0], p.row.values[:0]
	for name, value := range object.Object {
		start := len(p.text)
		p.text = appendCanonical(p.text, value)
		p.names, p.row.values = append(p.names, name), append(p.row.values, p.text[start:])
	}
	if !slices.Equal(p.names, p.row.names) {
		p.row.header = newHeader(slices.Clone(p.names))
	}
	return yield(p.row)
}
