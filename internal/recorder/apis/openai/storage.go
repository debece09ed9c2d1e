package openai

import (
	"cmp"
	"fmt"
	"net/http"
	"net/url"
	"regexp"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/forklab/forklab/internal/recorder/wire"
)

const (
	conversationsPath = "/conversations"
	// idPattern allows for gateways, whose ids hold base64.
	idPattern = `\w[\w=+.:-]*`
)

var (
	responsePath     = regexp.MustCompile(strings.ReplaceAll(`^(?:(?:GET|DELETE) /responses/ID|GET /responses/ID/input_items|/responses/ID/cancel)(?:\?|$)`, "ID", idPattern))
	conversationPath = regexp.MustCompile(strings.ReplaceAll(`^(?:GET |DELETE )?/conversations/ID(?:/items(?:/ID)?)?(?:\?|$)`, "ID", idPattern))
)

var storage = &wire.Storage{Endpoint: "responses", Refer: refer, Keep: keep, Inline: inline, Deleted: deleted}

// The endpoints that serve Responses. Of these only compaction is paid for.
var (
	compaction = &wire.Endpoint{
		Name: "compact", Path: ResponsesPath + "/compact", Use: wire.Manage, List: "input",
		Summarises: true, Read: readCompaction, Storage: storage, Unsign: unsignResponses,
	}
	tokenCount = &wire.Endpoint{
		Name: "input_tokens", Path: ResponsesPath + "/input_tokens", Use: wire.Manage, List: "input",
		Read: readObject, Storage: storage, Stateful: usesConversation, Unsign: unsignResponses,
	}
	storedResponses = &wire.Endpoint{
		Name: "stored_responses", Path: "GET /responses/{id}", Matches: responsePath.MatchString, Use: wire.Manage, Modelless: true,
		Read: readObject, ReadStream: rereadStream, Closes: closesResponse, Storage: storage,
	}
	conversations = &wire.Endpoint{
		Name: "conversations", Path: conversationsPath, Matches: conversationPath.MatchString, Use: wire.Manage, Modelless: true, List: "items",
		Read: readObject, Storage: storage, Stateful: usesConversation,
	}
)

func accept(r *http.Request) (wire.Route, bool) {
	route, ok := wire.AcceptUnderV1(r)
	route.Path = withQuery(route.Path, r.URL.Query())
	return route, ok
}

// withQuery adds to the path of a stored object those parameters which choose what is returned of it.
func withQuery(path string, query url.Values) string {
	for _, name := range []string{"key", "api-version"} {
		query.Del(name)
	}
	if len(query) == 0 || !responsePath.MatchString(path) && !conversationPath.MatchString(path) {
		return path
	}
	return path + "?" + query.Encode()
}

func refer(path string, request []byte) wire.Reference {
	address, query, _ := strings.Cut(path, "?")
	// The method, the collection, the id, and what is asked of it.
	parts := strings.Split(address, "/")
	switch {
	case path == conversationsPath:
		return wire.Reference{Conversation: true}
	case conversationPath.MatchString(path):
		return wire.Reference{ID: parts[2], Conversation: true}
	case responsePath.MatchString(path):
		isGet := parts[0] == "GET " && len(parts) == 3 && (query == "" || query == "stream=false")
		return wire.Reference{ID: parts[2], Polls: isGet || parts[0] == "", Deletes: parts[0] == "DELETE "}
	}
	conversation := gjson.GetBytes(request, "conversation")
	if id := cmp.Or(conversation.Str, conversation.Get("id").Str); id != "" {
		return wire.Reference{ID: id, Conversation: true}
	}
	return wire.Reference{ID: gjson.GetBytes(request, "previous_response_id").Str}
}

func usesConversation(path string, request []byte) bool { return refer(path, request).Conversation }

// wholeResponse finds the response in a body that may be a stream.
func wholeResponse(body []byte) gjson.Result {
	if !wire.IsStream(body) {
		return gjson.ParseBytes(body)
	}
	for raw := range wire.Events(body) {
		if event := wire.ParseEvent(raw); closesResponse(event) {
			return event.Get("response")
		}
	}
	return gjson.Result{}
}

func keep(body []byte) wire.Kept {
	response := wholeResponse(body)
	kept := wire.Kept{Items: map[string]string{}}
	for _, item := range response.Get("output").Array() {
		if itemType(item) == "reasoning" {
			// It is inlined only for another API, which gets none of it.
			kept.Items[item.Get("id").Str] = `{"type":"reasoning"}`
		} else {
			kept.Items[item.Get("id").Str] = item.Raw
		}
	}
	if response.Get("background").Bool() {
		kept.Ended = []byte(response.Raw)
	}
	return kept
}

func inline(request []byte, items map[string]string) []byte {
	root := gjson.ParseBytes(request)
	input := wire.Rewrite(root.Get("input"), func(_ string, item gjson.Result) string {
		if id := item.Get("id").Str; id != "" && itemType(item) == "item_reference" {
			return cmp.Or(items[id], item.Raw)
		}
		return item.Raw
	})
	return []byte(wire.With(root, "input", input))
}

func deleted(id string) []byte {
	return wire.JSON(wire.Object{"id": id, "object": "response", "deleted": true})
}

func pending(response gjson.Result) error {
	path := ResponsesPath + "/" + response.Get("id").Str
	if !responsePath.MatchString("GET " + path) {
		return fmt.Errorf("the response is not finished, and has no id to ask for it by: %.200s", response.Raw)
	}
	return &wire.Pending{Poll: "GET " + path, Cancel: path + "/cancel"}
}

func isUnfinished(response gjson.Result) bool {
	status := response.Get("status").Str
	return status == "queued" || status == "in_progress"
}

// readObject takes no usage from a stored response, which was paid for when it was made.
func readObject(root gjson.Result) (wire.Reply, error) {
	if root.Get("object").Str == "response" && isUnfinished(root) {
		return wire.Reply{}, pending(root)
	}
	return wire.Reply{ID: root.Get("id").Str, Usage: wire.Free()}, nil
}

func rereadStream([]wire.Event) (wire.Reply, error) { return wire.Reply{Usage: wire.Free()}, nil }

func readCompaction(root gjson.Result) (wire.Reply, error) {
	if !root.Get("output").IsArray() {
		return wire.Reply{}, fmt.Errorf("the response has no output list: %.200s", root.Raw)
	}
	return wire.Reply{ID: root.Get("id").Str, Usage: openAIUsage(root.Get("usage"), "input_tokens", "output_tokens")}, nil
}
