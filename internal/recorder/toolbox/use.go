package toolbox

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/url"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/forklab/forklab/internal/recorder/wire"
)

// Path stands in the place of an API's in a request to a tool, whose role is then the tool's name.
const Path = "tool"

// The methods of a request that are not HTTP's. Any other with a slash is MCP's too.
const (
	// describe asks an MCP server who it is, in place of whichever handshake its version has.
	describe = "server/describe"
	// ListTools and CallTool are MCP's own.
	ListTools = "tools/list"
	CallTool  = "tools/call"
)

// Asked is a request on its way to a Session.
type Asked struct {
	Body []byte
	// Hash is the recorder's, which leaves out what is masked.
	Hash string
	// Unmatched are headers that an HTTP service gets, and that are neither hashed nor stored.
	Unmatched http.Header
}

// request is a use as it is hashed and stored. It has no id, token or version, which differ between connections.
type request struct {
	Method string          `json:"method"`
	Params json.RawMessage `json:"params,omitempty"`

	Path  string `json:"path,omitempty"`
	Query string `json:"query,omitempty"`
	// Bare says that the path is the tool's address itself, without the slash.
	Bare bool `json:"bare,omitempty"`
	content

	unmatched http.Header
}

// content is the headers and the body of an HTTP message.
type content struct {
	Headers map[string]string `json:"headers,omitempty"`
	// A body is in one of these.
	JSON  json.RawMessage `json:"json,omitempty"`
	Text  string          `json:"text,omitempty"`
	Bytes []byte          `json:"base64,omitempty"`
}

func (c content) body() []byte { return append(append([]byte(c.Text), c.JSON...), c.Bytes...) }

// answer is what a tool returned.
type answer struct {
	// Position counts a fork's uses of a tool that has state, from 1.
	Position int `json:"position,omitempty"`
	// After is a digest of the requests before it, those of a setup included.
	After string `json:"after,omitempty"`

	Result json.RawMessage `json:"result,omitempty"`
	Error  json.RawMessage `json:"error,omitempty"`

	Status int `json:"status,omitempty"`
	content
}

// Ask writes the request for an MCP method.
func Ask(method string, params any) []byte {
	if params == nil {
		return wire.JSON(request{Method: method})
	}
	return wire.JSON(request{Method: method, Params: wire.JSON(params)})
}

// IsListing is true of a request that asks what a server offers. It is no use, and its answer is the same for every fork.
func IsListing(asked []byte) bool {
	method := gjson.GetBytes(asked, "method").Str
	return method == describe || strings.HasSuffix(method, "/list")
}

// Offered names the tools in the answer to ListTools.
func Offered(answered []byte) []string {
	return wire.Strings(gjson.GetBytes(answered, "result.tools.#.name"))
}

// A Use is a request and its answer as people read them.
type Use struct {
	// Name is MCP's for the tool, or else the declared tool's with the method and the path.
	Name string
	// Arguments is a JSON object.
	Arguments string
	Result    string
	Failed    bool
}

// Read describes a use. Its answer is nil if it got none.
func Read(tool string, asked, answered []byte) Use {
	var r request
	var a answer
	_ = json.Unmarshal(asked, &r)
	_ = json.Unmarshal(answered, &a)
	use := Use{Name: tool + " " + r.Method, Arguments: string(r.Params), Failed: answered == nil}
	switch {
	case r.Path != "":
		use.Name += " " + r.Path
		use.Arguments = r.httpArguments()
		use.Result = a.readable()
		use.Failed = use.Failed || a.Status >= http.StatusBadRequest
	case r.Method == CallTool:
		use.Name = gjson.GetBytes(r.Params, "name").Str
		use.Arguments = gjson.GetBytes(r.Params, "arguments").Raw
		use.Result = resultText(gjson.ParseBytes(a.Result))
		use.Failed = use.Failed || gjson.GetBytes(a.Result, "isError").Bool()
	default:
		use.Result = string(a.Result)
	}
	if a.Error != nil {
		use.Result = gjson.GetBytes(a.Error, "message").Str
		use.Failed = true
	}
	return use
}

func (c content) readable() string {
	if c.Bytes != nil {
		return fmt.Sprintf("[%d bytes of %s]", len(c.Bytes), c.Headers["Content-Type"])
	}
	return string(c.body())
}

// httpArguments has the fields of the query and of the body, or the body under that name if it has none.
func (r request) httpArguments() string {
	fields, _ := url.ParseQuery(r.Query)
	arguments := wire.Object{}
	switch body := gjson.ParseBytes(r.JSON); {
	case body.IsObject():
		for name, value := range body.Map() {
			arguments[name] = json.RawMessage(value.Raw)
		}
	case strings.HasPrefix(r.Headers["Content-Type"], "application/x-www-form-urlencoded"):
		fields, _ = url.ParseQuery(r.Query + "&" + r.Text)
	case len(r.body()) > 0:
		arguments["body"] = r.readable()
	}
	for name, values := range fields {
		arguments[name] = values
		if len(values) == 1 {
			arguments[name] = values[0]
		}
	}
	return string(wire.JSON(arguments))
}

func resultText(result gjson.Result) string {
	var texts []string
	for _, block := range result.Get("content").Array() {
		switch kind := block.Get("type").Str; {
		case kind == "text":
			texts = append(texts, block.Get("text").Str)
		case block.Get("resource.text").Exists():
			texts = append(texts, block.Get("resource.text").Str)
		case kind == "resource_link":
			texts = append(texts, block.Get("uri").Str)
		default:
			texts = append(texts, "["+kind+"]")
		}
	}
	if texts == nil {
		return result.Get("structuredContent").Raw
	}
	return strings.Join(texts, "\n")
}

// Answer writes what a tool would have answered to a request, had its result been a text.
func Answer(asked []byte, text string, failed bool) []byte {
	if gjson.GetBytes(asked, "path").Str == "" {
		result := wire.Object{"content": []wire.Object{{"type": "text", "text": text}}, "isError": failed}
		return wire.PlainJSON(answer{Result: wire.PlainJSON(result)})
	}
	a := answer{Status: http.StatusOK, content: content{Headers: map[string]string{"Content-Type": "text/plain; charset=utf-8"}, Text: text}}
	if failed {
		a.Status = http.StatusInternalServerError
	}
	if json.Valid([]byte(text)) {
		a.Headers["Content-Type"] = "application/json"
	}
	return wire.PlainJSON(a)
}
