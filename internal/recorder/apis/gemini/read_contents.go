package gemini

import (
	"cmp"
	"fmt"
	"mime"
	"net/url"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/forklab/forklab/internal/recorder/wire"
)

var (
	partFields = wire.Fields{
		Read:    "text thought thoughtSignature inlineData fileData functionCall functionResponse",
		Refused: "executableCode codeExecutionResult toolCall toolResponse audioTranscription",
	}
	// onlyGoogleReads matches the hosts of uploaded files and of videos.
	onlyGoogleReads = regexp.MustCompile(`(^|\.)(generativelanguage\.googleapis\.com|youtube\.com|youtu\.be)$`)
)

// history reads a conversation, in which calls and their results need have no ids.
type history struct {
	prompt *wire.Prompt
	calls  int
	// open are the calls of the model's latest turn that have no result yet.
	open []wire.ToolCall
}

func readContents(p *wire.Prompt, request gjson.Result) error {
	h := &history{prompt: p}
	instruction := request.Get("systemInstruction")
	system, err := h.readParts(instruction.Get("parts"))
	if err != nil {
		return err
	}
	p.Add(wire.System, append(system, wire.Part{Text: instruction.Str})...)
	for _, content := range request.Get("contents").Array() {
		role := wire.User
		if named := strings.ToLower(content.Get("role").Str); named == modelRole || named == wire.Assistant {
			role = wire.Assistant
		}
		if role == wire.Assistant && !h.modelSpokeLast() {
			h.open = nil
		}
		parts, err := h.readParts(content.Get("parts"))
		if err != nil {
			return err
		}
		h.add(role, parts)
	}
	return p.RefusePrefill()
}

func (h *history) modelSpokeLast() bool {
	turns := h.prompt.Turns
	return len(turns) > 0 && turns[len(turns)-1].Role == wire.Assistant
}

// add makes one turn, and one text, of a streamed reply that a client has kept chunk by chunk.
func (h *history) add(role string, parts []wire.Part) {
	if role == wire.User {
		h.prompt.Add(role, parts...)
		return
	}
	if !h.modelSpokeLast() {
		h.prompt.Add(role)
	}
	turn := &h.prompt.Turns[len(h.prompt.Turns)-1]
	for _, part := range parts {
		if last := len(turn.Parts) - 1; last >= 0 && part.IsText() && turn.Parts[last].IsText() {
			turn.Parts[last].Text += part.Text
		} else {
			turn.Parts = append(turn.Parts, part)
		}
	}
}

func (h *history) readParts(list gjson.Result) (parts []wire.Part, err error) {
	for _, given := range list.Array() {
		given = camel(given)
		if err := h.prompt.Account(given, partFields); err != nil {
			return nil, err
		}
		var part wire.Part
		switch {
		case given.Get("functionCall").IsObject():
			part.Call = h.readCall(given.Get("functionCall"))
		case given.Get("functionResponse").IsObject():
			part.Result, err = h.readResult(camel(given.Get("functionResponse")))
		case given.Get("thought").Bool():
			continue
		case given.Get("inlineData").IsObject():
			part.Image, err = readInline(camel(given.Get("inlineData")))
		case given.Get("fileData").IsObject():
			part.Image, err = readFile(camel(given.Get("fileData")))
		case given.Get("text").Str != "":
			part.Text = given.Get("text").Str
		default:
			continue
		}
		if err != nil {
			return nil, err
		}
		parts = append(parts, part)
	}
	return parts, nil
}

func (h *history) readCall(given gjson.Result) *wire.ToolCall {
	call := readCall(given)
	h.calls++
	call.ID = cmp.Or(call.ID, fmt.Sprintf("call_unnamed_%d", h.calls))
	h.open = append(h.open, call)
	return &call
}

// readResult answers the call with its id, or else the first open one of its name.
func (h *history) readResult(given gjson.Result) (*wire.ToolResult, error) {
	id, name := given.Get("id").Str, given.Get("name").Str
	i := slices.IndexFunc(h.open, func(call wire.ToolCall) bool { return call.ID == id })
	if i < 0 {
		i = slices.IndexFunc(h.open, func(call wire.ToolCall) bool { return call.Name == name })
	}
	if i < 0 {
		return nil, wire.Refuse("a `functionResponse` of %.40q that follows no call of it", name)
	}
	result := &wire.ToolResult{ID: h.open[i].ID}
	h.open = slices.Delete(h.open, i, i+1)

	// The response must be an object, so clients wrap a plain value in one.
	value := given.Get("response")
	if fields := value.Map(); len(fields) == 1 {
		for _, wrapper := range [...]string{"output", "result", "error"} {
			if fields[wrapper].Type != gjson.Null {
				value = fields[wrapper]
				result.Failed = wrapper == "error"
			}
		}
	}
	text := value.Str
	if value.Type != gjson.String {
		text = compact(value)
	}
	if text != "" {
		result.Parts = []wire.Part{{Text: text}}
	}
	media, err := h.readParts(given.Get("parts"))
	result.Parts = append(result.Parts, media...)
	return result, cmp.Or(err, h.prompt.Account(given, wire.Fields{Read: "id name response parts", Refused: "willContinue"}))
}

func readInline(blob gjson.Result) (*wire.Image, error) {
	mediaType := blob.Get("mimeType").Str
	if !strings.HasPrefix(mediaType, "image/") {
		return nil, wire.Refuse("`inlineData` of the type %.40q", mediaType)
	}
	return &wire.Image{MediaType: mediaType, Data: standardBase64(blob.Get("data").Str)}, nil
}

func readFile(file gjson.Result) (*wire.Image, error) {
	address := file.Get("fileUri").Str
	parsed, err := url.Parse(address)
	if err != nil || !strings.HasPrefix(parsed.Scheme, "http") || onlyGoogleReads.MatchString(parsed.Hostname()) {
		return nil, wire.Refuse("`fileData` that Google stores")
	}
	if mediaType := cmp.Or(file.Get("mimeType").Str, typeAt(address)); mediaType != "" && !strings.HasPrefix(mediaType, "image/") {
		return nil, wire.Refuse("`fileData` of the type %.40q", mediaType)
	}
	return &wire.Image{URL: address}, nil
}

// typeAt is empty where an address does not tell.
func typeAt(address string) string {
	address, _, _ = strings.Cut(address, "?")
	return mime.TypeByExtension(path.Ext(address))
}
