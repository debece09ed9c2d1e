package bedrock

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/forklab/forklab/internal/recorder/wire"
)

// nothingSaid fills a message that the order of roles needs, since the API refuses a blank one.
const nothingSaid = "(empty)"

var imageFormats = map[string]string{"image/png": "png", "image/jpeg": "jpeg", "image/jpg": "jpeg", "image/gif": "gif", "image/webp": "webp"}

type message struct {
	Role    string            `json:"role"`
	Content []json.RawMessage `json:"content"`
}

// A block has one of its fields.
type block struct {
	Text      string      `json:"text,omitempty"`
	Image     wire.Object `json:"image,omitempty"`
	Use       *toolUse    `json:"toolUse,omitempty"`
	Result    *toolResult `json:"toolResult,omitempty"`
	Reasoning wire.Object `json:"reasoningContent,omitempty"`
}

type toolUse struct {
	ID    string          `json:"toolUseId"`
	Name  string          `json:"name"`
	Input json.RawMessage `json:"input"`
	Type  string          `json:"type,omitempty"`
}

type toolResult struct {
	ID      string            `json:"toolUseId"`
	Content []json.RawMessage `json:"content"`
	// Status is left out of a success, since only some models take it.
	Status string `json:"status,omitempty"`
}

func isBlank(text string) bool { return strings.TrimSpace(text) == "" }

// writeMessages joins turns so that the user speaks first and the roles alternate.
func writeMessages(p *wire.Prompt, turns []wire.Turn) ([]message, error) {
	messages := []message{{Role: wire.User}}
	for _, turn := range turns {
		if turn.Role == wire.System {
			p.Drop("the role of a later system message")
			turn.Role = wire.User
		}
		content, err := writeTurn(turn)
		if err != nil {
			return nil, err
		}
		if last := &messages[len(messages)-1]; last.Role == turn.Role {
			last.Content = append(last.Content, content...)
		} else if len(content) > 0 || turn.Role == wire.User {
			messages = append(messages, message{turn.Role, content})
		}
	}
	for i := range messages {
		if len(messages[i].Content) == 0 {
			p.Drop("the emptiness of a user's turn")
			messages[i].Content = []json.RawMessage{wire.JSON(block{Text: nothingSaid})}
		}
		slices.SortStableFunc(messages[i].Content, func(a, b json.RawMessage) int { return resultsFirst(a) - resultsFirst(b) })
	}
	return messages, nil
}

func resultsFirst(written json.RawMessage) int {
	if kind, _ := member(gjson.ParseBytes(written)); kind == "toolResult" {
		return 0
	}
	return 1
}

func writeTurn(turn wire.Turn) (content []json.RawMessage, err error) {
	// The same model may have signed a turn through another API.
	if !gjson.GetBytes(turn.Signed, "#(reasoningContent)").Exists() {
		return writeParts(turn.Parts)
	}
	err = json.Unmarshal(turn.Signed, &content)
	return content, err
}

func writeParts(parts []wire.Part) ([]json.RawMessage, error) {
	content := []json.RawMessage{}
	for _, part := range parts {
		if part.IsText() && isBlank(part.Text) {
			continue
		}
		written, err := writePart(part)
		if err != nil {
			return nil, err
		}
		content = append(content, wire.JSON(written))
	}
	return content, nil
}

func writePart(part wire.Part) (block, error) {
	switch {
	case part.Call != nil:
		return writeCall(*part.Call), nil
	case part.Result != nil:
		return writeResult(part.Result)
	case part.Image != nil:
		return writeImage(part.Image)
	}
	return block{Text: part.Text}, nil
}

func writeCall(call wire.ToolCall) block {
	return block{Use: &toolUse{ID: call.ID, Name: call.Name, Input: call.Input()}}
}

func writeResult(result *wire.ToolResult) (block, error) {
	content, err := writeParts(result.Parts)
	written := &toolResult{ID: result.ID, Content: content}
	if result.Failed {
		written.Status = "error"
	}
	return block{Result: written}, err
}

func writeImage(image *wire.Image) (block, error) {
	format := imageFormats[strings.ToLower(image.MediaType)]
	switch {
	case image.URL != "":
		return block{}, wire.Refuse("an image at a URL")
	case format == "":
		return block{}, wire.Refuse("an image of the type %.40q", image.MediaType)
	}
	return block{Image: wire.Object{"format": format, "source": wire.Object{"bytes": image.Data}}}, nil
}

func usesTools(turn wire.Turn) bool {
	return slices.ContainsFunc(turn.Parts, func(part wire.Part) bool { return part.Call != nil || part.Result != nil })
}

// withToolsAsText retells calls and results in words. Reasoning that was signed with them no longer fits, and goes.
func withToolsAsText(turns []wire.Turn) (retold []wire.Turn) {
	for _, turn := range turns {
		var parts []wire.Part
		for _, part := range turn.Parts {
			switch {
			case part.Call != nil:
				parts = append(parts, wire.Part{Text: fmt.Sprintf("[Tool call %s: %s(%s)]", part.Call.ID, part.Call.Name, part.Call.Arguments)})
			case part.Result != nil && part.Result.Failed:
				parts = append(parts, wire.Part{Text: fmt.Sprintf("[Error from tool call %s]", part.Result.ID)})
				parts = append(parts, part.Result.Parts...)
			case part.Result != nil:
				parts = append(parts, wire.Part{Text: fmt.Sprintf("[Result of tool call %s]", part.Result.ID)})
				parts = append(parts, part.Result.Parts...)
			default:
				parts = append(parts, part)
			}
		}
		retold = append(retold, wire.Turn{Role: turn.Role, Parts: parts})
	}
	return retold
}
