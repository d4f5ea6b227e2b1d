package schemas

// HeaderTraceParent is the header that holds a [TraceParent], in Kafka as in HTTP.
const HeaderTraceParent = "traceparent"

// TraceParent names a span as W3C Trace Context does: "00-<trace ID>-<span ID>-<flags>". It is empty if
// there is no trace.
type TraceParent string

// SampledID returns the trace's ID, in hexadecimal, if the trace was recorded. Otherwise it returns "".
func (p TraceParent) SampledID() string {
	const length = len("00-") + 32 + len("-") + 16 + len("-01")
	if len(p) != length {
		return ""
	}
	switch p[length-1] { // the lowest bit of the flags
	case '1', '3', '5', '7', '9', 'b', 'd', 'f':
		return string(p[3:35])
	}
	return ""
}
