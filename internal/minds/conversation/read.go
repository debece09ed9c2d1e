// Package conversation reads logged conversations into messages that suit every API, and words them for people.
package conversation

import (
	"encoding/base64"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/forklab/forklab/internal/base/picture"
	"github.com/forklab/forklab/internal/recorder/apis"
	"github.com/forklab/forklab/internal/recorder/apis/anthropic"
	"github.com/forklab/forklab/internal/recorder/apis/openai"
	"github.com/forklab/forklab/internal/recorder/wire"
	"github.com/forklab/forklab/minds"
)

// LastReply, as the reply to stop before, is the last one however many there are.
const LastReply = -1

// Read takes a list of messages in OpenAI's or Anthropic's format, or a request that holds one.
// Unless beforeReply is zero, it stops before that message of the assistant's, counted from 1.
func Read(log gjson.Result, beforeReply int) ([]minds.Message, error) {
	items, system := log, gjson.Result{}
	if log.IsObject() {
		items, system = log.Get("messages"), log.Get("system")
	}
	if !items.IsArray() {
		return nil, errors.New("it is no list of messages")
	}
	var all []numbered
	if wire.IsSet(system) {
		own, err := readItem(gjson.Parse(`{"role":"system","content":` + system.Raw + `}`))
		if err != nil {
			return nil, fmt.Errorf("in its `system`, %w", err)
		}
		all = join(all, own, 0)
	}
	for i, item := range items.Array() {
		own, err := readItem(item)
		if err != nil {
			return nil, fmt.Errorf("in message %d, %w", i+1, err)
		}
		all = join(all, own, i+1)
	}
	all, err := cutBefore(all, beforeReply)
	if err != nil {
		return nil, err
	}
	return paired(all)
}

// numbered is a message with its place in the log, from 1.
type numbered struct {
	minds.Message
	number int
}

// join makes one message of opening instructions, and of a turn that a log gives call by call.
func join(all []numbered, added []minds.Message, number int) []numbered {
	for _, message := range added {
		last := len(all) - 1
		switch {
		case message.Role != minds.ToolResult && strings.TrimSpace(message.Text) == "" && message.Images == nil && message.ToolCalls == nil:
		case last == 0 && all[0].Role == minds.System && message.Role == minds.System:
			all[0].Text += "\n\n" + message.Text
		case last >= 0 && all[last].Role == minds.Assistant && message.ToolCalls != nil && message.Text == "":
			all[last].ToolCalls = append(all[last].ToolCalls, message.ToolCalls...)
		default:
			all = append(all, numbered{message, number})
		}
	}
	return all
}

func cutBefore(all []numbered, reply int) ([]numbered, error) {
	var replies []int
	for i, message := range all {
		if message.Role == minds.Assistant {
			replies = append(replies, i)
		}
	}
	switch {
	case reply == 0:
		return all, nil
	case len(replies) < max(reply, 1):
		return nil, fmt.Errorf("it has %d of the assistant's messages, too few for before_reply", len(replies))
	case reply == LastReply:
		return all[:replies[len(replies)-1]], nil
	}
	return all[:replies[reply-1]], nil
}

func readItem(item gjson.Result) ([]minds.Message, error) {
	prompt, err := readAsRequest(respelled(item))
	if err != nil {
		return nil, err
	}
	messages := []minds.Message{{Role: minds.System, Text: prompt.System}}
	for _, turn := range prompt.Turns {
		own, err := messagesOf(turn)
		if err != nil {
			return nil, err
		}
		messages = append(messages, own...)
	}
	return messages, nil
}

// readAsRequest hands one message to the codec whose spelling it has. Plain text is spelled alike by all.
func readAsRequest(item gjson.Result) (*wire.Prompt, error) {
	role, content := item.Get("role").Str, item.Get("content")
	hasBlock := func(kinds ...string) bool {
		return slices.ContainsFunc(content.Array(), func(block gjson.Result) bool { return slices.Contains(kinds, block.Get("type").Str) })
	}
	isBlocks := content.IsArray() && !slices.ContainsFunc(content.Array(), func(block gjson.Result) bool { return block.Get("type").Str == "" })
	isText := content.Type == gjson.String || content.Type == gjson.Null
	path, request := openai.ChatPath, `{"messages":[`+item.Raw+`]}`
	switch {
	case role == "" && item.Get("type").Str != "", isBlocks && hasBlock("input_text", "output_text", "input_image"):
		path, request = openai.ResponsesPath, `{"input":[`+item.Raw+`]}`
	case role == "":
		return nil, errors.New("there is no `role`")
	case !slices.Contains([]string{minds.System, "developer", minds.User, minds.Assistant, minds.ToolResult}, role):
		return nil, fmt.Errorf("the role %.40q is none of system, developer, user, assistant and tool", role)
	case !content.Exists() && !item.Get("tool_calls").Exists() && !item.Get("refusal").Exists():
		return nil, errors.New("there is no `content`")
	case role == minds.ToolResult && !isText && (!isBlocks || !hasBlock("text", "image_url")), !isText && content.Type != gjson.JSON:
		// Logs often hold a tool's result as the JSON that it was, and YAML reads 42 as a number.
		request = `{"messages":[` + wire.With(item, "content", string(wire.PlainJSON(content.Raw))) + `]}`
	case !isText && !isBlocks:
		return nil, errors.New("`content` is neither text nor a list of blocks that each have a `type`")
	case isBlocks && !wire.IsSet(item.Get("tool_calls")) && hasBlock("tool_use", "tool_result", "image", "thinking", "redacted_thinking"):
		// That API would take a last message of the assistant's for one to continue.
		path, request = anthropic.MessagesPath, `{"messages":[`+item.Raw+`,{"role":"user"}]}`
	}
	endpoint, _ := apis.At(path)
	return endpoint.Codec.ReadPrompt(path, gjson.Parse(request))
}

// messagesOf puts a turn's results first, since each must follow its call at once.
func messagesOf(turn wire.Turn) (messages []minds.Message, err error) {
	for _, part := range turn.Parts {
		if part.Result == nil {
			continue
		}
		result, err := messageOf(minds.ToolResult, part.Result.Parts)
		if err != nil {
			return nil, err
		}
		result.ToolCallID = part.Result.ID
		result.Failed = part.Result.Failed
		messages = append(messages, result)
	}
	rest, err := messageOf(turn.Role, turn.Parts)
	if rest.ToolCalls != nil && rest.Role != minds.Assistant {
		return nil, errors.New("a tool is called by another than the assistant")
	}
	return append(messages, rest), err
}

func messageOf(role string, parts []wire.Part) (minds.Message, error) {
	message := minds.Message{Role: role, Text: wire.TextOf(parts)}
	for i, part := range parts {
		switch {
		case part.Call != nil && part.Call.Name == "":
			return message, errors.New("a tool call has no name")
		case part.Call != nil:
			message.ToolCalls = append(message.ToolCalls, minds.ToolCall(*part.Call))
		case part.Image != nil:
			image, err := ImageAt(part.Image.Address())
			if err != nil {
				return message, fmt.Errorf("an image %w", err)
			}
			image.Offset = len(wire.TextOf(parts[:i]))
			message.Images = append(message.Images, image)
		}
	}
	return message, nil
}

// ImageAt reads an address on the web, a data URL or bare base64. Its errors read after the image's name.
func ImageAt(text string) (minds.Image, error) {
	if picture.IsOnTheWeb(text) {
		return minds.Image{URL: text}, nil
	}
	data, err := picture.Decode(text)
	if err != nil {
		return minds.Image{}, err
	}
	return ImageOf(data)
}

// ImageOf is ImageAt for bytes.
func ImageOf(data []byte) (minds.Image, error) {
	mediaType, err := picture.TypeOf(data)
	if err != nil {
		return minds.Image{}, err
	}
	return minds.Image{MediaType: mediaType, Data: base64.StdEncoding.EncodeToString(data)}, nil
}
