// Package openai is OpenAI's API, which most other servers copy: Chat Completions, Responses and embeddings.
package openai

import (
	"cmp"
	"fmt"
	"net/http"

	"github.com/tidwall/gjson"

	"github.com/forklab/forklab/internal/recorder/wire"
)

// Paths, relative to the versioned base URL.
const (
	ChatPath       = "/chat/completions"
	ResponsesPath  = "/responses"
	EmbeddingsPath = "/embeddings"
)

// Dialect describes the API.
var Dialect = &wire.Dialect{
	Name:      "openai",
	BaseURL:   "https://api.openai.com/v1",
	Endpoints: []*wire.Endpoint{Chat, Responses, embeddings, compaction, tokenCount, storedResponses, conversations},
	Keys:      []string{"OPENAI_API_KEY"},
	// LangChain, LlamaIndex and LiteLLM look at the second first.
	Addresses:     []wire.Address{{Variable: "OPENAI_BASE_URL", Suffix: "/v1"}, {Variable: "OPENAI_API_BASE", Suffix: "/v1"}},
	Withheld:      []string{"OPENAI_ADMIN_KEY"},
	Settings:      settings,
	Features:      []string{"Openai-Beta"},
	Passed:        []string{"Openai-Organization", "Openai-Project"},
	Accept:        accept,
	Send:          wire.Outgoing.Post,
	Authorize:     authorize,
	WriteError:    writeError,
	Batches:       batches,
	BoundsSchemas: true,
}

// Chat is Chat Completions.
var Chat = &wire.Endpoint{
	Name: "chat", Path: ChatPath, List: "messages",
	Limits: []string{"max_tokens", "max_completion_tokens", "max_output_tokens"}, Copies: "n",
	Read: readChat, ReadStream: readChatStream, Traffic: chatTraffic, ResultFields: chatResultFields, Retell: retellChat,
	Codec: chatCodec{}, Extras: chatExtras, Unsign: unsignChat, Mend: mendChat,
}

// Responses is the Responses API.
var Responses = &wire.Endpoint{
	Name: "responses", Path: ResponsesPath, List: "input", Limits: []string{"max_output_tokens"},
	Read: readResponse, ReadStream: readResponseStream, Closes: closesResponse, Traffic: responsesTraffic, ResultFields: responsesResultFields, Retell: retellResponses,
	Codec: responsesCodec{}, Extras: responsesExtras, Unsign: unsignResponses, Mend: mendResponses, Storage: storage, Stateful: usesConversation,
}

var embeddings = &wire.Endpoint{Name: "embeddings", Path: EmbeddingsPath, Use: wire.Embed, List: "input", Read: readEmbeddings}

// settings keep the Agents SDK from sending traces to the vendor, which it does whatever the address.
func settings(program wire.Program) map[string]string {
	const variable = "OPENAI_AGENTS_DISABLE_TRACING"
	return map[string]string{variable: cmp.Or(program.Inherited[variable], "1")}
}

func authorize(r *http.Request, key wire.Credential) error {
	if key.Value != "" {
		r.Header.Set("Authorization", "Bearer "+key.Value)
	}
	return nil
}

func writeError(failure wire.Error) []byte {
	kind := "invalid_request_error"
	if failure.Status >= http.StatusInternalServerError {
		kind = "server_error"
	}
	return wire.JSON(wire.Object{"error": wire.Object{"type": cmp.Or(failure.Type, kind), "code": failure.Code, "param": nil, "message": failure.Message}})
}

func readEmbeddings(root gjson.Result) (wire.Reply, error) {
	if !root.Get("data.0.embedding").Exists() {
		return wire.Reply{}, fmt.Errorf("the response has no data[0].embedding: %.200s", root.Raw)
	}
	reply := wire.Reply{Served: root.Get("model").Str, Usage: chatUsage(root.Get("usage"))}
	if reply.Usage.Input != nil {
		reply.Usage.Output = new(int64(0))
	}
	return reply, nil
}
