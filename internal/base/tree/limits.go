package tree

import "fmt"

const (
	// MaxDepth bounds how deep lists and maps nest, since they are walked by recursion.
	MaxDepth = 500
	// MaxValues bounds the values in one row of a table, each of which becomes a Node.
	MaxValues = 1_000_000
)

// The refusals of what is past these limits.
var (
	ErrTooDeep       = fmt.Errorf("lists and maps are nested deeper than the limit of %d", MaxDepth)
	ErrTooManyValues = fmt.Errorf("there are more values than the limit of %d", MaxValues)
)

// CheckJSON refuses text that is too deep or too full to become a tree. It need not be valid JSON.
func CheckJSON[T string | []byte](text T) error {
	depth, commas := MeasureJSON(text)
	switch {
	case depth > MaxDepth:
		return ErrTooDeep
	case commas >= MaxValues:
		return ErrTooManyValues
	}
	return nil
}

// MeasureJSON gives the deepest nesting of brackets and the number of commas, outside strings.
func MeasureJSON[T string | []byte](text T) (deepest, commas int) {
	depth := 0
	inString := false
	for i := 0; i < len(text); i++ {
		switch c := text[i]; {
		case c == '"':
			inString = !inString
		case inString && c == '\\':
			i++
		case inString:
		case c == ',':
			commas++
		case c == '[' || c == '{':
			depth++
			deepest = max(deepest, depth)
		case c == ']' || c == '}':
			depth--
		}
	}
	return deepest, commas
}
