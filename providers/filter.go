package providers

import (
	"crypto/sha256"
	"encoding/xml"
	"fmt"
	"hash/crc32"
	"slices"
	"strconv"
	"strings"

	"github.com/tidwall/gjson"
)

// filter changes a field's value. An empty result means that there is no value.
type filter struct {
	name   string
	change func(value string, r *Request) string
}

type filters []filter

const hmacFilter = "hmac"

var plainFilters = map[string]func(string) string{
	"lower":       strings.ToLower,
	"hex":         func(value string) string { return hexEncoding.encode(sharedBytes(value)) },
	"base64":      func(value string) string { return base64Encoding.encode(sharedBytes(value)) },
	"from_base64": fromBase64,
	"sha256": func(value string) string {
		sum := sha256.Sum256(sharedBytes(value))
		return string(sum[:])
	},
	"crc32": func(value string) string {
		return strconv.FormatUint(uint64(crc32.ChecksumIEEE(sharedBytes(value))), 10)
	},
}

var argumentFilters = map[string]func(value, argument string) string{
	"before": func(value, mark string) string {
		before, _, _ := strings.Cut(value, mark)
		return before
	},
	"after": func(value, mark string) string {
		if _, after, found := strings.Cut(value, mark); found {
			return after
		}
		return value
	},
	"before_last": func(value, mark string) string {
		if at := strings.LastIndex(value, mark); at >= 0 {
			return value[:at]
		}
		return value
	},
	"after_last": func(value, mark string) string {
		if at := strings.LastIndex(value, mark); at >= 0 {
			return value[at+len(mark):]
		}
		return value
	},
	"lines": func(value, name string) string { return name + "\n" + value + "\n" },
	"line":  oneLine,
	"json":  func(value, path string) string { return distinct(gjson.Get(value, path)) },
	"xml":   xmlText,
}

func parseFilters(texts []string) (filters, error) {
	var all filters
	for _, text := range texts {
		name, argument, _ := strings.Cut(strings.TrimSpace(text), ":")
		f := filter{name: name}
		if name == inJSON && argument != "" {
			argument = JSONPath(argument)
		}
		switch alone, withArgument := plainFilters[name], argumentFilters[name]; {
		case name == hmacFilter:
			f.change = signChallenge
		case alone != nil && argument == "":
			f.change = func(value string, _ *Request) string { return alone(value) }
		case withArgument != nil && argument != "":
			f.change = func(value string, _ *Request) string { return withArgument(value, argument) }
		default:
			return nil, fmt.Errorf("%q is not a transform: choose from before:TEXT, after:TEXT, before_last:TEXT, after_last:TEXT, lower, "+
				"from_base64, json:PATH, xml:PATH, lines:NAME, line:NAME, sha256, crc32, hmac, hex and base64", strings.TrimSpace(text))
		}
		all = append(all, f)
	}
	return all, nil
}

// apply leaves a missing value missing: its hash would be the same for every request that lacks it.
func (all filters) apply(value string, r *Request) string {
	for _, f := range all {
		if value == "" {
			break
		}
		value = f.change(value, r)
	}
	return value
}

func (all filters) has(name string) bool {
	return slices.ContainsFunc(all, func(f filter) bool { return f.name == name })
}

// oneLine is the lines filter for a value that must not pass for several signed fields.
func oneLine(value, name string) string {
	if strings.Contains(value, "\n") {
		return ""
	}
	return name + "\n" + value + "\n"
}

var toStandardBase64 = strings.NewReplacer("-", "+", "_", "/")

// fromBase64 reads either alphabet, with or without line breaks and padding.
func fromBase64(value string) string {
	if strings.ContainsAny(value, "-_") {
		value = toStandardBase64.Replace(value)
	}
	decoded, err := base64Encoding.decode(strings.TrimSpace(value))
	if err != nil {
		return ""
	}
	return sharedString(decoded)
}

// xmlText returns the text of the first element at a dotted path, in which * is any element.
func xmlText(document, path string) string {
	steps := strings.Split(path, ".")
	decoder := xml.NewDecoder(strings.NewReader(document))
	depth := 0
	for {
		token, err := decoder.Token()
		if err != nil {
			return ""
		}
		switch element := token.(type) {
		case xml.EndElement:
			depth--
		case xml.StartElement:
			if steps[depth] != "*" && steps[depth] != element.Name.Local {
				_ = decoder.Skip() // the next token fails too
				continue
			}
			depth++
			if depth == len(steps) {
				var text string
				_ = decoder.DecodeElement(&text, &element) // broken XML leaves it empty
				return strings.TrimSpace(text)
			}
		}
	}
}
