package bedrock

import (
	"cmp"
	"regexp"

	"github.com/tidwall/gjson"

	"github.com/forklab/forklab/internal/recorder/wire"
)

var (
	// misfits is a complaint that reasoning does not fit where it stands, or that the model takes none back.
	misfits = regexp.MustCompile(`(?is)reasoning ?content|thinking.*(signature|\bbound\b|binding|prefix|cannot be modified)|(signature|binding|prefix).*thinking`)
	// wantsThinking is a complaint that a turn which called tools has no reasoning.
	wantsThinking = regexp.MustCompile("(?i)must start with a thinking block|expected .thinking.")
)

func signatureOf(block gjson.Result) string {
	return cmp.Or(block.Get("reasoningContent.reasoningText.signature").Str, block.Get("reasoningContent.redactedContent").Str)
}

// unsign offers goes an empty signature for reasoning that has none.
func unsign(request []byte, goes func(signature string) bool) []byte {
	root := gjson.ParseBytes(request)
	found := false
	messages := wire.Rewrite(root.Get("messages"), func(_ string, message gjson.Result) string {
		content := wire.Rewrite(message.Get("content"), func(_ string, block gjson.Result) string {
			if !block.Get("reasoningContent").IsObject() || !goes(signatureOf(block)) {
				return block.Raw
			}
			found = true
			return ""
		})
		// Without the message, the roles would not alternate.
		if content == "[]" {
			content = string(wire.JSON([]block{{Text: nothingSaid}}))
		}
		return wire.With(message, "content", content)
	})
	if !found {
		return request
	}
	return []byte(wire.With(root, "messages", messages))
}

// mend drops the reasoning that an edit has cut loose. A model that then
// misses it in the turn under way goes without thinking for that request.
func mend(request []byte, complaint string) []byte {
	all := func(string) bool { return true }
	switch {
	case wantsThinking.MatchString(complaint):
		const field = "additionalModelRequestFields"
		root := gjson.ParseBytes(unsign(request, all))
		extra := wire.With(root.Get(field), "thinking", "")
		return []byte(wire.With(root, field, wire.With(gjson.Parse(extra), "reasoning_config", "")))
	case misfits.MatchString(complaint):
		return unsign(request, all)
	}
	return nil
}
