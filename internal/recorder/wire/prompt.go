package wire

import (
	"encoding/json"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/forklab/forklab/internal/base/canon"
)

// The speakers of a turn. The results of tools are in a User's.
const (
	System    = "system"
	User      = "user"
	Assistant = "assistant"
)

// A Prompt is a request in no API. Built-in minds write one, and translation goes through one.
type Prompt struct {
	System string
	Turns  []Turn
	Tools  []Tool
	// Choice is empty, ChooseNone or ChooseAny. With ChooseAny, Chosen may name the tool.
	Choice, Chosen string
	// OneCallATurn forbids parallel tool calls.
	OneCallATurn bool
	// Format is nil for free text.
	Format *Format

	// MaxTokens is zero for no limit.
	MaxTokens int64
	Stop      []string
	// The sampling settings are JSON numbers, and nil where they were not given.
	Temperature, TopP, TopK, Seed, PresencePenalty, FrequencyPenalty json.RawMessage
	// Effort is how hard to reason, in OpenAI's words.
	Effort string

	Stream bool
	// InList says that the client wants a whole response as the one member of a JSON array.
	InList bool
	// StreamUsage says that the client wants usage in a stream that would have none.
	StreamUsage bool
	// ToVendor says that it goes to the API's own maker, and not to a compatible server.
	ToVendor bool
	// Dropped names the hints that reading or writing it has left out.
	Dropped []string
}

// What a Prompt may demand of its tools, where the model is not free to choose.
const (
	ChooseNone = "none"
	ChooseAny  = "any"
)

// A Turn is one message.
type Turn struct {
	Role  string
	Parts []Part
	// Signed, if set, is the turn as Reply.Signed gave it, and is written in place of the Parts.
	Signed json.RawMessage
}

// A Part is an image, a call or a result if it has one, and else text.
type Part struct {
	Text   string
	Image  *Image
	Call   *ToolCall
	Result *ToolResult
}

// An Image has a URL, or else a MediaType and Data in base64.
type Image struct{ URL, MediaType, Data string }

// A ToolResult answers the call with its ID, in text and images.
type ToolResult struct {
	ID     string
	Parts  []Part
	Failed bool
}

// A Tool is a function that a model may ask for.
type Tool struct {
	Name, Description string
	// Schema is nil for a tool without arguments.
	Schema json.RawMessage
	Strict bool
	// Namespace and Kind are the caller's own, where Name and Schema make a plain function of another kind of tool.
	Namespace, Kind string
}

// A Format holds a reply to JSON: to a schema, or with none to any object.
type Format struct {
	Name   string
	Schema json.RawMessage
	Strict bool
}

// A Codec carries one endpoint's requests and replies to and from no API.
type Codec interface {
	// ReadPrompt reads a client's request. It leaves reasoning out: the recorder puts a model's own back.
	ReadPrompt(path string, request gjson.Result) (*Prompt, error)
	// WritePrompt returns a request without its `model`, and the path for it.
	WritePrompt(p *Prompt) (path string, request []byte, err error)
	// TextOf returns what an event adds to the text of a reply.
	TextOf(event Event) string
	// Respond starts the response to a client's prompt, under an id and a model's name.
	Respond(p *Prompt, id, model string) Response
}

// A Response writes one reply for a client. Every call in the Reply has an id.
type Response interface {
	// Text returns the events that add to a stream's text, and any that must come before them.
	Text(added string) []byte
	// End returns the rest of a stream, all of whose text has been added, or the whole body if there is no stream.
	End(r Reply) []byte
}

// Untranslatable is the error for something that changes a request's meaning, and that the other API lacks.
type Untranslatable struct {
	What string
	// Rejection, if set, is the body of an error on which the API's SDKs ask again in a way that can be carried.
	Rejection []byte
}

func (u *Untranslatable) Error() string { return u.What + " cannot be carried" }

// Refuse returns an Untranslatable.
func Refuse(format string, args ...any) error {
	return &Untranslatable{What: fmt.Sprintf(format, args...)}
}

// Drop notes a hint that is left out.
func (p *Prompt) Drop(name string) {
	if !slices.Contains(p.Dropped, name) {
		p.Dropped = append(p.Dropped, name)
	}
}

// DropIf is Drop for a hint that may not have been given.
func (p *Prompt) DropIf(given bool, name string) {
	if given {
		p.Drop(name)
	}
}

// Fields sorts the keys of a request's object. Each is a list with spaces between.
type Fields struct {
	// Read are carried, or change no answer. Refused change its meaning. Any other is dropped.
	Read, Refused string
}

// Account goes through the fields of an object that are set, so that none is lost unnoticed.
func (p *Prompt) Account(object gjson.Result, fields Fields) (err error) {
	lists := func(list, key string) bool { return slices.Contains(strings.Fields(list), key) }
	object.ForEach(func(key, value gjson.Result) bool {
		switch {
		case !IsSet(value), lists(fields.Read, key.Str):
		case lists(fields.Refused, key.Str):
			err = Refuse("`%s`", key.Str)
		default:
			p.Drop(fmt.Sprintf("%.40s", key.Str))
		}
		return err == nil
	})
	return err
}

// IsSet is false for a value that says nothing: null, false, or an empty text, list or object.
func IsSet(value gjson.Result) bool {
	if value.Type == gjson.JSON {
		return strings.TrimSpace(value.Raw[1:len(value.Raw)-1]) != ""
	}
	return value.Type == gjson.True || value.Type == gjson.Number || value.Str != ""
}

// Add appends a turn. A system message before any other joins the system prompt,
// and results join those before them, since some APIs want all in one turn.
func (p *Prompt) Add(role string, parts ...Part) {
	last := len(p.Turns) - 1
	switch {
	case role == System && last < 0 && p.System == "":
		p.System = TextOf(parts)
	case role == System && last < 0:
		p.System += "\n\n" + TextOf(parts)
	case last >= 0 && onlyResults(parts) && onlyResults(p.Turns[last].Parts):
		p.Turns[last].Parts = append(p.Turns[last].Parts, parts...)
	default:
		p.Turns = append(p.Turns, Turn{Role: role, Parts: parts})
	}
}

// TextBytes is the size of the system prompt and the turns' own texts.
func (p *Prompt) TextBytes() int {
	size := len(p.System)
	for _, turn := range p.Turns {
		for _, part := range turn.Parts {
			size += len(part.Text)
		}
	}
	return size
}

func onlyResults(parts []Part) bool {
	return len(parts) > 0 && !slices.ContainsFunc(parts, func(part Part) bool { return part.Result == nil })
}

// Calls lists the turn's tool calls.
func (t Turn) Calls() (calls []ToolCall) {
	for _, part := range t.Parts {
		if part.Call != nil {
			calls = append(calls, *part.Call)
		}
	}
	return calls
}

var portableID = regexp.MustCompile(`^[A-Za-z0-9_-]{1,40}$`)

// MakeIDsPortable replaces the ids of calls that some API would refuse. Those in a signed turn are the model's own.
func (p *Prompt) MakeIDsPortable() {
	renamed := map[string]string{}
	p.Turns = slices.Clone(p.Turns)
	for i, turn := range p.Turns {
		parts := slices.Clone(turn.Parts)
		for j, part := range parts {
			switch {
			case part.Call != nil && turn.Signed == nil && !portableID.MatchString(part.Call.ID):
				renamed[part.Call.ID] = "call_" + canon.Digest(part.Call.ID)
				parts[j].Call = &ToolCall{renamed[part.Call.ID], part.Call.Name, part.Call.Arguments}
			case part.Result != nil && renamed[part.Result.ID] != "":
				parts[j].Result = &ToolResult{renamed[part.Result.ID], part.Result.Parts, part.Result.Failed}
			}
		}
		p.Turns[i].Parts = parts
	}
}

// IsText reports whether the part is text.
func (part Part) IsText() bool { return part.Image == nil && part.Call == nil && part.Result == nil }

// TextOf joins the parts that are text, a line each.
func TextOf(parts []Part) string {
	var texts []string
	for _, part := range parts {
		if part.Text != "" {
			texts = append(texts, part.Text)
		}
	}
	return strings.Join(texts, "\n")
}

// ImageAt reads an image's address, which may be a data URL.
func ImageAt(url string) *Image {
	if rest, isData := strings.CutPrefix(url, "data:"); isData {
		if mediaType, data, ok := strings.Cut(rest, ";base64,"); ok {
			return &Image{MediaType: mediaType, Data: data}
		}
	}
	return &Image{URL: url}
}

// Address is the image's URL, or its data as one.
func (i *Image) Address() string {
	if i.URL != "" {
		return i.URL
	}
	return "data:" + i.MediaType + ";base64," + i.Data
}

// Input is a call's arguments for an API that wants an object. Any others, such as those cut off, give an empty one.
func (c ToolCall) Input() json.RawMessage {
	if !IsObject([]byte(c.Arguments)) {
		return json.RawMessage("{}")
	}
	return json.RawMessage(c.Arguments)
}

// AddMessages reads the `system` and `messages` of an API that has its content in blocks.
func (p *Prompt) AddMessages(request gjson.Result, readContent func(*Prompt, gjson.Result) ([]Part, error)) error {
	system, err := readContent(p, request.Get("system"))
	if err != nil {
		return err
	}
	p.Add(System, system...)
	for _, message := range request.Get("messages").Array() {
		parts, err := readContent(p, message.Get("content"))
		if err != nil {
			return err
		}
		p.Add(message.Get("role").Str, parts...)
	}
	return p.RefusePrefill()
}

// RefusePrefill is for the APIs in which a model continues a last turn that is its own.
func (p *Prompt) RefusePrefill() error {
	if last := len(p.Turns) - 1; last >= 0 && p.Turns[last].Role == Assistant {
		return Refuse("a reply that the request has begun (a prefill)")
	}
	return nil
}
