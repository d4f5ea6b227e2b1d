package declared

import (
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/shopspring/decimal"
	"github.com/tidwall/gjson"

	"github.com/hookline/hookline/internal/redact"
	"github.com/hookline/hookline/providers"
)

// Value is what the ClickHouse driver takes for one column of one row. NULL is nil.
type Value = any

// columnType says how a field's value is stored.
type columnType struct {
	// name is the type's one spelling in the config, and sql is ClickHouse's.
	name, sql string
	// decimalLimit is the least number that is too large for a decimal.
	decimalLimit string
	// empty stands for no value.
	empty Value
	// convert takes a value that is not null, and reports whether it fits. One that does not is still converted, to empty.
	convert func(gjson.Result) (Value, bool)
}

var (
	typeSpelling = regexp.MustCompile(`^(\w+)(?:\((.+)\))?$`)
	errNoType    = errors.New("choose from String, Bool, Int64, UInt64, Float64, their smaller sizes, Decimal(18, 2), Date, DateTime, DateTime64(3), JSON, and Array(String) or an array of any of those")
)

var plainTypes = map[string]func(gjson.Result) (Value, bool){
	"String": toString, "Bool": toBool, "Float32": toFloat[float32], "Float64": toFloat[float64],
	"Int8": toInt[int8], "Int16": toInt[int16], "Int32": toInt[int32], "Int64": toInt[int64],
	"UInt8": toUint[uint8], "UInt16": toUint[uint16], "UInt32": toUint[uint32], "UInt64": toUint[uint64],
}

func parseType(text string) (columnType, error) {
	parts := typeSpelling.FindStringSubmatch(strings.ReplaceAll(text, " ", ""))
	if parts == nil {
		return columnType{}, errNoType
	}
	name, argument := parts[1], strings.TrimSuffix(strings.TrimSuffix(parts[2], "'UTC'"), ",")
	switch {
	case name == "Nullable" || name == "LowCardinality": // every column can be NULL, and compression does the rest
		return parseType(parts[2])
	case name == "Array":
		return parseArray(parts[2])
	case name == "Decimal":
		return parseDecimal(argument)
	case name == "DateTime64":
		return parseDateTime64(argument)
	case argument != "":
		return columnType{}, errNoType
	case name == "DateTime": // ClickHouse's own ends in 2106 and begins in 1970
		return nullable(name, "DateTime64(0, 'UTC')", toTime), nil
	case name == "Date":
		return nullable(name, "Date32", toDate), nil
	case name == "JSON": // ClickHouse's own takes only objects, and fails a whole insert for one that it cannot read
		return nullable(name, "String", toJSON), nil
	case plainTypes[name] != nil:
		return nullable(name, name, plainTypes[name]), nil
	}
	return columnType{}, errNoType
}

func nullable(name, sql string, convert func(gjson.Result) (Value, bool)) columnType {
	return columnType{name: name, sql: "Nullable(" + sql + ")", convert: convert}
}

func parseArray(inner string) (columnType, error) {
	item, err := parseType(inner)
	if err != nil {
		return item, err
	}
	if item.isArray() {
		return item, errors.New("an array cannot hold arrays: write Array(JSON)")
	}
	convert := func(value gjson.Result) (Value, bool) {
		if value.Raw == "" && strings.HasPrefix(value.Str, "[") && isValidJSON(value.Str) {
			value = gjson.Parse(value.Str)
		}
		// A lone value gives an array of one, since senders such as SendGrid write a list of one that way.
		items := value.Array()
		values, allFit := make([]Value, len(items)), true
		for i := range items {
			var fits bool
			values[i], fits = item.read(items[i])
			allFit = allFit && fits
		}
		return values, allFit
	}
	return columnType{name: "Array(" + item.name + ")", sql: "Array(" + item.sql + ")", empty: []Value{}, convert: convert}, nil
}

func (t columnType) isArray() bool { return t.empty != nil }

func parseDecimal(argument string) (columnType, error) {
	const maxPrecision = 38
	first, second, _ := strings.Cut(argument, ",")
	precision, badPrecision := strconv.Atoi(first)
	scale, badScale := strconv.Atoi(second)
	if badPrecision != nil || badScale != nil || precision < 1 || precision > maxPrecision || scale < 0 || scale > precision {
		return columnType{}, fmt.Errorf(`give up to %d digits, and how many of them follow the point, in quotes, as in "Decimal(18, 2)"`, maxPrecision)
	}
	name, limit := fmt.Sprintf("Decimal(%d, %d)", precision, scale), decimal.New(1, int32(precision-scale))
	kind := nullable(name, name, func(value gjson.Result) (Value, bool) {
		// An amount is never rounded, because sums would then be wrong with no sign of it.
		number, ok := exactNumber(value)
		if !ok || !number.Truncate(int32(scale)).Equal(number) || number.Abs().Cmp(limit) >= 0 {
			return nil, false
		}
		return number, true
	})
	kind.decimalLimit = limit.String()
	return kind, nil
}

func parseDateTime64(argument string) (columnType, error) {
	digits := 3
	if argument != "" {
		var err error
		digits, err = strconv.Atoi(argument)
		if err != nil || digits < 0 || digits > 9 {
			return columnType{}, errors.New("give from 0 to 9 digits after the second and no zone, as in DateTime64(3): times are kept in UTC")
		}
	}
	return nullable(fmt.Sprintf("DateTime64(%d)", digits), fmt.Sprintf("DateTime64(%d, 'UTC')", digits), toTime), nil
}

// read converts any value. A null, a redacted value, and an empty text where no text is wanted, are no value and no misfit.
func (t columnType) read(value gjson.Result) (converted Value, fits bool) {
	isBlank := value.Type == gjson.String && (value.Str == redact.Mark || value.Str == "" && t.name != "String")
	if value.Type == gjson.Null || isBlank {
		return t.empty, true
	}
	return t.convert(value)
}

// textOf gives a number with every digit that was sent.
func textOf(value gjson.Result) string {
	if value.Type == gjson.String {
		return value.Str
	}
	return value.Raw
}

func toString(value gjson.Result) (Value, bool) {
	if value.Type == gjson.JSON {
		return nil, false
	}
	return textOf(value), true
}

func toBool(value gjson.Result) (Value, bool) {
	truth, err := strconv.ParseBool(textOf(value))
	if err != nil {
		return nil, false
	}
	return truth, true
}

// exactNumber refuses a number so long or so large that arithmetic on it would be slow.
func exactNumber(value gjson.Result) (decimal.Decimal, bool) {
	const maxDigits = 100
	text := textOf(value)
	if len(text) > maxDigits {
		return decimal.Decimal{}, false
	}
	number, err := decimal.NewFromString(text)
	return number, err == nil && number.Exponent() > -maxDigits && number.Exponent() < maxDigits
}

// integerText writes 12.0 and 1.2e1 as 12.
func integerText(value gjson.Result) string {
	text := textOf(value)
	if !strings.ContainsAny(text, ".eE") {
		return text
	}
	if number, ok := exactNumber(value); ok {
		return number.String()
	}
	return text
}

func toInt[Int int8 | int16 | int32 | int64](value gjson.Result) (Value, bool) {
	number, err := strconv.ParseInt(integerText(value), 10, 64)
	if err != nil || int64(Int(number)) != number {
		return nil, false
	}
	return Int(number), true
}

func toUint[Uint uint8 | uint16 | uint32 | uint64](value gjson.Result) (Value, bool) {
	number, err := strconv.ParseUint(integerText(value), 10, 64)
	if err != nil || uint64(Uint(number)) != number {
		return nil, false
	}
	return Uint(number), true
}

func toFloat[Float float32 | float64](value gjson.Result) (Value, bool) {
	number, err := strconv.ParseFloat(textOf(value), 64)
	if err != nil || math.IsNaN(number) || math.IsInf(float64(Float(number)), 0) {
		return nil, false
	}
	return Float(number), true
}

// timeOf reads what a version's time can be, or a date alone, in the years that both ClickHouse and its driver can hold.
func timeOf(value gjson.Result) (time.Time, bool) {
	t, ok := providers.ParseTime(textOf(value))
	if !ok {
		var err error
		t, err = time.Parse(time.DateOnly, textOf(value))
		ok = err == nil
	}
	return t.UTC(), ok && t.UTC().Year() >= 1900 && t.UTC().Year() < 2262
}

func toTime(value gjson.Result) (Value, bool) {
	t, ok := timeOf(value)
	if !ok {
		return nil, false
	}
	return t, true
}

func toDate(value gjson.Result) (Value, bool) {
	t, ok := timeOf(value)
	if !ok {
		return nil, false
	}
	return t.Truncate(24 * time.Hour), true
}

func toJSON(value gjson.Result) (Value, bool) {
	text := value.Raw
	if text == "" { // a form's field, a header or a filter's result
		text = value.Str
	}
	if !isValidJSON(text) {
		return nil, false
	}
	return text, true
}

// isValidJSON does not use gjson, whose check recurses as deep as the sender's JSON goes.
func isValidJSON(text string) bool { return json.Valid([]byte(text)) }
