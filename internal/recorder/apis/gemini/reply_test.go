package gemini

import (
	"errors"
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/forklab/forklab/internal/recorder/wire"
)

func chunk(parts, reason string) string {
	return fmt.Sprintf(`{"candidates":[{"content":{"role":"model","parts":[%s]},"finishReason":%s}]}`, parts, strings.Replace(`"`+reason+`"`, `""`, "null", 1))
}

func events(chunks ...string) string {
	return "data: " + strings.Join(chunks, "\r\n\r\ndata: ") + "\r\n\r\n"
}

func TestOutcomes(t *testing.T) {
	const hi, invalid = `{"text":"hi"}`, `{"error":{"code":400,"message":"no","status":"INVALID_ARGUMENT"}}`
	const blocked = `{"promptFeedback":{"blockReason":"OTHER"},"usageMetadata":{"promptTokenCount":3}}`
	bareError := string(must(framing.Decode([]byte("{\n  \"error\": {\n    \"code\": 429\n  }\n}\n"))))
	for body, wanted := range map[string]string{
		chunk(hi, "STOP"): wire.OK,
		chunk(`{"text":"hm","thought":true}`, "STOP"):  wire.Empty,
		chunk(`{"functionCall":{"name":"f"}}`, "STOP"): wire.ToolOnly,
		chunk("", "MAX_TOKENS"):                        wire.Truncated,
		chunk(hi, "RECITATION"):                        wire.Refused,
		chunk("", "MALFORMED_FUNCTION_CALL"):           wire.UnknownFinish,
		chunk(hi, "NEW"):                               wire.UnknownFinish,
		blocked:                                        wire.Refused,
		events(blocked):                                wire.Refused,
		chunk("", "MISSING_THOUGHT_SIGNATURE"):         "error 400",
		chunk(hi, ""):                                  "error 0",
		`{"usageMetadata":{"promptTokenCount":3}}`:     "error 0",
		events(chunk(hi, "")):                          "cut",
		"[" + chunk(hi, "") + "]":                      "cut",
		"[]":                                           "cut",
		events(`{"candidates":[{"finishReason":"STOP"},{"index":1}]}`): "cut",
		"[" + invalid + "]":                       "error 400",
		"[" + chunk(hi, "") + "," + invalid + "]": "error 0",
		events(chunk(hi, ""), invalid):            "error 0",
		events(chunk(hi, "")) + bareError:         "error 429",
	} {
		reply, err := generate.Answer(http.StatusOK, []byte(body), nil)
		got := reply.Outcome
		if reported, ok := errors.AsType[*wire.Error](err); ok {
			got = fmt.Sprint("error ", reported.Status)
		} else if errors.Is(err, wire.ErrCut) {
			got = "cut"
		}
		want(t, body, got, wanted)
	}
}

func TestUsage(t *testing.T) {
	for usage, wanted := range map[string]string{
		`"cachedContentTokenCount":4,"toolUsePromptTokenCount":5,"candidatesTokenCount":2,"thoughtsTokenCount":3,"totalTokenCount":20`: "11 4 0 5",
		`"candidatesTokenCount":2,"thoughtsTokenCount":3`:                      "10 0 0 5",
		`"candidatesTokenCount":2,"totalTokenCount":19`:                        "10 0 0 9",
		`"candidatesTokenCount":5,"thoughtsTokenCount":3,"totalTokenCount":15`: "10 0 0 5",
	} {
		body := events(chunk("", "STOP"), `{"usageMetadata":{"promptTokenCount":10,`+usage+`}}`)
		want(t, usage, billed(must(generate.Answer(http.StatusOK, []byte(body), nil)).Usage), wanted)
	}
	want(t, "without usage", must(generate.Answer(http.StatusOK, []byte(chunk("", "STOP")), nil)).Usage, wire.Usage{})
}

func TestAKeyOrAPlaceIsNotTheRequestsFault(t *testing.T) {
	for _, message := range []string{"API key not valid. Please pass a valid API key.", "API key expired. Please renew the API key.", "User location is not supported for the API use."} {
		failure := wire.ReadError(http.StatusBadRequest, writeError(wire.Error{Status: http.StatusBadRequest, Message: message}))
		want(t, message, failure.BlamesAccount(), true)
	}
}

func TestAFolderIsGatheredFromChunks(t *testing.T) {
	first, second := chunk(`{"text":"see /tm"}`, ""), chunk(`{"text":"p/x now"}`, "STOP")
	for _, body := range []string{events(first, second), "[" + first + ",\r\n" + second + "]"} {
		gathered := wire.Gather([]byte(body), "/tmp/x")
		want(t, "whole", strings.Contains(string(gathered), `"see /tmp/x"`), true)
		want(t, "text", must(generate.Answer(http.StatusOK, gathered, nil)).Text, "see /tmp/x now")
	}
}

func TestAResponseReadsAsItsReply(t *testing.T) {
	reply := wire.Reply{
		Text: "a\n<b>", ToolCalls: []wire.ToolCall{{ID: "1", Name: "f", Arguments: `{"x":1}`}, {ID: "2", Name: "g", Arguments: "{}"}},
		Finish: wire.OutOfTokens, Usage: wire.Usage{Input: new(int64(3)), CacheRead: new(int64(2)), Output: new(int64(5))},
	}
	for start, prompt := range map[string]*wire.Prompt{"{": {}, "data: ": {Stream: true}, "[": {InList: true}} {
		response := codec{}.Respond(prompt, "id", "m")
		var body []byte
		if prompt.Stream {
			body = response.Text(reply.Text)
		}
		body = append(body, response.End(reply)...)
		read := must(generate.Answer(http.StatusOK, body, nil))
		want(t, "form", strings.HasPrefix(string(body), start), true)
		want(t, start, fmt.Sprint(read.Text, read.ToolCalls, read.Finish, billed(read.Usage)), fmt.Sprint(reply.Text, reply.ToolCalls, reply.Finish, "3 2 0 5"))
	}
}
