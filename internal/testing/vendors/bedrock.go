package vendors

import (
	"encoding/json"
	"net/http"
	"regexp"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws/protocol/eventstream"
	"github.com/tidwall/gjson"
)

// bedrock is Converse, serving a Claude.
var bedrock = api{readBedrock, answerBedrock, rejectBedrock}

var (
	bedrockPath = regexp.MustCompile(`^/model/(.+)/(converse|converse-stream)$`)
	bedrockID   = regexp.MustCompile(`^[a-zA-Z0-9_.:-]{1,64}$`)
)

func rejectBedrock(w http.ResponseWriter, complaint string) {
	w.Header().Set("X-Amzn-Errortype", "ValidationException")
	writeJSON(w, http.StatusBadRequest, object{"message": "The model returned the following errors: " + complaint})
}

func readBedrock(x *exchange, r *http.Request, body gjson.Result) {
	match := bedrockPath.FindStringSubmatch(r.URL.Path)
	x.Model = match[1]
	x.Streamed = match[2] != "converse"
	x.require(r.Header.Get("Authorization") == "Bearer "+Key, "no key")
	x.fields(body, "messages", "system inferenceConfig toolConfig outputConfig additionalModelRequestFields")
	x.fieldsIfGiven(body.Get("inferenceConfig"), "", "maxTokens stopSequences temperature topP")
	x.require(body.Get("inferenceConfig.temperature").Num <= 1, "temperature must be less than or equal to 1")
	x.fieldsIfGiven(body.Get("toolConfig"), "tools", "toolChoice")
	x.fieldsIfGiven(body.Get("toolConfig.toolChoice"), "", "auto any tool")
	for _, block := range body.Get("system").Array() {
		x.System += bedrockText(x, block)
	}
	for _, spec := range body.Get("toolConfig.tools.#.toolSpec").Array() {
		x.fields(spec, "name inputSchema", "description strict")
		x.require(spec.Get("inputSchema.json.type").Str == "object", "inputSchema.json.type must be one of the following: object")
		x.require(spec.Get("description").Raw != `""`, "description must have length greater than or equal to 1")
		x.tools = append(x.tools, spec.Get("name").Str)
	}
	for i, message := range body.Get("messages").Array() {
		x.fields(message, "role content", "")
		role := message.Get("role").Str
		x.require(role == [...]string{user, assistant}[i%2], "A conversation must start with a user message, and alternate between user and assistant roles.")
		x.require(message.Get("content.0").Exists(), "The content field in the Message object at messages.%d is empty.", i)
		for _, block := range message.Get("content").Array() {
			readBedrockBlock(x, role, block)
		}
	}
	const defaultLimit = 4096
	limit := body.Get("inferenceConfig.maxTokens").Int()
	if limit == 0 {
		limit = defaultLimit
	}
	x.requireBound(body.Get("additionalModelRequestFields.thinking"), limit)
}

func readBedrockBlock(x *exchange, role string, block gjson.Result) {
	t := x.speaking(role)
	x.require(len(block.Map()) == 1, "a ContentBlock must set exactly one key: %.80s", block.Raw)
	switch use, answered := block.Get("toolUse"), block.Get("toolResult"); {
	case block.Get("reasoningContent").Exists():
		reasoning := block.Get("reasoningContent.reasoningText")
		x.fields(reasoning, "text signature", "")
		x.require(t.text == "" && t.calls == nil && reasoning.Get("text").Str == thought, "`thinking` blocks cannot be modified")
		t.signature = reasoning.Get("signature").Str
	case use.Exists():
		x.fields(use, "toolUseId name input", "type")
		x.require(x.tools != nil, "The toolConfig field must be defined when using toolUse and toolResult content blocks.")
		x.require(bedrockID.MatchString(use.Get("toolUseId").Str), "toolUseId must satisfy the pattern %s", bedrockID)
		x.require(use.Get("input").IsObject(), "toolUse.input: provide a json object")
		t.calls = append(t.calls, call{use.Get("toolUseId").Str, use.Get("name").Str, compact(use.Get("input"))})
	case answered.Exists():
		x.fields(answered, "toolUseId content", "status")
		text := ""
		for _, part := range answered.Get("content").Array() {
			text += bedrockText(x, part)
		}
		x.addResult(answered.Get("toolUseId").Str, text)
	default:
		t.text += bedrockText(x, block)
	}
}

func bedrockText(x *exchange, block gjson.Result) string {
	if image := block.Get("image"); image.Exists() {
		x.fields(image, "format source", "")
		x.fields(image.Get("source"), "", "bytes s3Location")
		return ""
	}
	x.fields(block, "text", "")
	x.require(strings.TrimSpace(block.Get("text").Str) != "", "The text field in the ContentBlock object is blank.")
	return block.Get("text").Str
}

func answerBedrock(x *exchange, w http.ResponseWriter, reply turn) {
	metadata := object{
		"usage":   object{"inputTokens": inputTokens, "outputTokens": outputTokens, "totalTokens": inputTokens + outputTokens},
		"metrics": object{"latencyMs": 1},
	}
	stop := object{"stopReason": reply.reason("tool_use", "end_turn")}
	if x.Streamed {
		w.Header().Set("Content-Type", "application/vnd.amazon.eventstream")
		streamBedrockContent(w, reply)
		writeFrame(w, "messageStop", stop)
		writeFrame(w, "metadata", metadata)
		return
	}
	content := []object{{"reasoningContent": object{"reasoningText": object{"text": thought, "signature": reply.signature}}}, {"text": reply.text}}
	for _, c := range reply.calls {
		content = append(content, object{"toolUse": object{"toolUseId": "tooluse_" + c.id, "name": c.name, "input": json.RawMessage(c.arguments)}})
	}
	body := with(metadata, stop)
	body["output"] = object{"message": object{"role": assistant, "content": content}}
	writeJSON(w, http.StatusOK, body)
}

func streamBedrockContent(w http.ResponseWriter, reply turn) {
	index := 0
	add := func(delta object) {
		writeFrame(w, "contentBlockDelta", object{"contentBlockIndex": index, "delta": delta})
	}
	end := func() {
		writeFrame(w, "contentBlockStop", object{"contentBlockIndex": index})
		index++
	}
	writeFrame(w, "messageStart", object{"role": assistant})
	add(object{"reasoningContent": object{"text": thought}})
	add(object{"reasoningContent": object{"signature": reply.signature}})
	end()
	for _, piece := range pieces(reply.text) {
		add(object{"text": piece})
	}
	end()
	for _, c := range reply.calls {
		start := object{"toolUse": object{"toolUseId": "tooluse_" + c.id, "name": c.name}}
		writeFrame(w, "contentBlockStart", object{"contentBlockIndex": index, "start": start})
		for _, piece := range pieces(c.arguments) {
			add(object{"toolUse": object{"input": piece}})
		}
		end()
	}
}

func writeFrame(w http.ResponseWriter, name string, payload object) {
	frame := eventstream.Message{Payload: []byte(encode(payload))}
	frame.Headers.Set(":event-type", eventstream.StringValue(name))
	frame.Headers.Set(":content-type", eventstream.StringValue("application/json"))
	frame.Headers.Set(":message-type", eventstream.StringValue("event"))
	// It fails only if the client has gone.
	_ = eventstream.NewEncoder().Encode(w, frame)
}
