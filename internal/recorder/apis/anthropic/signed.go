package anthropic

import (
	"cmp"
	"regexp"

	"github.com/tidwall/gjson"

	"github.com/forklab/forklab/internal/recorder/apis/internal/thinking"
	"github.com/forklab/forklab/internal/recorder/wire"
)

var (
	aboutSignature = regexp.MustCompile(`(?i)signature|\bbound\b|binding|prefix|cannot be modified`)
	aboutThinking  = regexp.MustCompile(`(?i)thinking`)
)

var reasoning = thinking.Blocks{
	Signature: func(block gjson.Result) (string, bool) {
		signature := signatureOf(block)
		return signature, signature != ""
	},
	Result: `content.#(type=="tool_result")`,
	Misfits: func(complaint string) bool {
		return aboutThinking.MatchString(complaint) && aboutSignature.MatchString(complaint)
	},
	SwitchOff: func(request gjson.Result) string { return wire.With(request, "thinking", "") },
}

func signatureOf(block gjson.Result) string {
	if kind := block.Get("type").Str; kind != "thinking" && kind != "redacted_thinking" {
		return ""
	}
	return cmp.Or(block.Get("signature").Str, block.Get("data").Str)
}
