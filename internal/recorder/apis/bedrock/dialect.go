// Package bedrock is Amazon Bedrock's Converse API.
package bedrock

import (
	"bytes"
	"cmp"
	"net/http"
	"strings"

	"github.com/aws/smithy-go/encoding/httpbinding"
	"github.com/tidwall/gjson"

	"github.com/forklab/forklab/internal/recorder/wire"
)

const (
	modelPath    = "/model/{model}"
	conversePath = modelPath + "/converse"
	streamPath   = modelPath + "/converse-stream"
)

// Dialect describes the API.
var Dialect = &wire.Dialect{
	Name:        "bedrock",
	BaseURL:     "https://" + anyRegion,
	Endpoints:   []*wire.Endpoint{converse, tokenCount},
	Keys:        []string{tokenVariable},
	KeyOptional: true,
	// The second is LiteLLM's. AWS_ENDPOINT_URL would bring every other service of AWS here too.
	Addresses: []wire.Address{
		{Variable: addressVariable, Suffix: wire.KeyMark},
		{Variable: "AWS_BEDROCK_RUNTIME_ENDPOINT", Suffix: wire.KeyMark},
		{Variable: "ANTHROPIC_BEDROCK_BASE_URL", Suffix: wire.KeyMark},
	},
	WithheldInUse: credentialVariables,
	Settings:      settings,
	Accept:        accept,
	Send:          send,
	Authorize:     authorize,
	WriteError:    writeError,
	ErrorHeader:   errorHeader,
}

var converse = &wire.Endpoint{
	Name: "bedrock", Path: conversePath, Matches: func(path string) bool { return path == streamPath },
	List: "messages", Limits: []string{"inferenceConfig.maxTokens", "additionalModelRequestFields.max_tokens"},
	Read: readReply, ReadStream: readStream, Closes: closesStream, Framing: frames,
	Traffic: traffic, ResultFields: resultFields, Retell: retell, Codec: codec{}, Extras: extras, Unsign: reasoning.Unsign, Mend: reasoning.Mend,
}

var tokenCount = &wire.Endpoint{
	Name: "count_tokens", Path: modelPath + "/count-tokens", Use: wire.Manage, List: "input.converse.messages", Read: readTokenCount,
}

func accept(r *http.Request) (wire.Route, bool) {
	if r.URL.Path == credentialsPath {
		return wire.Route{Answer: []byte(worthlessCredentials)}, true
	}
	if strings.HasPrefix(r.URL.Path, mantlePath+"/") {
		return wire.Route{Refusal: "the OpenAI and Anthropic clients for Bedrock are not recorded; use the plain ones, which reach a Bedrock model too"}, true
	}
	// The operation is the last segment, since an ARN has slashes of its own.
	rest, ok := strings.CutPrefix(r.URL.Path, "/model/")
	cut := strings.LastIndexByte(rest, '/')
	if !ok || cut <= 0 || r.Method != http.MethodPost {
		return wire.Route{}, false
	}
	if strings.HasPrefix(rest[cut:], "/invoke") {
		return wire.Route{Refusal: "Bedrock's InvokeModel is not recorded; call converse or converse_stream, " +
			"or use the Anthropic client in place of AnthropicBedrock, which reaches a Bedrock model too"}, true
	}
	return wire.Route{Path: modelPath + rest[cut:], Model: rest[:cut]}, true
}

func send(call wire.Outgoing) (*http.Request, error) {
	base := call.Base.String()
	if call.Base.Host == anyRegion {
		var err error
		base, err = usualAddress(call.Model)
		if err != nil {
			return nil, err
		}
	}
	base, query, _ := strings.Cut(base, "?")
	path := strings.Replace(call.Path, "{model}", httpbinding.EscapePath(call.Model, true), 1)
	body := []byte(wire.With(gjson.ParseBytes(call.Body), "model", ""))
	return http.NewRequest(http.MethodPost, strings.TrimSuffix(base+path+"?"+query, "?"), bytes.NewReader(body))
}

var exceptions = map[int]string{
	http.StatusUnauthorized:       "AccessDeniedException",
	http.StatusForbidden:          "AccessDeniedException",
	http.StatusNotFound:           "ResourceNotFoundException",
	http.StatusRequestTimeout:     "ModelTimeoutException",
	http.StatusTooManyRequests:    "ThrottlingException",
	http.StatusServiceUnavailable: "ServiceUnavailableException",
}

func exceptionFor(status int) string {
	if status >= http.StatusInternalServerError {
		return cmp.Or(exceptions[status], "InternalServerException")
	}
	return cmp.Or(exceptions[status], "ValidationException")
}

// writeError has no `code`, which the SDKs would take for the exception's name.
func writeError(failure wire.Error) []byte {
	return wire.JSON(wire.Object{"__type": cmp.Or(failure.Type, exceptionFor(failure.Status)), "message": failure.Message})
}

// errorHeader names the exception, which Bedrock's own bodies do not.
func errorHeader(status int, body []byte) http.Header {
	return http.Header{"X-Amzn-Errortype": {cmp.Or(gjson.GetBytes(body, "__type").Str, exceptionFor(status))}}
}
