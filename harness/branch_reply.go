package harness

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"regexp"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/forklab/forklab/internal/minds/steering"
	"github.com/forklab/forklab/internal/recorder/apis"
	"github.com/forklab/forklab/internal/recorder/wire"
)

const replyExample = `{"tool_calls": [{"name": "lookup", "arguments": {"order": 7}}]}`

// meantAsCalls knows a reply with tool calls even where its JSON is broken or follows a code fence or a comment, so that it never goes as text.
var meantAsCalls = regexp.MustCompile(`(?s)^\s*(?:(?:\x60{3}|//)[^\n]*\n\s*)*\{.*\btool_calls\b`)

// replyFor reads the user's answer to a call: a whole response in its API, a message, or else plain text.
func (st *stem) replyFor(number int, text string) (*steering.Reply, error) {
	request, err := st.journal.Request(st.call(number).Hash)
	if err != nil {
		return nil, err
	}
	endpoint, _ := apis.At(request.Path)
	if endpoint == nil || endpoint.Codec == nil {
		return nil, fmt.Errorf("call %d went to %s, which no reply can answer; choose another call", number, request.Path)
	}
	if wire.IsObject([]byte(text)) {
		reply, err := endpoint.Answer(http.StatusOK, []byte(text), nil)
		if err == nil && !gjson.Get(text, "tool_calls").Exists() && (reply.Text != "" || reply.ToolCalls != nil) {
			return &steering.Reply{Text: reply.Text, ToolCalls: reply.ToolCalls}, nil
		}
		if message := gjson.Parse(text); message.Get("tool_calls").Exists() || message.Get("role").Str == wire.Assistant {
			return readMessage(message)
		}
	} else if meantAsCalls.MatchString(text) {
		return nil, fmt.Errorf("the reply has tool_calls but is not JSON (%w); write it as in %s", json.Unmarshal([]byte(text), new(any)), replyExample)
	}
	return &steering.Reply{Text: strings.TrimRight(text, "\r\n")}, nil
}

func readMessage(message gjson.Result) (*steering.Reply, error) {
	reply := &steering.Reply{Text: cmp.Or(message.Get("text").Str, message.Get("content").Str)}
	for i, call := range message.Get("tool_calls").Array() {
		id := call.Get("id").Str
		if function := call.Get("function"); function.IsObject() {
			call = function
		}
		name := call.Get("name").Str
		arguments := call.Get("arguments")
		if name == "" || !arguments.Exists() && (call.Get("args").Exists() || call.Get("input").Exists()) {
			return nil, fmt.Errorf("the reply's tool call %d needs `name` and `arguments`, as in %s", i+1, replyExample)
		}
		reply.ToolCalls = append(reply.ToolCalls, wire.ToolCall{ID: id, Name: name, Arguments: cmp.Or(arguments.Str, arguments.Get("@ugly").Raw, "{}")})
	}
	if reply.Text == "" && reply.ToolCalls == nil {
		return nil, errors.New("the reply has neither `text` nor `tool_calls`; write plain text, or as in " + replyExample)
	}
	return reply, nil
}
