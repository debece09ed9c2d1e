package gemini

import (
	"strings"

	"github.com/tidwall/gjson"

	"github.com/forklab/forklab/internal/recorder/wire"
)

// The API takes each field in snake_case and in camelCase, and bytes in either
// alphabet of base64. Google's Python SDK mixes them in one request.

func camelCase(name string) string {
	words := strings.Split(name, "_")
	for i := 1; i < len(words); i++ {
		if words[i] != "" {
			words[i] = strings.ToUpper(words[i][:1]) + words[i][1:]
		}
	}
	return strings.Join(words, "")
}

// camel respells an object's own keys. Of two that then are one, the later is laid over the earlier.
func camel(object gjson.Result) gjson.Result {
	if !object.IsObject() {
		return object
	}
	respelt := object
	object.ForEach(func(key, _ gjson.Result) bool {
		if !strings.Contains(key.Str, "_") {
			return true
		}
		respelt = merge(object)
		return false
	})
	return respelt
}

func merge(objects ...gjson.Result) gjson.Result {
	var keys []string
	values := map[string]gjson.Result{}
	for _, object := range objects {
		object.ForEach(func(key, value gjson.Result) bool {
			name := camelCase(key.Str)
			earlier, seen := values[name]
			if !seen {
				keys = append(keys, name)
			}
			if earlier.IsObject() && value.IsObject() && !isUsers(name) {
				value = merge(earlier, value)
			}
			values[name] = value
			return true
		})
	}
	fields := make([]string, len(keys))
	for i, key := range keys {
		fields[i] = string(wire.JSON(key)) + ":" + values[key].Raw
	}
	return gjson.Parse("{" + strings.Join(fields, ",") + "}")
}

// isUsers is true of a field under which the keys are the user's own words.
func isUsers(name string) bool { return name == "labels" || strings.HasSuffix(name, "Schema") }

// respell goes as deep as params are merged, which is not into lists.
func respell(object []byte) []byte { return []byte(respellMaps(gjson.ParseBytes(object))) }

func respellMaps(object gjson.Result) string {
	return wire.Rewrite(camel(object), func(key string, value gjson.Result) string {
		if !value.IsObject() || isUsers(key) {
			return value.Raw
		}
		return respellMaps(value)
	})
}

var standardAlphabet = strings.NewReplacer("-", "+", "_", "/")

func standardBase64(data string) string {
	data = strings.TrimRight(data, "=")
	return standardAlphabet.Replace(data) + strings.Repeat("=", (4-len(data)%4)%4)
}
