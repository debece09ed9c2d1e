package bedrock

import (
	"cmp"
	"regexp"

	"github.com/tidwall/gjson"

	"github.com/forklab/forklab/internal/recorder/apis/internal/thinking"
	"github.com/forklab/forklab/internal/recorder/wire"
)

// misfits also knows the complaint of a model that takes no reasoning back.
var misfits = regexp.MustCompile(`(?is)reasoning ?content|thinking.*(signature|\bbound\b|binding|prefix|cannot be modified)|(signature|binding|prefix).*thinking`)

var reasoning = thinking.Blocks{
	Signature: func(block gjson.Result) (string, bool) {
		return signatureOf(block), block.Get("reasoningContent").IsObject()
	},
	Result: "content.#(toolResult)",
	// Without the message, the roles would not alternate.
	Emptied:   string(wire.JSON([]block{{Text: nothingSaid}})),
	Misfits:   misfits.MatchString,
	SwitchOff: withoutThinking,
}

func signatureOf(block gjson.Result) string {
	return cmp.Or(block.Get("reasoningContent.reasoningText.signature").Str, block.Get("reasoningContent.redactedContent").Str)
}

func withoutThinking(request gjson.Result) string {
	const field = "additionalModelRequestFields"
	extra := wire.With(request.Get(field), "thinking", "")
	return wire.With(request, field, wire.With(gjson.Parse(extra), "reasoning_config", ""))
}
