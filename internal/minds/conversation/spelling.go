package conversation

import (
	"github.com/tidwall/gjson"

	"github.com/forklab/forklab/internal/recorder/wire"
	"github.com/forklab/forklab/minds"
)

// respelled turns what logs hold, though no request of today may, into Chat Completions' spelling.
func respelled(item gjson.Result) gjson.Result {
	with := func(key, value string) { item = gjson.Parse(wire.With(item, key, value)) }
	// A table's writer keeps a nested value as text where its shape varies.
	if calls := item.Get("tool_calls"); calls.Type == gjson.String && (calls.Str == "" || gjson.Valid(calls.Str)) {
		with("tool_calls", calls.Str)
	}
	// Before there were tools, there was one function a turn, and it had no id.
	if call := item.Get("function_call"); call.IsObject() && !wire.IsSet(item.Get("tool_calls")) {
		with("function_call", "")
		with("tool_calls", `[{"function":`+call.Raw+`}]`)
	}
	if item.Get("role").Str == "function" {
		with("role", `"`+minds.ToolResult+`"`)
	}
	return item
}
