package wire

import (
	"bytes"
	"encoding/json"
	"fmt"
	"strings"
	"unicode/utf8"

	"github.com/tidwall/gjson"

	"github.com/forklab/forklab/internal/base/tree"
)

// Object is a JSON object whose order does not matter.
type Object = map[string]any

// JSON encodes a request or a response, whose raw parts were checked when they were read.
func JSON(value any) []byte {
	data, err := json.Marshal(value)
	if err != nil {
		panic(fmt.Sprintf("a prompt holds a schema that is not JSON: %v", err))
	}
	return data
}

// IsJSON is json.Valid, with its limit on nesting, at several times the speed.
func IsJSON(data []byte) bool { return tree.IsJSON(data, 10_000) }

// escaped is 0 for the bytes that JSON leaves as they are in any text, and else 1.
var escaped = func() (table [256]byte) {
	for c := range table {
		if c >= utf8.RuneSelf || len(JSON(string(rune(c)))) > len(`"c"`) {
			table[c] = 1
		}
	}
	return table
}()

// AppendJSON appends the JSON of a text.
func AppendJSON(out []byte, text string) []byte {
	var anyEscaped byte
	for _, c := range []byte(text) {
		anyEscaped |= escaped[c]
	}
	if anyEscaped != 0 {
		return append(out, JSON(text)...)
	}
	out = append(out, '"')
	out = append(out, text...)
	return append(out, '"')
}

// PlainJSON is JSON that leaves < and & as they are, for text that a person or a tool will read.
func PlainJSON(value any) []byte {
	var out bytes.Buffer
	encoder := json.NewEncoder(&out)
	encoder.SetEscapeHTML(false)
	if err := encoder.Encode(value); err != nil {
		panic(fmt.Sprintf("a raw value is not JSON: %v", err))
	}
	return bytes.TrimSpace(out.Bytes())
}

// Raw returns a value's JSON, or nil for null and for one that is absent.
func Raw(value gjson.Result) json.RawMessage {
	if value.Type == gjson.Null {
		return nil
	}
	return json.RawMessage(value.Raw)
}

// Strings reads a text or a list of them.
func Strings(value gjson.Result) (all []string) {
	for _, item := range value.Array() {
		all = append(all, item.Str)
	}
	return all
}

// Rewrite copies an object or a list with each member as change returns it, and
// without those for which that is empty. All else keeps its bytes and its order.
func Rewrite(value gjson.Result, change func(key string, member gjson.Result) string) string {
	if value.Type != gjson.JSON {
		return value.Raw
	}
	var members []string
	value.ForEach(func(key, member gjson.Result) bool {
		switch changed := change(key.Str, member); {
		case changed == "":
		case value.IsObject():
			members = append(members, key.Raw+":"+changed)
		default:
			members = append(members, changed)
		}
		return true
	})
	if value.IsObject() {
		return "{" + strings.Join(members, ",") + "}"
	}
	return "[" + strings.Join(members, ",") + "]"
}

// With copies an object with one field set to some JSON, or without it if that is empty.
func With(object gjson.Result, key, value string) string {
	rest := Rewrite(object, func(name string, member gjson.Result) string {
		if name == key {
			return ""
		}
		return member.Raw
	})
	if value == "" {
		return rest
	}
	field := string(JSON(key)) + ":" + value
	if !object.IsObject() || rest == "{}" {
		return "{" + field + "}"
	}
	return rest[:len(rest)-1] + "," + field + "}"
}
