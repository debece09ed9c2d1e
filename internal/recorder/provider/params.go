package provider

import (
	"slices"

	"github.com/forklab/forklab/internal/base/tree"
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
	params := tree.FromJSON(m.Params, "", 0)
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
