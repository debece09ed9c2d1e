package bedrock

import (
	"github.com/tidwall/gjson"

	"github.com/forklab/forklab/internal/recorder/wire"
)

func traffic(request gjson.Result) wire.Traffic {
	t := wire.Traffic{Offered: wire.Strings(request.Get("toolConfig.tools.#.toolSpec.name"))}
	for _, message := range request.Get("messages").Array() {
		if message.Get("role").Str == wire.Assistant {
			t.ModelSpoke()
		}
		for _, result := range message.Get("content.#.toolResult").Array() {
			t.Add(result.Get("toolUseId").Str, "", result.Get("content"), result.Get("status").Str == "error")
		}
	}
	return t
}

func resultFields(key string, _ gjson.Result) []string {
	if key == "toolResult" {
		return []string{"content", "status"}
	}
	return nil
}

// retell gives a status only to a failure, since not every model takes one.
func retell(text string, failed bool) wire.Object {
	fields := wire.Object{"content": []wire.Object{{"text": text}}}
	if failed {
		fields["status"] = "error"
	}
	return fields
}
