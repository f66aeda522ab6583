//go:build e2e

package differential

import (
	"cmp"
	"encoding/hex"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/rowcast/rowcast/schema"
	"github.com/rowcast/rowcast/test/chains"
)

// fromCatalog puts what information_schema says into our model, by means that
// share nothing with the parser.
func fromCatalog(t chains.Table, mariaDB bool) *schema.Table {
	table := &schema.Table{Versioned: t.Versioned, Partitioned: t.Partitioned, Engine: strings.TrimPrefix(strings.ToLower(t.Engine), "innodb")}
	table.Charset, _, _ = strings.Cut(t.Collation, "_")
	for _, c := range t.Columns {
		column := schema.Column{
			Name: c.Name, Type: catalogType(c), Nullable: c.Nullable, Generated: c.Generated(),
			AutoIncrement: strings.Contains(c.Extra, "auto_increment"),
			Invisible:     strings.Contains(c.Extra, "INVISIBLE"),
		}
		column.Default = catalogDefault(c, column.Type, mariaDB)
		table.Columns = append(table.Columns, column)
	}
	for _, x := range t.Indexes {
		index := schema.Index{
			Name: x.Name, Columns: x.Columns, Primary: x.Name == "PRIMARY", Unique: x.Unique, Functional: slices.Contains(x.Columns, ""),
			Fulltext: x.Type == "FULLTEXT", Spatial: x.Type == "SPATIAL", Hashed: mariaDB && x.Unique && x.Type == "HASH",
		}
		for _, prefix := range x.Prefixes {
			index.Prefixes = append(index.Prefixes, number(prefix))
		}
		table.Indexes = append(table.Indexes, index)
	}
	changes := func(rule string) bool { return rule != "RESTRICT" && rule != "NO ACTION" }
	for _, k := range t.ForeignKeys {
		if slices.ContainsFunc(k.Columns, func(name string) bool { return table.Column(name) < 0 }) {
			continue // MariaDB still lists a key whose column was dropped
		}
		k.Columns = slices.Clone(k.Columns)
		for i, name := range k.Columns {
			k.Columns[i] = table.Columns[table.Column(name)].Name
		}
		table.ForeignKeys = append(table.ForeignKeys, schema.ForeignKey{
			Name: k.Name, Columns: k.Columns, Parent: schema.TableID{DB: k.ParentDB, Name: k.Parent}, ParentColumns: k.ParentColumns,
			OnDelete: changes(k.OnDelete), OnUpdate: changes(k.OnUpdate),
		})
	}
	return table
}

func number(text string) int {
	n, _ := strconv.Atoi(text)
	return n
}

func unhex(digits string) string {
	raw, _ := hex.DecodeString(digits) // what is not hexadecimal shows as a difference
	return string(raw)
}

var (
	typeNumbers = regexp.MustCompile(`^\w+(?:\((\d+)(?:,(\d+))?\))?`)
	typeLabel   = regexp.MustCompile(`(x?)'((?:[^']|'')*)'`)
	largeType   = regexp.MustCompile(`^(tiny||medium|long)(text|blob)$`)
	unescape    = strings.NewReplacer(`''`, `'`, `\\`, `\`, `\n`, "\n", `\0`, "\x00")
)

func catalogType(c chains.Column) schema.Type {
	t := schema.Type{
		Kind: schema.Kind(c.DataType), Charset: c.Charset,
		Unsigned: strings.Contains(c.Type, " unsigned"), Compressed: strings.Contains(c.Type, "COMPRESSED"),
	}
	numbers := typeNumbers.FindStringSubmatch(c.Type)
	switch c.DataType {
	case "decimal", "float", "double":
		t.Precision, t.Scale = number(numbers[1]), number(numbers[2])
	case "datetime", "timestamp", "time":
		t.Scale = number(numbers[1])
	case "char", "varchar", "binary", "varbinary", "bit", "vector":
		t.Length = number(numbers[1])
	case "enum", "set":
		t.Charset = cmp.Or(t.Charset, "binary")
		for _, label := range typeLabel.FindAllStringSubmatch(c.Type, -1) {
			if label[1] == "x" {
				label[2] = unhex(label[2])
			}
			t.Labels = append(t.Labels, unescape.Replace(label[2]))
		}
	case "geomcollection":
		t.Kind, t.Shape = schema.Geometry, "geometrycollection"
	case "point", "linestring", "polygon", "multipoint", "multilinestring", "multipolygon", "geometrycollection":
		t.Kind, t.Shape = schema.Geometry, c.DataType
	}
	if large := largeType.FindStringSubmatch(c.DataType); large != nil {
		t.Kind, t.Length = schema.Kind(large[2]), 1+slices.Index([]string{"tiny", "", "medium", "long"}, large[1])
	}
	return t
}

var (
	mariaDBLiteral = regexp.MustCompile(`(?s)^([bx]?'.*'|-?[\d.]+(e-?\d+)?)$`)
	introduced     = regexp.MustCompile(`^_\w+'([^']*)'$`)
)

func catalogDefault(c chains.Column, t schema.Type, mariaDB bool) *schema.Default {
	text := c.Default.String
	switch {
	case !c.Default.Valid, mariaDB && text == "NULL":
		return nil
	case mariaDB && (t.Kind == schema.Text || t.Kind == schema.Blob) && introduced.MatchString(text):
		text = introduced.FindStringSubmatch(text)[1]
	case mariaDB && t.Kind == schema.Blob && strings.HasPrefix(text, "0x"):
	case strings.Contains(c.Extra, "DEFAULT_GENERATED"), mariaDB && !mariaDBLiteral.MatchString(text):
		return &schema.Default{Expression: true}
	case mariaDB && text[0] == '\'':
		text = unescape.Replace(text[1 : len(text)-1])
	}
	switch t.Kind {
	case schema.Bit:
		n, _ := strconv.ParseUint(strings.Trim(text, "b'"), 2, 64)
		text = strconv.FormatUint(n, 10)
	case schema.Char: // which an ALTER under PAD_CHAR_TO_FULL_LENGTH shows padded
		text = strings.TrimRight(text, " ")
	case schema.Enum, schema.Set:
		if digits, isHex := strings.CutPrefix(text, "0x"); isHex && t.Charset == "binary" {
			text = unhex(digits)
		}
	case schema.Binary, schema.VarBinary, schema.Blob:
		digits, isHex := strings.CutPrefix(strings.ToLower(text), "0x")
		if strings.HasPrefix(c.Default.String, "x'") {
			digits, isHex = strings.Trim(text, "x'"), true
		}
		if text = hex.EncodeToString([]byte(text)); isHex {
			text = digits
		}
		if t.Kind == schema.Binary { // MySQL leaves the padding out
			text += strings.Repeat("0", 2*t.Length-len(text))
		}
	}
	if strings.Contains(c.Type, "zerofill") {
		text = zeroFill.ReplaceAllString(text, "$1")
	}
	return &schema.Default{Text: text}
}

var zeroFill = regexp.MustCompile(`^0+(\d)`)
