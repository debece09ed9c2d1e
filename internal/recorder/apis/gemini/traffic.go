package gemini

import (
	"github.com/tidwall/gjson"

	"github.com/forklab/forklab/internal/recorder/wire"
)

func traffic(request gjson.Result) (t wire.Traffic) {
	for _, tool := range request.Get("tools").Array() {
		t.Offered = append(t.Offered, wire.Strings(camel(tool).Get("functionDeclarations.#.name"))...)
	}
	for _, content := range request.Get("contents").Array() {
		if content.Get("role").Str == "model" {
			t.ModelSpoke()
		}
		for _, part := range content.Get("parts").Array() {
			if sent := camel(part).Get("functionResponse"); sent.IsObject() {
				addResult(&t, sent)
			}
		}
	}
	return t
}

// addResult takes off the one field that SDKs wrap a result in.
func addResult(t *wire.Traffic, sent gjson.Result) {
	result := sent.Get("response")
	fields := result.Map()
	for _, wrapper := range []string{"output", "result", "error"} {
		if inner := fields[wrapper]; len(fields) == 1 && inner.Exists() && !inner.IsArray() {
			result = inner
		}
	}
	t.Add(sent.Get("id").Str, sent.Get("name").Str, result, fields["error"].Exists())
}

func resultFields(key string, _ gjson.Result) []string {
	if camelCase(key) == "functionResponse" {
		return []string{"response", "parts"}
	}
	return nil
}

func retell(text string, failed bool) wire.Object {
	if failed {
		return wire.Object{"response": wire.Object{"error": text}}
	}
	return wire.Object{"response": wire.Object{"output": text}}
}
