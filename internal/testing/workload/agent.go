package workload

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"
)

// AgentCalls is how many calls an agent's task takes. Its last request has about 100 KB.
const AgentCalls = 50

const (
	resultMark = "Contents of the file:"
	// Each reply is streamed in so many pieces.
	pieces = 20
	piece  = "some words "
)

var fileText = resultMark + strings.Repeat("\n\tif err := read(\"name\"); err != nil {", 38)

type object = map[string]any

// Agent does one task through Chat Completions: it streams each reply, and answers each tool call with a file's text.
func Agent(client *http.Client, baseURL, key, task string) error {
	history := []json.RawMessage{encode(message{"user", task})}
	tools := []object{{"type": "function", "function": object{"name": "read", "parameters": object{"type": "object"}}}}
	for call := 1; call <= AgentCalls; call++ {
		body := encode(object{"model": "m", "stream": true, "max_tokens": 100, "tools": tools, "messages": history})
		request, err := http.NewRequest(http.MethodPost, baseURL+"/chat/completions", bytes.NewReader(body))
		if err != nil {
			return err
		}
		request.Header.Set("Authorization", "Bearer "+key)
		text, id, err := readStream(client.Do(request))
		if err != nil {
			return err
		}
		if (id == "") != (call == AgentCalls) || text != strings.Repeat(piece, pieces) {
			return fmt.Errorf("call %d has the text %q and the tool call %q", call, text, id)
		}
		used := []object{{"id": id, "type": "function", "function": object{"name": "read", "arguments": "{}"}}}
		history = append(history,
			encode(object{"role": "assistant", "content": text, "tool_calls": used}),
			encode(object{"role": "tool", "tool_call_id": id, "content": fileText}))
	}
	return nil
}

func encode(value any) json.RawMessage {
	data, _ := json.Marshal(value)
	return data
}

func readStream(response *http.Response, err error) (text, callID string, _ error) {
	if err != nil {
		return "", "", err
	}
	defer func() { _ = response.Body.Close() }()
	body, err := io.ReadAll(response.Body)
	if err != nil || response.StatusCode != http.StatusOK {
		return "", "", errors.Join(err, fmt.Errorf("HTTP %d: %.300s", response.StatusCode, body))
	}
	for line := range bytes.Lines(body) {
		var chunk struct {
			Choices []struct {
				Delta struct {
					Content   string
					ToolCalls []struct{ ID string } `json:"tool_calls"`
				}
			}
		}
		if json.Unmarshal(bytes.TrimPrefix(line, []byte("data:")), &chunk) != nil || len(chunk.Choices) == 0 {
			continue
		}
		text += chunk.Choices[0].Delta.Content
		for _, call := range chunk.Choices[0].Delta.ToolCalls {
			callID += call.ID
		}
	}
	return text, callID, nil
}

// streamToAgent asks for a tool until the request holds all the results.
func streamToAgent(w http.ResponseWriter, r *http.Request) {
	body, _ := io.ReadAll(r.Body)
	id := ""
	if results := bytes.Count(body, []byte(resultMark)); results < AgentCalls-1 {
		id = fmt.Sprint("call_", results)
	}
	w.Header().Set("Content-Type", "text/event-stream")
	if strings.HasSuffix(r.URL.Path, "/messages") {
		streamMessages(w, id)
	} else {
		streamChat(w, id)
	}
}

func streamChat(w io.Writer, callID string) {
	const chunk = `data: {"id":"c","object":"chat.completion.chunk","model":"mock","choices":[{"index":0,%s}]%s}` + "\n\n"
	for range pieces {
		fmt.Fprintf(w, chunk, `"delta":{"content":"`+piece+`"}`, "")
	}
	reason := "stop"
	if callID != "" {
		reason = "tool_calls"
		fmt.Fprintf(w, chunk, `"delta":{"tool_calls":[{"index":0,"id":"`+callID+`","type":"function","function":{"name":"read","arguments":"{}"}}]}`, "")
	}
	fmt.Fprintf(w, chunk, `"delta":{},"finish_reason":"`+reason+`"`, `,"usage":{"prompt_tokens":12,"completion_tokens":5}`)
	fmt.Fprint(w, "data: [DONE]\n\n")
}

func streamMessages(w io.Writer, callID string) {
	event := func(kind, fields string) { fmt.Fprintf(w, "event: %s\ndata: {\"type\":%[1]q%s}\n\n", kind, fields) }
	event("message_start", `,"message":{"id":"m","role":"assistant","model":"mock","content":[],"usage":{"input_tokens":12,"output_tokens":1}}`)
	event("content_block_start", `,"index":0,"content_block":{"type":"text","text":""}`)
	for range pieces {
		event("content_block_delta", `,"index":0,"delta":{"type":"text_delta","text":"`+piece+`"}`)
	}
	event("content_block_stop", `,"index":0`)
	reason := "end_turn"
	if callID != "" {
		reason = "tool_use"
		event("content_block_start", `,"index":1,"content_block":{"type":"tool_use","id":"`+callID+`","name":"read","input":{}}`)
		event("content_block_stop", `,"index":1`)
	}
	event("message_delta", `,"delta":{"stop_reason":"`+reason+`"},"usage":{"output_tokens":5}`)
	event("message_stop", "")
}
