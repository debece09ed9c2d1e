// Package anthropic is Anthropic's Messages API.
package anthropic

import (
	"cmp"
	"net/http"
	"strings"

	"github.com/forklab/forklab/internal/recorder/wire"
)

// MessagesPath is relative to the versioned base URL.
const MessagesPath = "/messages"

const (
	versionHeader = "Anthropic-Version"
	// ownVersion is that of the requests which forklab writes.
	ownVersion = "2023-06-01"
)

// Dialect describes the API.
var Dialect = &wire.Dialect{
	Name:      "anthropic",
	BaseURL:   "https://api.anthropic.com",
	Endpoints: []*wire.Endpoint{Messages, tokenCount},
	Keys:      []string{"ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN"},
	// LangChain and LiteLLM look at the later ones first.
	Addresses: []wire.Address{{Variable: "ANTHROPIC_BASE_URL"}, {Variable: "ANTHROPIC_API_URL"}, {Variable: "ANTHROPIC_API_BASE"}},
	Features:  []string{"Anthropic-Beta"},
	// The version is in no hash, so that upgrading an SDK does not lose a recording.
	Passed:     []string{versionHeader},
	Accept:     wire.AcceptUnderV1,
	Send:       send,
	Authorize:  authorize,
	WriteError: writeError,
	Batches:    batches,
}

// Messages is the endpoint that writes replies.
var Messages = &wire.Endpoint{
	Name: "anthropic", Path: MessagesPath, List: "messages", Limits: []string{"max_tokens"},
	Read: readMessage, ReadStream: readMessageStream, Closes: closesMessage, Traffic: traffic, ResultFields: resultFields, Retell: retell,
	Codec: codec{}, Extras: extras, Unsign: reasoning.Unsign, Mend: reasoning.Mend,
}

var tokenCount = &wire.Endpoint{Name: "count_tokens", Path: MessagesPath + "/count_tokens", Use: wire.Manage, List: "messages", Read: readTokenCount}

func send(call wire.Outgoing) (*http.Request, error) {
	// Its clients leave the version out of the base URL, and people often put it in.
	if !strings.HasSuffix(call.Base.Path, "/v1") {
		call.Base.Path += "/v1"
	}
	r, err := call.Post()
	if err == nil {
		r.Header.Set(versionHeader, cmp.Or(call.Header.Get(versionHeader), ownVersion))
	}
	return r, err
}

// authorize sends a token as its SDKs do. Gateways that issue one often take nothing else.
func authorize(r *http.Request, key wire.Credential) error {
	switch {
	case key.Value == "":
	case strings.HasSuffix(key.Variable, "AUTH_TOKEN"):
		r.Header.Set("Authorization", "Bearer "+key.Value)
	default:
		r.Header.Set("X-Api-Key", key.Value)
	}
	return nil
}

func writeError(failure wire.Error) []byte {
	kind := "invalid_request_error"
	if failure.Status >= http.StatusInternalServerError {
		kind = "api_error"
	}
	return wire.JSON(wire.Object{"type": "error", "error": wire.Object{"type": cmp.Or(failure.Type, kind), "code": failure.Code, "message": failure.Message}})
}
