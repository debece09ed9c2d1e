package anthropic

import (
	"cmp"
	"regexp"

	"github.com/tidwall/gjson"

	"github.com/forklab/forklab/internal/recorder/wire"
)

var (
	// aboutSignature is a complaint that a thinking block does not fit where it stands.
	aboutSignature = regexp.MustCompile(`(?i)signature|\bbound\b|binding|prefix|cannot be modified`)
	aboutThinking  = regexp.MustCompile(`(?i)thinking`)
	// wantsThinking is a complaint that a turn which called tools has no thinking block.
	wantsThinking = regexp.MustCompile("(?i)must start with a thinking block|expected .thinking.")
)

func signatureOf(block gjson.Result) string {
	if kind := block.Get("type").Str; kind != "thinking" && kind != "redacted_thinking" {
		return ""
	}
	return cmp.Or(block.Get("signature").Str, block.Get("data").Str)
}

func unsign(request []byte, goes func(signature string) bool) []byte {
	root := gjson.ParseBytes(request)
	found := false
	messages := wire.Rewrite(root.Get("messages"), func(_ string, message gjson.Result) string {
		content := wire.Rewrite(message.Get("content"), func(_ string, block gjson.Result) string {
			if signature := signatureOf(block); signature == "" || !goes(signature) {
				return block.Raw
			}
			found = true
			return ""
		})
		if content == "[]" {
			return ""
		}
		return wire.With(message, "content", content)
	})
	if !found {
		return request
	}
	return []byte(wire.With(root, "messages", messages))
}

// mend drops the thinking blocks that an edit has cut loose. A model that then
// misses them in the turn under way goes without thinking for that request.
func mend(request []byte, complaint string) []byte {
	switch {
	case wantsThinking.MatchString(complaint):
		request = unsign(request, func(string) bool { return true })
		return []byte(wire.With(gjson.ParseBytes(request), "thinking", ""))
	case aboutThinking.MatchString(complaint) && aboutSignature.MatchString(complaint):
		return unsign(request, func(string) bool { return true })
	}
	return nil
}
