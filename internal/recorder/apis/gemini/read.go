package gemini

import (
	"cmp"
	"encoding/json"
	"slices"
	"strconv"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/forklab/forklab/internal/recorder/wire"
)

type codec struct{}

var (
	requestFields = wire.Fields{Read: "model contents systemInstruction tools toolConfig generationConfig", Refused: "cachedContent continuationToken"}
	configFields  = wire.Fields{
		Read: "maxOutputTokens stopSequences temperature topP topK seed presencePenalty frequencyPenalty candidateCount " +
			"responseModalities responseMimeType responseSchema responseJsonSchema",
		Refused: "responseLogprobs logprobs speechConfig imageConfig responseFormat continuationToken",
	}
	declarationFields = wire.Fields{Read: "name description parameters parametersJsonSchema"}
)

func (codec) ReadPrompt(path string, request gjson.Result) (*wire.Prompt, error) {
	request = camel(request)
	config := camel(request.Get("generationConfig"))
	p := &wire.Prompt{
		MaxTokens:        config.Get("maxOutputTokens").Int(),
		Stop:             wire.Strings(config.Get("stopSequences")),
		Temperature:      wire.Raw(config.Get("temperature")),
		TopP:             wire.Raw(config.Get("topP")),
		TopK:             whole(config.Get("topK")),
		Seed:             whole(config.Get("seed")),
		PresencePenalty:  wire.Raw(config.Get("presencePenalty")),
		FrequencyPenalty: wire.Raw(config.Get("frequencyPenalty")),
		Stream:           strings.HasSuffix(path, eventsQuery),
		InList:           strings.HasSuffix(path, listMethod),
	}
	if config.Get("candidateCount").Int() > 1 {
		return nil, wire.Refuse("`candidateCount` above 1")
	}
	isOther := func(modality string) bool { return !strings.EqualFold(modality, "text") }
	if slices.ContainsFunc(wire.Strings(config.Get("responseModalities")), isOther) {
		return nil, wire.Refuse("`responseModalities` other than text")
	}
	return p, cmp.Or(
		p.Account(request, requestFields),
		p.Account(config, configFields),
		readContents(p, request),
		readTools(p, request.Get("tools")),
		readToolConfig(p, camel(request.Get("toolConfig"))),
		readFormat(p, config),
	)
}

// whole writes as an integer what the Python SDK sends as 40.0.
func whole(number gjson.Result) json.RawMessage {
	if number.Type == gjson.Null {
		return nil
	}
	return strconv.AppendInt(nil, number.Int(), 10)
}

func readTools(p *wire.Prompt, tools gjson.Result) error {
	for _, tool := range tools.Array() {
		tool = camel(tool)
		// A hosted tool is switched on by an empty object.
		for _, kind := range tool.Get("@keys").Array() {
			if kind.Str != "functionDeclarations" && tool.Get(gjson.Escape(kind.Str)).Type != gjson.Null {
				return wire.Refuse("the hosted tool %.40q", kind.Str)
			}
		}
		for _, declared := range tool.Get("functionDeclarations").Array() {
			declared = camel(declared)
			if err := p.Account(declared, declarationFields); err != nil {
				return err
			}
			p.Tools = append(p.Tools, wire.Tool{
				Name: declared.Get("name").Str, Description: declared.Get("description").Str,
				Schema: eitherSchema(declared.Get("parametersJsonSchema"), declared.Get("parameters")),
			})
		}
	}
	return nil
}

func readToolConfig(p *wire.Prompt, config gjson.Result) error {
	calling := camel(config.Get("functionCallingConfig"))
	allowed := wire.Strings(calling.Get("allowedFunctionNames"))
	switch mode := strings.ToUpper(calling.Get("mode").String()); mode {
	case "", "AUTO", "MODE_UNSPECIFIED":
	case "VALIDATED":
		p.Drop("the mode VALIDATED")
	case "NONE":
		p.Choice = wire.ChooseNone
	case "ANY":
		p.Choice = wire.ChooseAny
	default:
		return wire.Refuse("a `functionCallingConfig` with the mode %.40q", mode)
	}
	switch {
	case len(allowed) == 1 && p.Choice == wire.ChooseAny:
		p.Chosen = allowed[0]
	case len(allowed) > 0:
		p.Tools = slices.DeleteFunc(p.Tools, func(tool wire.Tool) bool { return !slices.Contains(allowed, tool.Name) })
	}
	return cmp.Or(p.Account(config, wire.Fields{Read: "functionCallingConfig"}), p.Account(calling, wire.Fields{Read: "mode allowedFunctionNames"}))
}

func readFormat(p *wire.Prompt, config gjson.Result) error {
	schema := eitherSchema(config.Get("responseJsonSchema"), config.Get("responseSchema"))
	switch mediaType := config.Get("responseMimeType").Str; {
	case mediaType != "" && mediaType != "text/plain" && mediaType != jsonType:
		return wire.Refuse("the `responseMimeType` %.40q", mediaType)
	case mediaType == jsonType || schema != nil:
		p.Format = &wire.Format{Schema: schema}
	}
	return nil
}

func (codec) TextOf(event wire.Event) (text string) {
	for _, part := range event.Get("candidates.0.content.parts").Array() {
		if event.Get("candidates.0.index").Int() == 0 {
			text += spoken(part)
		}
	}
	return text
}
