package openai

import (
	"cmp"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/forklab/forklab/internal/recorder/wire"
)

func offered(tools gjson.Result) (names []string) {
	for _, tool := range tools.Array() {
		kind := tool.Get("type").Str
		names = append(names, cmp.Or(tool.Get("name").Str, tool.Get(gjson.Escape(kind)+".name").Str, kind))
		// A namespace holds more.
		names = append(names, offered(tool.Get("tools"))...)
	}
	return names
}

func chatTraffic(request gjson.Result) wire.Traffic {
	t := wire.Traffic{Offered: offered(request.Get("tools"))}
	for _, message := range request.Get("messages").Array() {
		switch message.Get("role").Str {
		case wire.Assistant:
			t.ModelSpoke()
		case "tool":
			t.Add(message.Get("tool_call_id").Str, message.Get("name").Str, message.Get("content"), false)
		}
	}
	return t
}

func responsesTraffic(request gjson.Result) wire.Traffic {
	t := wire.Traffic{Offered: offered(request.Get("tools"))}
	for _, item := range request.Get("input").Array() {
		t.Offered = append(t.Offered, offered(item.Get("tools"))...)
		if strings.HasSuffix(item.Get("type").Str, "_call_output") {
			t.Add(item.Get("call_id").Str, "", item.Get("output"), item.Get("status").Str == "failed")
		} else if item.Get("role").Str == wire.Assistant {
			t.ModelSpoke()
		}
	}
	return t
}

func chatResultFields(_ string, object gjson.Result) []string {
	if object.Get("role").Str == "tool" {
		return []string{"content"}
	}
	return nil
}

func responsesResultFields(_ string, object gjson.Result) []string {
	if strings.HasSuffix(object.Get("type").Str, "_call_output") {
		return []string{"output", "status"}
	}
	return nil
}

func retellChat(text string, _ bool) wire.Object { return wire.Object{"content": text} }

func retellResponses(text string, _ bool) wire.Object { return wire.Object{"output": text} }
