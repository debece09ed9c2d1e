package anthropic

import (
	"github.com/tidwall/gjson"

	"github.com/forklab/forklab/internal/recorder/wire"
)

func traffic(request gjson.Result) wire.Traffic {
	t := wire.Traffic{Offered: wire.Strings(request.Get("tools.#.name"))}
	for _, message := range request.Get("messages").Array() {
		if message.Get("role").Str == wire.Assistant {
			t.ModelSpoke()
		}
		for _, block := range message.Get(`content.#(type=="tool_result")#`).Array() {
			t.Add(block.Get("tool_use_id").Str, "", block.Get("content"), block.Get("is_error").Bool())
		}
	}
	return t
}

func resultFields(_ string, object gjson.Result) []string {
	if object.Get("type").Str == "tool_result" {
		return []string{"content", "is_error"}
	}
	return nil
}

func retell(text string, failed bool) wire.Object {
	return wire.Object{"content": text, "is_error": failed}
}
