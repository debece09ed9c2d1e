package provider

import (
	"fmt"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/forklab/forklab/internal/base/canon"
	"github.com/forklab/forklab/internal/base/rules"
	"github.com/forklab/forklab/internal/base/tree"
	"github.com/forklab/forklab/internal/recorder/wire"
)

// answerShape are the params, of any API or server, that force an answer into a format or offer it tools.
var answerShape = []string{
	"response_format", "output_format", "output_config.format", "text.format",
	"tools", "tool_choice", "parallel_tool_calls", "functions", "function_call",
	"grammar", "json_schema", "structured_outputs", "guided_json", "guided_choice", "guided_regex", "guided_grammar",
	"generationConfig.responseMimeType", "generationConfig.responseSchema", "generationConfig.responseJsonSchema",
	"toolConfig", "outputConfig.textFormat",
}

// WithoutAnswerShape returns the model with params that let it answer in plain
// text. That is m itself if it has no others.
func (m *Model) WithoutAnswerShape() *Model {
	if len(m.Params) == 0 {
		return m
	}
	params := tree.FromJSON(m.respelt(m.Params), "", 0)
	kept, dropped := without(params, "", answerShape)
	if !dropped {
		return m
	}
	plain := *m
	plain.Params = kept.JSON()
	return &plain
}

// without copies a map, leaving out some dotted paths and the maps that this empties.
func without(fields *tree.Node, prefix string, paths []string) (kept *tree.Node, dropped bool) {
	kept = &tree.Node{Kind: tree.Map}
	for key, value := range fields.Pairs {
		if slices.Contains(paths, prefix+key) {
			dropped = true
			continue
		}
		inner, droppedInside := without(value, prefix+key+".", paths)
		dropped = dropped || droppedInside
		switch {
		case !droppedInside:
			kept = kept.With(key, value)
		case len(inner.Keys) > 0:
			kept = kept.With(key, inner)
		}
	}
	return kept, dropped
}

// ApplyTo is Apply for any endpoint. Params shape a reply, so a request that manages something else gets none.
func (m *Model) ApplyTo(e *wire.Endpoint, body []byte, inForce *rules.Set) []byte {
	if e.Use == wire.Manage {
		return (&Model{ID: m.ID}).Apply(body, inForce)
	}
	return m.Apply(body, inForce)
}

// Apply puts the model's id and params into a request. It keeps the bytes of
// every other field, since the order inside a schema matters to a model. A param
// that is null removes its field.
func (m *Model) Apply(body []byte, inForce *rules.Set) []byte {
	out := make([]byte, 0, len(body)+len(m.ID)+len(m.Params)+16)
	out = append(out, `{"model":`...)
	out = canon.AppendString(out, m.ID)
	appendField := func(key gjson.Result, value string) {
		out = append(out, ',')
		out = append(out, key.Raw...)
		out = append(out, ':')
		out = append(out, value...)
	}
	request, params := gjson.ParseBytes(m.respelt(body)), gjson.ParseBytes(m.respelt(m.Params))
	request.ForEach(func(key, value gjson.Result) bool {
		if key.Str != "model" && !params.Get(gjson.Escape(key.Str)).Exists() {
			appendField(key, value.Raw)
		}
		return true
	})
	params.ForEach(func(key, param gjson.Result) bool {
		value := param.Raw
		if param.IsObject() {
			value = layOver(key.Str, request.Get(gjson.Escape(key.Str)), param)
		}
		if value != param.Raw && inForce.Predates(rules.NestedParams) {
			value = param.Raw
		}
		if param.Type != gjson.Null {
			appendField(key, value)
		}
		return true
	})
	return append(out, '}')
}

// respelt leaves a request as it is where there are no params to merge it with.
func (m *Model) respelt(object []byte) []byte {
	if respell := m.Dialect().Respell; respell != nil && len(m.Params) > 0 {
		return respell(object)
	}
	return object
}

// layOver merges maps key by key. A schema replaces another whole, and so does a map of another `type`.
func layOver(key string, own, param gjson.Result) string {
	switch {
	case param.Type == gjson.Null:
		return ""
	case !own.IsObject() || !param.IsObject(), strings.HasSuffix(strings.ToLower(key), "schema"):
		return param.Raw
	case param.Get("type").Exists() && param.Get("type").Raw != own.Get("type").Raw:
		return param.Raw
	}
	merged := own
	param.ForEach(func(name, value gjson.Result) bool {
		merged = gjson.Parse(wire.With(merged, name.Str, layOver(name.Str, own.Get(gjson.Escape(name.Str)), value)))
		return true
	})
	return merged.Raw
}

// Beside is Apply for a request in another API than the model's, whose params it only holds.
func (m *Model) Beside(body []byte) []byte {
	holder := &Model{ID: m.ID}
	if len(m.Params) > 0 {
		holder.Params = fmt.Appendf(nil, `{"forklab_params":%s}`, m.Params)
	}
	return holder.Apply(body, nil)
}

// WithoutRemoved takes from a request the fields that the params set to null. So a user can drop what translation would refuse.
func (m *Model) WithoutRemoved(body []byte) []byte {
	for key, param := range gjson.ParseBytes(m.Params).Map() {
		if param.Type == gjson.Null {
			body = []byte(wire.With(gjson.ParseBytes(body), key, ""))
		}
	}
	return body
}
