package openai

import (
	"cmp"
	"regexp"

	"github.com/tidwall/gjson"

	"github.com/forklab/forklab/internal/recorder/wire"
)

var (
	// lacksEncryption is how a model that does not reason refuses to include its reasoning.
	lacksEncryption = regexp.MustCompile(`(?i)encrypted.content.*not supported|(unsupported|unknown|invalid).{0,20}\binclude\b`)
	// aboutReasoning is a complaint that a reasoning item does not fit where it stands, or is missing.
	aboutReasoning = regexp.MustCompile(`(?i)encrypted.content|'reasoning' (item|was)|reasoning item|\brs_\w+`)
)

// signatureOf is a reasoning item's encrypted content, or else the id under which its server keeps it.
func signatureOf(item gjson.Result) string {
	if kind := itemType(item); kind != "reasoning" && kind != "item_reference" {
		return ""
	}
	return cmp.Or(item.Get("encrypted_content").Str, item.Get("id").Str)
}

// signResponse keeps the whole output if some of it is reasoning that can be sent back without the server's help.
func signResponse(reply *wire.Reply, output gjson.Result) {
	for _, item := range output.Get(`#(type=="reasoning")#`).Array() {
		for _, signature := range []string{item.Get("id").Str, item.Get("encrypted_content").Str} {
			if signature != "" {
				reply.Signatures = append(reply.Signatures, signature)
			}
		}
		if wire.IsSet(item.Get("encrypted_content")) || wire.IsSet(item.Get("content")) {
			reply.Signed = wire.Raw(output)
		}
	}
}

func unsignResponses(request []byte, goes func(signature string) bool) []byte {
	return withoutReasoning(request, false, func(item gjson.Result) bool {
		signature := signatureOf(item)
		return signature != "" && goes(signature)
	})
}

// withoutReasoning also takes the ids from the rest of such a turn, or with always from
// every turn: a server that knows an item by its id wants the reasoning before it.
func withoutReasoning(request []byte, always bool, goes func(item gjson.Result) bool) []byte {
	root := gjson.ParseBytes(request)
	changed, orphaned := false, false
	input := wire.Rewrite(root.Get("input"), func(_ string, item gjson.Result) string {
		kind := itemType(item)
		isModels := kind == functionCall.itemType || kind == customCall.itemType || item.Get("role").Str == wire.Assistant
		switch {
		case goes(item):
			changed = true
			orphaned = true
			return ""
		case !isModels:
			orphaned = false
		case (orphaned || always) && item.Get("id").Exists():
			changed = true
			return wire.With(item, "id", "")
		}
		return item.Raw
	})
	if !changed {
		return request
	}
	return []byte(wire.With(root, "input", input))
}

func mendResponses(request []byte, complaint string) []byte {
	switch {
	case lacksEncryption.MatchString(complaint):
		root := gjson.ParseBytes(request)
		include := wire.Rewrite(root.Get("include"), func(_ string, name gjson.Result) string {
			if name.Str == encryptedReasoning {
				return ""
			}
			return name.Raw
		})
		return []byte(wire.With(root, "include", include))
	case aboutReasoning.MatchString(complaint):
		return withoutReasoning(request, true, func(item gjson.Result) bool { return itemType(item) == "reasoning" })
	}
	return nil
}
