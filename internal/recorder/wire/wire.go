// Package wire reads the response bodies of the model APIs into one shape.
package wire

import (
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	"github.com/tidwall/gjson"
)

// The APIs that a model may speak.
const (
	OpenAI    = "openai"
	Anthropic = "anthropic"
)

// Paths, relative to an API's versioned base URL.
const (
	ChatPath       = "/chat/completions"
	ResponsesPath  = "/responses"
	EmbeddingsPath = "/embeddings"
	MessagesPath   = "/messages"
)

// Outcomes of a call that the model answered.
const (
	OK        = "ok"
	ToolOnly  = "tool_only"
	Truncated = "truncated"
	Empty     = "empty"
	Refused   = "refused"
)

// Usage counts tokens in buckets that do not overlap. Unknown counts are nil.
type Usage struct {
	Input      *int64 `json:"input_tokens,omitempty"`
	CacheRead  *int64 `json:"cache_read_tokens,omitempty"`
	CacheWrite *int64 `json:"cache_write_tokens,omitempty"`
	Output     *int64 `json:"output_tokens,omitempty"`
}

// ToolCall is a model's request to use a tool.
type ToolCall struct {
	ID   string
	Name string
	// Arguments is the text that the model wrote, which need not be valid JSON.
	Arguments string
}

// Reply is what a response says.
type Reply struct {
	Text      string
	ToolCalls []ToolCall
	Outcome   string
	Usage     Usage
	// Served is the model that the provider says answered.
	Served string
	// Signed is the whole content of a reply that has thinking blocks, which
	// must go back to the same model unchanged.
	Signed json.RawMessage
}

// ErrProvider marks an error that a provider sent inside a successful response.
var ErrProvider = errors.New("the provider reported an error")

// Parse reads the body of a successful response to a request for path, streamed or not.
func Parse(path string, body []byte) (Reply, error) {
	if isStream(body) {
		return parseStream(path, body)
	}
	if !gjson.ValidBytes(body) {
		return Reply{}, fmt.Errorf("the response is not JSON: %.200q", body)
	}
	root := gjson.ParseBytes(body)
	if strings.Contains(root.Raw, `"error"`) && root.Get("error").Type != gjson.Null {
		return Reply{}, fmt.Errorf("%w: %s", ErrProvider, ErrorMessage(body))
	}
	switch path {
	case ChatPath:
		return parseChat(root)
	case MessagesPath:
		return parseMessages(root)
	case ResponsesPath:
		return parseResponses(root)
	case EmbeddingsPath:
		return parseEmbeddings(root)
	default:
		return Reply{}, fmt.Errorf("the path %s is not one that forklab records", path)
	}
}

// ErrorMessage finds the explanation in the body of an error response.
func ErrorMessage(body []byte) string {
	for _, path := range []string{"error.message", "0.error.message", "response.error.message", "error", "message", "detail"} {
		if message := gjson.GetBytes(body, path); message.Type == gjson.String {
			return fmt.Sprintf("%.500s", message.Str)
		}
	}
	return fmt.Sprintf("%.200s", strings.TrimSpace(string(body)))
}

// settle names the outcome once the text and tool calls are known.
func (r *Reply) settle(truncated, refused bool) {
	blank := strings.TrimSpace(r.Text) == ""
	switch {
	case refused:
		r.Outcome = Refused
	case truncated:
		r.Outcome = Truncated
	case blank && len(r.ToolCalls) > 0:
		r.Outcome = ToolOnly
	case blank:
		r.Outcome = Empty
	default:
		r.Outcome = OK
	}
}

func count(value gjson.Result) *int64 {
	if value.Type != gjson.Number {
		return nil
	}
	return new(value.Int())
}
