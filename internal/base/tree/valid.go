package tree

import (
	"bytes"

	"github.com/tidwall/gjson"
)

// MaxStoredDepth is how deep a value may nest and still be read back from within a
// journal's line: encoding/json stops at 10,000.
const MaxStoredDepth = 9000

// IsJSON reports whether text is valid JSON that nests no deeper than maxDepth.
// gjson's own check recurses without a bound.
func IsJSON(text []byte, maxDepth int) bool {
	if len(text) > maxDepth && bytes.Count(text, []byte("["))+bytes.Count(text, []byte("{")) > maxDepth {
		if depth, _ := MeasureJSON(text); depth > maxDepth {
			return false
		}
	}
	return gjson.ValidBytes(text)
}
