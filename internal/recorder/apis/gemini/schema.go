package gemini

import (
	"encoding/json"
	"slices"
	"strconv"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/forklab/forklab/internal/recorder/wire"
)

// eitherSchema returns as JSON Schema the one that is given, or nil.
func eitherSchema(jsonSchema, openAPI gjson.Result) json.RawMessage {
	if jsonSchema.Type == gjson.Null && openAPI.IsObject() {
		return json.RawMessage(fromOpenAPI(openAPI))
	}
	return wire.Raw(jsonSchema)
}

// fromOpenAPI turns the API's own dialect of schemas into JSON Schema.
func fromOpenAPI(schema gjson.Result) string {
	if !schema.IsObject() {
		return schema.Raw
	}
	schema = camel(schema)
	kind := strings.ToLower(schema.Get("type").Str)
	converted := gjson.Parse(wire.Rewrite(schema, func(key string, value gjson.Result) string {
		switch {
		case value.Type == gjson.Null && key != "default", key == "type" && kind == "type_unspecified", key == "format" && value.Str == "enum":
			return ""
		case key == "enum" && (kind == "integer" || kind == "number"):
			return wire.Rewrite(value, func(_ string, item gjson.Result) string { return unquoted(item) })
		case key == "properties":
			return eachSchema(inOrder(value, wire.Strings(schema.Get("propertyOrdering"))))
		}
		return convertKeyword(key, value)
	}))
	if defs := schema.Get("defs"); defs.IsObject() {
		converted = gjson.Parse(wire.With(converted, "$defs", eachSchema(defs)))
	}
	if ref := schema.Get("ref").Str; ref != "" {
		converted = gjson.Parse(wire.With(converted, "$ref", string(wire.JSON(strings.Replace(ref, "#/defs/", "#/$defs/", 1)))))
	}
	if example := schema.Get("example"); example.Type != gjson.Null {
		converted = gjson.Parse(wire.With(converted, "examples", "["+example.Raw+"]"))
	}
	if schema.Get("nullable").Bool() {
		return `{"anyOf":[` + converted.Raw + `,{"type":"null"}]}`
	}
	return converted.Raw
}

func convertKeyword(key string, value gjson.Result) string {
	switch key {
	case "nullable", "propertyOrdering", "defs", "ref", "example":
		return ""
	case "type":
		return strings.ToLower(value.Raw)
	case "items", "additionalProperties":
		return fromOpenAPI(value)
	case "anyOf", "$defs":
		return eachSchema(value)
	case "minItems", "maxItems", "minLength", "maxLength", "minProperties", "maxProperties":
		return unquoted(value)
	}
	return value.Raw
}

func eachSchema(schemas gjson.Result) string {
	return wire.Rewrite(schemas, func(_ string, schema gjson.Result) string { return fromOpenAPI(schema) })
}

// unquoted undoes the quotes in which the API writes large integers and the members of an enum.
func unquoted(value gjson.Result) string {
	if _, err := strconv.ParseFloat(value.Str, 64); err == nil && json.Valid([]byte(value.Str)) {
		return value.Str
	}
	return value.Raw
}

// inOrder puts the named properties first, since other APIs go by the order in which they are written.
func inOrder(properties gjson.Result, names []string) gjson.Result {
	if len(names) == 0 || !properties.IsObject() {
		return properties
	}
	fields := make([]string, len(names))
	properties.ForEach(func(key, value gjson.Result) bool {
		field := key.Raw + ":" + value.Raw
		if i := slices.Index(names, key.Str); i >= 0 {
			fields[i] = field
		} else {
			fields = append(fields, field)
		}
		return true
	})
	fields = slices.DeleteFunc(fields, func(field string) bool { return field == "" })
	return gjson.Parse("{" + strings.Join(fields, ",") + "}")
}
