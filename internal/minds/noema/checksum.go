package noema

import (
	"bytes"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/tidwall/gjson"
)

// checksumHolds tries the file as it stands, then as it was before it was
// indented, then as it was before its keys were sorted.
func checksumHolds(data []byte) bool {
	data = bytes.TrimSpace(data)
	field := gjson.GetBytes(data, "checksum")
	blanked := slices.Concat(data[:field.Index], []byte(`""`), data[field.Index+len(field.Raw):])
	matches := func(written []byte) bool { return fmt.Sprintf("sha256:%x", sha256.Sum256(written)) == field.Str }
	root := gjson.ParseBytes(blanked)
	return matches(blanked) || matches(rewrite(nil, "", root, false)) || matches(rewrite(nil, "", root, true))
}

// rewrite spells a value as Go's encoding/json does, which wrote the original.
func rewrite(out []byte, path string, value gjson.Result, reorder bool) []byte {
	switch {
	case value.IsObject():
		out = append(out, '{')
		for i, m := range members(path, value, reorder) {
			out = append(appendGo(comma(out, i), m.key), ':')
			out = rewrite(out, below(path, m.key), m.value, reorder)
		}
		return append(out, '}')
	case value.IsArray():
		out = append(out, '[')
		for i, item := range value.Array() {
			out = rewrite(comma(out, i), path, item, reorder)
		}
		return append(out, ']')
	case value.Type == gjson.String:
		return appendGo(out, value.Str)
	case value.Type == gjson.Number && path != ".source.event_seq":
		return appendGo(out, value.Num)
	default:
		return append(out, value.Raw...)
	}
}

// below stops following a path once no fixed object can lie under it.
func below(path, key string) string {
	if fixedFields[path] == nil {
		return "map"
	}
	return path + "." + key
}

type member struct {
	key   string
	value gjson.Result
}

func members(path string, object gjson.Result, reorder bool) (all []member) {
	for key, value := range object.ForEach {
		all = append(all, member{key.Str, value})
	}
	if order := fixedFields[path]; reorder && order != nil {
		slices.SortFunc(all, func(a, b member) int { return slices.Index(order, a.key) - slices.Index(order, b.key) })
	} else if reorder {
		slices.SortFunc(all, func(a, b member) int { return strings.Compare(a.key, b.key) })
	}
	return all
}

func comma(out []byte, index int) []byte {
	if index > 0 {
		return append(out, ',')
	}
	return out
}

// appendGo adds nothing for a number past float64, which no export holds, so the checksum fails.
func appendGo(out []byte, value any) []byte {
	data, _ := json.Marshal(value)
	return append(out, data...)
}
