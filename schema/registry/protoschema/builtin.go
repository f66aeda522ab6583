package protoschema

import (
	"fmt"
	"path"
	"strings"
)

// builtIn returns a file that Confluent's clients import without a reference.
// The compiler has those of google/protobuf. Clients bring their own copies, so
// these declare only the names, types and numbers.
func builtIn(name string) (text string, ok bool) {
	body, ok := declarations[strings.TrimSuffix(name, ".proto")]
	return fmt.Sprintf(`syntax = "proto3"; package %s; %s`, strings.ReplaceAll(path.Dir(name), "/", "."), body), ok
}

var declarations = map[string]string{
	"confluent/meta": `import "google/protobuf/descriptor.proto";
		message Meta { string doc = 1; map<string, string> params = 2; repeated string tags = 3; }
		extend google.protobuf.FileOptions { Meta file_meta = 1088; }
		extend google.protobuf.MessageOptions { Meta message_meta = 1088; }
		extend google.protobuf.FieldOptions { Meta field_meta = 1088; }
		extend google.protobuf.EnumOptions { Meta enum_meta = 1088; }
		extend google.protobuf.EnumValueOptions { Meta enum_value_meta = 1088; }`,
	"confluent/type/decimal": message("Decimal", "bytes value, uint32 precision, int32 scale"),
	// Earlier Python clients have that file under this name.
	"confluent/types/decimal": `import public "confluent/type/decimal.proto";`,
	"confluent/type/variant":  message("Variant", "bytes metadata, bytes value"),

	"google/type/calendar_period": enum("CalendarPeriod", "CALENDAR_PERIOD_UNSPECIFIED DAY WEEK FORTNIGHT MONTH QUARTER HALF YEAR"),
	"google/type/color": `import "google/protobuf/wrappers.proto";` +
		message("Color", "float red, float green, float blue, google.protobuf.FloatValue alpha"),
	"google/type/date": message("Date", "int32 year, int32 month, int32 day"),
	"google/type/datetime": `import "google/protobuf/duration.proto";` +
		message("DateTime", "int32 year, int32 month, int32 day, int32 hours, int32 minutes, int32 seconds, int32 nanos",
			"oneof time_offset { google.protobuf.Duration utc_offset = 8; TimeZone time_zone = 9; }") +
		message("TimeZone", "string id, string version"),
	"google/type/dayofweek": enum("DayOfWeek", "DAY_OF_WEEK_UNSPECIFIED MONDAY TUESDAY WEDNESDAY THURSDAY FRIDAY SATURDAY SUNDAY"),
	"google/type/decimal":   message("Decimal", "string value"),
	"google/type/expr":      message("Expr", "string expression, string title, string description, string location"),
	"google/type/fraction":  message("Fraction", "int64 numerator, int64 denominator"),
	"google/type/interval": `import "google/protobuf/timestamp.proto";` +
		message("Interval", "google.protobuf.Timestamp start_time, google.protobuf.Timestamp end_time"),
	"google/type/latlng":         message("LatLng", "double latitude, double longitude"),
	"google/type/localized_text": message("LocalizedText", "string text, string language_code"),
	"google/type/money":          message("Money", "string currency_code, int64 units, int32 nanos"),
	"google/type/month": enum("Month",
		"MONTH_UNSPECIFIED JANUARY FEBRUARY MARCH APRIL MAY JUNE JULY AUGUST SEPTEMBER OCTOBER NOVEMBER DECEMBER"),
	"google/type/phone_number": `message PhoneNumber {` + message("ShortCode", "string region_code, string number") +
		`oneof kind { string e164_number = 1; ShortCode short_code = 2; } string extension = 3; }`,
	"google/type/postal_address": message("PostalAddress", "int32 revision, string region_code, string language_code, string postal_code, "+
		"string sorting_code, string administrative_area, string locality, string sublocality, repeated string address_lines, "+
		"repeated string recipients, string organization"),
	"google/type/quaternion": message("Quaternion", "double x, double y, double z, double w"),
	"google/type/timeofday":  message("TimeOfDay", "int32 hours, int32 minutes, int32 seconds, int32 nanos"),
}

func message(name, fields string, more ...string) string {
	return "message " + name + " {" + numbered(strings.Split(fields, ","), 1) + strings.Join(more, "") + "}"
}

func enum(name, values string) string {
	return "enum " + name + " {" + numbered(strings.Fields(values), 0) + "}"
}

func numbered(members []string, first int) string {
	for i, member := range members {
		members[i] = fmt.Sprintf("%s = %d;", member, first+i)
	}
	return strings.Join(members, "")
}
