// Package gemini is Google's Gemini API. Vertex AI is not served.
package gemini

import (
	"cmp"
	"net/http"
	"regexp"

	"github.com/forklab/forklab/internal/recorder/wire"
)

// Stored paths have the API's version, since the versions differ in what they take.
const (
	// ownVersion is that of the requests which forklab writes. It has every feature on every model.
	ownVersion = "/v1beta"
	modelPath  = "/models/{model}"

	generatePath = ownVersion + modelPath + ":generateContent"
	// listMethod streams one JSON array, and with eventsQuery server-sent events.
	listMethod  = ":streamGenerateContent"
	eventsQuery = "?alt=sse"
	batchMethod = ":batchEmbedContents"
	cachesPath  = "/cachedContents"
)

// Dialect describes the API.
var Dialect = &wire.Dialect{
	Name:      "gemini",
	BaseURL:   "https://generativelanguage.googleapis.com",
	Endpoints: []*wire.Endpoint{generate, tokenCount, embed, newCache, storedCache},
	Keys:      []string{"GEMINI_API_KEY", "GOOGLE_API_KEY"},
	AlsoKeyed: []string{"GOOGLE_API_KEY"},
	// Vercel's AI SDK reads this key and no address, so with it a call would go past the recorder.
	Withheld: []string{"GOOGLE_GENERATIVE_AI_API_KEY"},
	// The second of each pair is LiteLLM's.
	Addresses:  []wire.Address{{Variable: "GOOGLE_GEMINI_BASE_URL"}, {Variable: "GEMINI_API_BASE", Suffix: ownVersion}},
	Unserved:   []wire.Address{{Variable: "GOOGLE_VERTEX_BASE_URL", Suffix: vertexPath}, {Variable: "VERTEXAI_API_BASE", Suffix: vertexPath}},
	Accept:     accept,
	Send:       send,
	Authorize:  authorize,
	WriteError: writeError,
	Batches:    batches,
	Respell:    respell,
	SchemaKeys: []string{"responseSchema", "response_schema", "responseJsonSchema", "response_json_schema", "parametersJsonSchema", "parameters_json_schema"},
}

var (
	generate = &wire.Endpoint{
		Name: "gemini", Path: generatePath, Matches: versioned(`/models/\{model\}:(generateContent|streamGenerateContent(\?alt=sse)?)`),
		List: "contents",
		// The wildcards take either spelling.
		Limits: []string{"generationConfig.maxOutputTokens", "generation*onfig.max*utput*okens"}, Copies: "generation*onfig.candidate*ount",
		Read: readResponse, ReadStream: readStream, Closes: closes, Framing: framing, Traffic: traffic, ResultFields: resultFields, Retell: retell,
		Codec: codec{}, Extras: extras, Unsign: unsign, Mend: mend,
	}
	tokenCount = &wire.Endpoint{
		Name: "count_tokens", Path: ownVersion + modelPath + ":countTokens", Matches: versioned(`/models/\{model\}:countTokens`),
		Use: wire.Manage, List: "contents", Read: readFree,
	}
	embed = &wire.Endpoint{
		Name: "embeddings", Path: ownVersion + modelPath + batchMethod, Matches: versioned(`/models/\{model\}:(embedContent|batchEmbedContents)`),
		Use: wire.Embed, Read: readEmbeddings,
	}
	newCache = &wire.Endpoint{
		Name: "new_cache", Path: ownVersion + cachesPath, Matches: versioned(cachesPath),
		Use: wire.Manage, List: "contents", Read: readNewCache, Stateful: always,
	}
	storedCache = &wire.Endpoint{
		Name: "cache", Path: "GET " + ownVersion + cachesPath,
		Matches: regexp.MustCompile(`^(GET|PATCH|DELETE) ` + anyVersion + cachesPath + `(/[\w-]+)?(\?.*)?$`).MatchString,
		Use:     wire.Manage, Read: readFree, Stateful: always,
	}
)

func versioned(pattern string) func(path string) bool {
	return regexp.MustCompile("^" + anyVersion + pattern + "$").MatchString
}

// always holds of caches: one variant may delete or prolong what another uses.
func always(string, []byte) bool { return true }

func authorize(r *http.Request, key wire.Credential) error {
	if key.Value != "" {
		r.Header.Set("X-Goog-Api-Key", key.Value)
	}
	return nil
}

var statusNames = map[int]string{
	http.StatusUnauthorized: "UNAUTHENTICATED", http.StatusForbidden: "PERMISSION_DENIED", http.StatusNotFound: "NOT_FOUND",
	http.StatusTooManyRequests: "RESOURCE_EXHAUSTED", http.StatusInternalServerError: "INTERNAL",
	http.StatusBadGateway: "UNAVAILABLE", http.StatusServiceUnavailable: "UNAVAILABLE", http.StatusGatewayTimeout: "DEADLINE_EXCEEDED",
}

func writeError(failure wire.Error) []byte {
	fields := wire.Object{"code": failure.Status, "message": failure.Message, "status": cmp.Or(statusNames[failure.Status], "INVALID_ARGUMENT")}
	if failure.Code != "" {
		fields["details"] = []wire.Object{{"@type": "type.googleapis.com/google.rpc.ErrorInfo", "reason": failure.Code}}
	}
	return wire.JSON(wire.Object{"error": fields})
}
