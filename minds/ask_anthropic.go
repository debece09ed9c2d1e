package minds

import (
	"encoding/json"
	"strings"

	"github.com/tidwall/gjson"
)

// requiredMaxTokens fills a field without which the Messages API refuses any
// request. A model's params replace it.
const requiredMaxTokens = 4096

type messagesRequest struct {
	MaxTokens    int             `json:"max_tokens"`
	System       string          `json:"system,omitempty"`
	Messages     []messagesTurn  `json:"messages"`
	Tools        []messagesTool  `json:"tools,omitempty"`
	OutputConfig *messagesOutput `json:"output_config,omitempty"`
}

type messagesTurn struct {
	Role    string `json:"role"`
	Content any    `json:"content"`
}

type messagesBlock struct {
	Type      string          `json:"type"`
	Text      string          `json:"text,omitempty"`
	ID        string          `json:"id,omitempty"`
	Name      string          `json:"name,omitempty"`
	Input     json.RawMessage `json:"input,omitempty"`
	ToolUseID string          `json:"tool_use_id,omitempty"`
	Content   string          `json:"content,omitempty"`
}

type messagesTool struct {
	Name        string          `json:"name"`
	Description string          `json:"description,omitempty"`
	InputSchema json.RawMessage `json:"input_schema"`
}

type messagesOutput struct {
	Format messagesFormat `json:"format"`
}

type messagesFormat struct {
	Type   string          `json:"type"`
	Schema json.RawMessage `json:"schema"`
}

func messagesBody(prompt Prompt, modelID string) []byte {
	request := messagesRequest{MaxTokens: requiredMaxTokens, System: prompt.System}
	var results []messagesBlock
	for i, message := range prompt.Messages {
		if message.Role != ToolResult {
			if content := messagesContent(message, modelID); content != nil {
				request.Messages = append(request.Messages, messagesTurn{message.Role, content})
			}
			continue
		}
		// The results of one turn's tool calls must arrive in one message.
		results = append(results, messagesBlock{Type: "tool_result", ToolUseID: message.ToolCallID, Content: message.Text})
		if i+1 == len(prompt.Messages) || prompt.Messages[i+1].Role != ToolResult {
			request.Messages, results = append(request.Messages, messagesTurn{User, results}), nil
		}
	}
	for _, tool := range prompt.Tools {
		if tool.Parameters == nil {
			tool.Parameters = json.RawMessage(`{"type":"object"}`)
		}
		request.Tools = append(request.Tools, messagesTool{tool.Name, tool.Description, tool.Parameters})
	}
	if prompt.Schema != nil {
		request.OutputConfig = &messagesOutput{messagesFormat{"json_schema", prompt.Schema}}
	}
	return mustEncode(request)
}

// messagesContent returns nil for a blank turn, which the API would refuse.
func messagesContent(message Message, modelID string) any {
	if message.Signed != "" && message.SignedBy == modelID {
		return json.RawMessage(message.Signed)
	}
	blank := strings.TrimSpace(message.Text) == ""
	if len(message.ToolCalls) == 0 {
		if blank {
			return nil
		}
		return message.Text
	}
	var blocks []messagesBlock
	if !blank {
		blocks = append(blocks, messagesBlock{Type: "text", Text: message.Text})
	}
	for _, call := range message.ToolCalls {
		input := call.Arguments
		if !gjson.Valid(input) || !gjson.Parse(input).IsObject() {
			input = "{}"
		}
		blocks = append(blocks, messagesBlock{Type: "tool_use", ID: call.ID, Name: call.Name, Input: json.RawMessage(input)})
	}
	return blocks
}
