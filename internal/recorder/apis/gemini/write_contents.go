package gemini

import (
	"encoding/json"
	"slices"

	"github.com/tidwall/gjson"

	"github.com/forklab/forklab/internal/recorder/wire"
)

const modelRole = "model"

// A content's Parts are each a part, or the JSON of one that the model signed.
type content struct {
	Role  string `json:"role,omitempty"`
	Parts []any  `json:"parts"`
}

type part struct {
	Text             string    `json:"text,omitempty"`
	InlineData       *media    `json:"inlineData,omitempty"`
	FileData         *media    `json:"fileData,omitempty"`
	FunctionCall     *function `json:"functionCall,omitempty"`
	FunctionResponse *function `json:"functionResponse,omitempty"`
	ThoughtSignature string    `json:"thoughtSignature,omitempty"`
}

type media struct {
	MimeType string `json:"mimeType,omitempty"`
	Data     string `json:"data,omitempty"`
	FileURI  string `json:"fileUri,omitempty"`
}

// A function is a call, with Args, or its result, with a Response.
type function struct {
	ID       string          `json:"id,omitempty"`
	Name     string          `json:"name"`
	Args     json.RawMessage `json:"args,omitempty"`
	Response wire.Object     `json:"response,omitempty"`
}

// transcript writes a conversation in the order that the API demands: calls in
// one turn of the model's, and all their results, in the same order, in the next.
type transcript struct {
	prompt   *wire.Prompt
	contents []content
	// calls are those of the model's latest turn, and waiting the user's turns since.
	calls   []madeCall
	waiting []wire.Turn
}

// A madeCall has an id in the prompt, and one that the model knows it by, which may be none.
type madeCall struct{ id, sentID, name string }

func writeContents(p *wire.Prompt) ([]content, error) {
	t := &transcript{prompt: p, contents: []content{}}
	for _, turn := range p.Turns {
		if turn.Role != wire.Assistant {
			p.DropIf(turn.Role == wire.System, "the role of a later system message")
			t.waiting = append(t.waiting, turn)
			continue
		}
		if err := t.writeWaiting(); err != nil {
			return nil, err
		}
		t.writeModel(turn)
	}
	err := t.writeWaiting()
	return t.contents, err
}

// add leaves out a blank turn, which the API would refuse.
func (t *transcript) add(role string, parts []any) {
	last := len(t.contents) - 1
	switch {
	case len(parts) == 0:
	case role == modelRole && last >= 0 && t.contents[last].Role == modelRole:
		t.contents[last].Parts = append(t.contents[last].Parts, parts...)
	default:
		t.contents = append(t.contents, content{role, parts})
	}
}

func (t *transcript) writeModel(turn wire.Turn) {
	// The same model may have signed a turn through another API.
	if signed := gjson.ParseBytes(turn.Signed); signed.Get("#(" + signatureKey + ")").Exists() {
		t.writeSigned(signed, turn.Calls())
		return
	}
	var parts []any
	for _, given := range turn.Parts {
		if given.Call == nil {
			parts = appendPlain(parts, given)
			continue
		}
		written := writeCall(*given.Call)
		if len(t.calls) == 0 {
			written.ThoughtSignature = placeholder
		}
		parts = append(parts, written)
		t.calls = append(t.calls, madeCall{given.Call.ID, given.Call.ID, given.Call.Name})
	}
	t.add(modelRole, parts)
}

func (t *transcript) writeSigned(signed gjson.Result, calls []wire.ToolCall) {
	var parts []any
	for _, own := range signed.Array() {
		parts = append(parts, json.RawMessage(own.Raw))
		if call := own.Get("functionCall"); call.IsObject() && len(calls) > 0 {
			t.calls = append(t.calls, madeCall{calls[0].ID, call.Get("id").Str, call.Get("name").Str})
			calls = calls[1:]
		}
	}
	t.add(modelRole, parts)
}

func (t *transcript) writeWaiting() error {
	if len(t.waiting) == 0 {
		return nil
	}
	if err := t.writeResults(); err != nil {
		return err
	}
	for _, turn := range t.waiting {
		var parts []any
		for _, given := range turn.Parts {
			parts = appendPlain(parts, given)
		}
		t.add(wire.User, parts)
	}
	t.calls = nil
	t.waiting = nil
	return nil
}

func (t *transcript) writeResults() error {
	var results []*wire.ToolResult
	for _, turn := range t.waiting {
		for _, given := range turn.Parts {
			if given.Result != nil {
				results = append(results, given.Result)
			}
		}
	}
	var responses, images []any
	for _, call := range t.calls {
		i := slices.IndexFunc(results, func(result *wire.ToolResult) bool { return result.ID == call.id })
		if i < 0 {
			continue
		}
		responses = append(responses, writeResult(call, results[i]))
		for _, given := range results[i].Parts {
			if given.Image != nil {
				images = appendPlain(images, given)
			}
		}
		results = slices.Delete(results, i, i+1)
	}
	if len(results) > 0 {
		return wire.Refuse("the result of a call %.40q that is not in the turn before it", results[0].ID)
	}
	t.add(wire.User, responses)
	// Only the newest models take an image inside a result.
	t.prompt.DropIf(images != nil, "the place of an image in a tool's result")
	t.add(wire.User, images)
	return nil
}

func writeCall(call wire.ToolCall) part {
	return part{FunctionCall: &function{ID: call.ID, Name: call.Name, Args: call.Input()}}
}

func writeResult(call madeCall, result *wire.ToolResult) part {
	key := "output"
	if result.Failed {
		key = "error"
	}
	return part{FunctionResponse: &function{ID: call.sentID, Name: call.name, Response: wire.Object{key: wire.TextOf(result.Parts)}}}
}

// appendPlain appends a part that is text or an image.
func appendPlain(parts []any, given wire.Part) []any {
	switch image := given.Image; {
	case image != nil && image.URL != "":
		return append(parts, part{FileData: &media{MimeType: typeAt(image.URL), FileURI: image.URL}})
	case image != nil:
		return append(parts, part{InlineData: &media{MimeType: image.MediaType, Data: image.Data}})
	case given.Text != "":
		return append(parts, part{Text: given.Text})
	}
	return parts
}
