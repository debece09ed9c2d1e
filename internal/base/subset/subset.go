// Package subset asks whether a JSON value holds the fields that a user wrote down.
package subset

import (
	"math/big"
	"regexp"

	"github.com/tidwall/gjson"
)

// Holds reports whether got has all that want has. Objects may have more keys;
// lists must match item by item. Numbers match by value, and a wanted string
// also matches the number or boolean that it spells, since a placeholder
// always gives text.
func Holds(got, want gjson.Result) bool {
	switch {
	case !got.Exists():
		return false
	case want.IsObject():
		fields, holds := got.Map(), got.IsObject()
		want.ForEach(func(key, value gjson.Result) bool {
			holds = holds && Holds(fields[key.Str], value)
			return holds
		})
		return holds
	case want.IsArray():
		gotItems, wantItems := got.Array(), want.Array()
		holds := got.IsArray() && len(gotItems) == len(wantItems)
		for i := 0; holds && i < len(wantItems); i++ {
			holds = Holds(gotItems[i], wantItems[i])
		}
		return holds
	case got.Type == gjson.Number && want.Type == gjson.Number:
		return sameNumber(got.Raw, want.Raw)
	case got.Type == gjson.Number && want.Type == gjson.String:
		return sameNumber(got.Raw, want.Str)
	case want.Type == gjson.String && got.IsBool():
		return got.Raw == want.Str
	default:
		return got.Type == want.Type && got.Str == want.Str
	}
}

// modestNumber keeps a huge exponent from being worked out digit by digit.
var modestNumber = regexp.MustCompile(`^-?(0|[1-9]\d*)(\.\d+)?([eE][+-]?\d{1,3})?$`)

func sameNumber(a, b string) bool {
	if !modestNumber.MatchString(a) || !modestNumber.MatchString(b) {
		return a == b
	}
	x, _ := new(big.Rat).SetString(a)
	y, _ := new(big.Rat).SetString(b)
	return x != nil && y != nil && x.Cmp(y) == 0
}
