package canon

import (
	"slices"
	"strconv"

	"github.com/tidwall/gjson"
)

// Difference is one place where two JSON values differ. A string is given as
// its text, any other value as JSON, and one that is missing as Absent.
type Difference struct {
	Path string `json:"path"`
	Was  string `json:"was"`
	Now  string `json:"now"`
}

// Absent stands for a key or an item that only the other side has.
const Absent = "(absent)"

// Diff lists the places where two values' canonical forms differ, in their order.
func Diff(was, now []byte, schemaKeys ...string) []Difference {
	return diff(nil, "", gjson.ParseBytes(was), gjson.ParseBytes(now), false, schemaKeys)
}

func diff(found []Difference, path string, was, now gjson.Result, inSchema bool, schemaKeys []string) []Difference {
	if was.Raw == now.Raw || slices.Equal(appendValue(nil, was, inSchema, schemaKeys), appendValue(nil, now, inSchema, schemaKeys)) {
		return found
	}
	before := len(found)
	switch {
	case was.IsObject() && now.IsObject():
		wasValues, nowValues := was.Map(), now.Map()
		seen := map[string]bool{}
		for _, m := range members(now, members(was, nil, true), inSchema) {
			if !seen[m.key] {
				seen[m.key] = true
				found = diff(found, child(path, gjson.Escape(m.key)), wasValues[m.key], nowValues[m.key], inSchema || m.opensSchema(schemaKeys), schemaKeys)
			}
		}
	case was.IsArray() && now.IsArray():
		wasItems, nowItems := was.Array(), now.Array()
		for i := range max(len(wasItems), len(nowItems)) {
			found = diff(found, child(path, strconv.Itoa(i)), item(wasItems, i), item(nowItems, i), inSchema, schemaKeys)
		}
	}
	if len(found) > before {
		return found
	}
	// Leaves differ, or only the order of a schema's keys does.
	bothText := was.Type == now.Type || !was.Exists() || !now.Exists()
	return append(found, Difference{Path: path, Was: show(was, bothText), Now: show(now, bothText)})
}

func item(items []gjson.Result, i int) gjson.Result {
	if i < len(items) {
		return items[i]
	}
	return gjson.Result{}
}

func child(path, key string) string {
	if path == "" {
		return key
	}
	return path + "." + key
}

func show(value gjson.Result, unquote bool) string {
	switch {
	case !value.Exists():
		return Absent
	case value.Type == gjson.String && unquote:
		return value.Str
	default:
		return value.Raw
	}
}
