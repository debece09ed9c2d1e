// Package canon gives JSON one spelling, so that equal values hash alike.
//
// Spacing, string escapes and the order of keys are ignored. Numbers stay as
// written, and so does the order of keys inside a JSON schema, because a model
// writes its answer in that order. Stored hashes depend on these rules.
package canon

import (
	"crypto/sha256"
	"encoding/binary"
	"encoding/hex"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/tidwall/gjson"
)

// Append appends the canonical form of valid JSON to out. Further keys that
// hold a schema are the caller's to name, since adding one here would change stored hashes.
func Append(out, data []byte, schemaKeys ...string) []byte {
	return appendValue(out, gjson.ParseBytes(data), false, schemaKeys)
}

func holdsSchema(key string) bool {
	switch key {
	case "parameters", "input_schema", "schema", "guided_json":
		return true
	}
	return false
}

type member struct {
	key   string
	value gjson.Result
}

func members(object gjson.Result, into []member, inSchema bool) []member {
	object.ForEach(func(key, value gjson.Result) bool {
		into = append(into, member{key.Str, value})
		return true
	})
	if !inSchema {
		slices.SortStableFunc(into, func(a, b member) int { return strings.Compare(a.key, b.key) })
	}
	return into
}

// opensSchema also knows llama.cpp's json_schema, which is the schema itself
// where OpenAI's is a wrapper around one.
func (m member) opensSchema(schemaKeys []string) bool {
	return holdsSchema(m.key) || slices.Contains(schemaKeys, m.key) || m.key == "json_schema" && !m.value.Get("schema").Exists()
}

func appendValue(out []byte, value gjson.Result, inSchema bool, schemaKeys []string) []byte {
	switch {
	case value.Type == gjson.String && len(value.Raw) == len(value.Str)+2:
		return append(out, value.Raw...)
	case value.Type == gjson.String:
		return AppendString(out, value.Str)
	case value.IsObject():
		var room [6]member
		out = append(out, '{')
		for i, m := range members(value, room[:0], inSchema) {
			if i > 0 {
				out = append(out, ',')
			}
			out = append(AppendString(out, m.key), ':')
			out = appendValue(out, m.value, inSchema || m.opensSchema(schemaKeys), schemaKeys)
		}
		return append(out, '}')
	case value.IsArray():
		out = append(out, '[')
		start := len(out)
		value.ForEach(func(_, item gjson.Result) bool {
			if len(out) > start {
				out = append(out, ',')
			}
			out = appendValue(out, item, inSchema, schemaKeys)
			return true
		})
		return append(out, ']')
	default:
		return append(out, value.Raw...)
	}
}

// AppendString appends text as a JSON string, escaping only what JSON demands.
// It is spelled out here because a library's escapes may change, and hashes must not.
func AppendString(out []byte, text string) []byte {
	const digits = "0123456789abcdef"
	if !utf8.ValidString(text) {
		text = strings.ToValidUTF8(text, "\uFFFD")
	}
	out = append(out, '"')
	start := 0
	for i := range len(text) {
		c := text[i]
		if c >= ' ' && c != '"' && c != '\\' {
			continue
		}
		out, start = append(out, text[start:i]...), i+1
		switch c {
		case '"', '\\':
			out = append(out, '\\', c)
		case '\n':
			out = append(out, `\n`...)
		case '\t':
			out = append(out, `\t`...)
		default:
			out = append(out, '\\', 'u', '0', '0', digits[c>>4], digits[c&15])
		}
	}
	return append(append(out, text[start:]...), '"')
}

// Sum hashes fields with their lengths, so that no two lists of fields run together.
func Sum(fields ...string) [sha256.Size]byte {
	var room [512]byte
	return sha256.Sum256(appendFields(room[:0], fields))
}

func appendFields(out []byte, fields []string) []byte {
	for _, field := range fields {
		out = binary.AppendUvarint(out, uint64(len(field)))
		out = append(out, field...)
	}
	return out
}

// Digest is Sum as 16 hex digits: enough to tell two values apart when they are compared.
func Digest(fields ...string) string {
	sum := Sum(fields...)
	return inHex(sum[:8])
}

// Hash is Sum as 32 hex digits: enough to find one value among billions.
func Hash(fields ...string) string {
	sum := Sum(fields...)
	return inHex(sum[:16])
}

// HashOf is Hash with a long last field, which it does not copy.
func HashOf(last []byte, fields ...string) string {
	head := appendFields(nil, fields)
	hash := sha256.New()
	hash.Write(binary.AppendUvarint(head, uint64(len(last))))
	hash.Write(last)
	return inHex(hash.Sum(nil)[:16])
}

// inHex allocates once, where hex.EncodeToString does so twice.
func inHex(sum []byte) string {
	var room [32]byte
	return string(hex.AppendEncode(room[:0], sum))
}
