package admission

import (
	"encoding/json"
	"fmt"
	"strings"
)

// Field is a named part of a JSON schema. The schemas built here keep to what
// OpenAI, Anthropic and llama.cpp all accept, so they bound no length.
type Field struct{ Name, Schema string }

// Text is a field that holds a string.
func Text(name string) Field { return Field{name, `{"type":"string"}`} }

// List is a field that holds any number of items.
func List(name, item string) Field { return Field{name, `{"type":"array","items":` + item + `}`} }

// OneOf is the schema of a choice among strings.
func OneOf(choices ...string) string {
	return `{"type":"string","enum":` + string(JSON(choices)) + `}`
}

// Object is the schema of exactly these fields, which a model writes in this order.
func Object(fields ...Field) string {
	var properties, names []string
	for _, field := range fields {
		properties, names = append(properties, string(JSON(field.Name))+":"+field.Schema), append(names, field.Name)
	}
	return fmt.Sprintf(`{"type":"object","properties":{%s},"required":%s,"additionalProperties":false}`, strings.Join(properties, ","), JSON(names))
}

// ParseAnswer reads a model's answer into a struct. An unknown field is refused,
// not dropped, since dropping it would repair the proposal.
func ParseAnswer(text string, target any) error {
	decoder := json.NewDecoder(strings.NewReader(text))
	decoder.DisallowUnknownFields()
	if !strings.HasPrefix(strings.TrimSpace(text), "{") || !json.Valid([]byte(text)) || decoder.Decode(target) != nil {
		return Refuse(InvalidOutput, "the answer is not the JSON object that was asked for")
	}
	return nil
}
