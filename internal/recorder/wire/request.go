package wire

import (
	"bytes"
	"encoding/json"
	"net/http"
	"slices"
	"strings"
	"unicode/utf8"
)

var (
	// featureHeaders change what a model answers, so they are part of a request.
	featureHeaders = []string{"Anthropic-Beta", "Openai-Beta"}
	// accountHeaders only say who pays. They are neither hashed nor stored.
	accountHeaders = []string{"Openai-Organization", "Openai-Project"}
)

// APIOf names the API that has a path, or is empty for a path that is not recorded.
func APIOf(path string) string {
	switch path {
	case ChatPath, ResponsesPath, EmbeddingsPath:
		return OpenAI
	case MessagesPath:
		return Anthropic
	}
	return ""
}

// IsObject reports whether a body is a JSON object, nested no deeper than is safe to walk.
func IsObject(body []byte) bool {
	return bytes.HasPrefix(bytes.TrimSpace(body), []byte("{")) && utf8.Valid(body) && json.Valid(body)
}

// Forwarded returns the headers of a client that may go upstream.
func Forwarded(header http.Header) (kept http.Header) {
	for name, values := range header {
		if name = http.CanonicalHeaderKey(name); slices.Contains(featureHeaders, name) || slices.Contains(accountHeaders, name) {
			if kept == nil {
				kept = http.Header{}
			}
			kept[name] = values
		}
	}
	return kept
}

// Features spells out, in one order, the forwarded headers that change an answer.
func Features(header http.Header) string {
	var lines []string
	for _, name := range featureHeaders {
		features := strings.FieldsFunc(strings.Join(header[name], ","), func(r rune) bool { return r == ',' || r == ' ' })
		if slices.Sort(features); len(features) > 0 {
			lines = append(lines, strings.ToLower(name)+": "+strings.Join(slices.Compact(features), ","))
		}
	}
	return strings.Join(lines, "; ")
}
