package minds

import "encoding/json"

type chatRequest struct {
	Messages       []chatMessage `json:"messages"`
	Tools          []chatTool    `json:"tools,omitempty"`
	ResponseFormat *chatFormat   `json:"response_format,omitempty"`
}

type chatMessage struct {
	Role       string         `json:"role"`
	Content    string         `json:"content"`
	ToolCalls  []chatToolCall `json:"tool_calls,omitempty"`
	ToolCallID string         `json:"tool_call_id,omitempty"`
}

type chatToolCall struct {
	ID       string       `json:"id"`
	Type     string       `json:"type"`
	Function chatFunction `json:"function"`
}

type chatFunction struct {
	Name      string `json:"name"`
	Arguments string `json:"arguments"`
}

type chatTool struct {
	Type     string `json:"type"`
	Function Tool   `json:"function"`
}

type chatFormat struct {
	Type       string     `json:"type"`
	JSONSchema chatSchema `json:"json_schema"`
}

type chatSchema struct {
	Name   string          `json:"name"`
	Schema json.RawMessage `json:"schema"`
}

func chatBody(prompt Prompt) []byte {
	request := chatRequest{Messages: make([]chatMessage, 0, len(prompt.Messages)+1)}
	if prompt.System != "" {
		request.Messages = append(request.Messages, chatMessage{Role: "system", Content: prompt.System})
	}
	for _, message := range prompt.Messages {
		turn := chatMessage{Role: message.Role, Content: message.Text, ToolCallID: message.ToolCallID}
		for _, call := range message.ToolCalls {
			turn.ToolCalls = append(turn.ToolCalls, chatToolCall{call.ID, "function", chatFunction{call.Name, call.Arguments}})
		}
		request.Messages = append(request.Messages, turn)
	}
	for _, tool := range prompt.Tools {
		request.Tools = append(request.Tools, chatTool{"function", tool})
	}
	if prompt.Schema != nil {
		request.ResponseFormat = &chatFormat{"json_schema", chatSchema{"answer", prompt.Schema}}
	}
	return mustEncode(request)
}
