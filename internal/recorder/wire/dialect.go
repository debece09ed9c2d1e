// Package wire is what the model APIs have in common: the Dialect that describes
// one, the Prompt and Reply that none of them owns, and streams of events.
// Package apis lists the dialects.
//
// Inside the recorder every request names its model in a `model` field, and every
// stream is server-sent events. A dialect that does otherwise converts at the edges.
package wire

import (
	"bytes"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/tidwall/gjson"
)

// A Dialect is one API: all that the recorder must know to call it, and to pose as it.
type Dialect struct {
	// Name is its value for `api`.
	Name string
	// BaseURL is the vendor's. It may hold ${VARIABLES}.
	BaseURL string
	// Endpoints are what it serves. Built-in minds use the first.
	Endpoints []*Endpoint

	// Keys are the variables in which its SDKs look for a key, the usual one first.
	Keys []string
	// AlsoKeyed are those of the later Keys that hold the throwaway key too, since some clients read no other.
	AlsoKeyed []string
	// KeyOptional says that Authorize can find credentials of its own.
	KeyOptional bool
	// Addresses are the variables in which its SDKs look for the server, the usual one first.
	Addresses []Address
	// Unserved are those of a related service. They lead to the recorder too, for Accept to refuse its clients.
	Unserved []Address
	// Withheld are other credentials, which no mind gets. WithheldInUse also open
	// other services, so a mind loses them only where a model needs them.
	Withheld, WithheldInUse []string
	// Features are the client's headers that change an answer, and so count in a
	// request's hash. Passed ones go upstream too, but are neither hashed nor stored.
	Features, Passed []string
	// Settings, if set, returns any more variables that a program's SDKs need, and as empty those that they must not find.
	Settings func(program Program) map[string]string
	// Mark is a header that Accept gives its routes, where another API owns their endpoints.
	Mark string

	// Accept reads the address that a client asked for, and reports whether it is this API's.
	Accept func(r *http.Request) (Route, bool)
	// Send makes the HTTP request for a call.
	Send func(call Outgoing) (*http.Request, error)
	// Authorize adds the credential to a request that is otherwise complete. Its Value may be empty.
	Authorize func(r *http.Request, key Credential) error
	// WriteError words an error so that the API's SDKs raise it.
	WriteError func(failure Error) []byte
	// ErrorHeader, if set, returns the headers that its SDKs read beside an error's body.
	ErrorHeader func(status int, body []byte) http.Header

	// Batches is nil if forklab cannot use a batch API of its.
	Batches *Batches

	// Respell, if set, gives a request or params one spelling of the fields that have several, so that they merge.
	Respell func(object []byte) []byte
	// SchemaKeys are its fields that hold a schema, beside those that package canon knows.
	SchemaKeys []string

	// BoundsSchemas says that its models take limits on length and size in a JSON schema.
	BoundsSchemas bool
	// OnlyVendor says that nobody else serves it, whatever a model's address.
	OnlyVendor bool
}

// An Address is a variable for a server's address, and what follows the host in it.
// KeyMark there stands for the recorder's key, for SDKs that cannot send it in a header.
type Address struct{ Variable, Suffix string }

// KeyMark may be the first segment of an Address's Suffix.
const KeyMark = "/{key}"

// A Program is one whose SDKs are to call the recorder.
type Program struct {
	// URL and Key are the recorder's.
	URL, Key string
	// Inherited are the variables that it would have without the recorder.
	Inherited map[string]string
	// Lost names those that it must do without, set or not, because a model uses them.
	Lost []string
}

// Loses reports whether a variable is among the Lost.
func (p Program) Loses(name string) bool { return slices.Contains(p.Lost, name) }

// A Credential is a key and the variable that it came from.
type Credential struct{ Variable, Value string }

// MinSecret is the shortest value that is taken for a key wherever it appears. Local
// servers take keys such as "none", and blanking those would damage a model's text.
const MinSecret = 12

// CredentialHeaders are those in which some API takes a key.
var CredentialHeaders = []string{"Authorization", "X-Api-Key", "Api-Key", "X-Goog-Api-Key"}

// IsOwnHeader is true of a header that belongs to one connection or holds its key, and so is never passed on.
func IsOwnHeader(name string) bool {
	name = http.CanonicalHeaderKey(name)
	transport := []string{"Host", "Connection", "Content-Length", "Content-Type", "Content-Encoding", "Accept-Encoding", "Transfer-Encoding"}
	return slices.Contains(CredentialHeaders, name) || slices.Contains(transport, name)
}

// A Route is where a client's request is bound.
type Route struct {
	// Path is in the form of Endpoint.Path.
	Path string
	// Model is set if the address names it.
	Model string
	// ModelPrefix may stand before the name, there or in the body, and is no part of it.
	ModelPrefix string
	// Header has what else the address says, and joins the client's own.
	Header http.Header
	// Refusal, in place of a Path, says why a part of the API is not served, and what to use.
	Refusal string
	// Answer, in place of a Path, is JSON that the recorder gives at any time, with no call.
	Answer []byte
}

// Outgoing is a call on its way to a provider.
type Outgoing struct {
	// Base is the model's base URL, without a closing slash. It is the call's own to change.
	Base  *url.URL
	Path  string
	Model string
	// Body has the `model` field.
	Body []byte
	// Header has the client's Features and Passed headers.
	Header http.Header
}

// Post sends the body to the path under the base URL. A path that starts with a method has that, and no body.
func (o Outgoing) Post() (*http.Request, error) {
	method, path, hasMethod := strings.Cut(o.Path, " ")
	if !hasMethod {
		method = http.MethodPost
		path = o.Path
	}
	path, query, _ := strings.Cut(path, "?")
	o.Base.Path += path
	o.Base.RawQuery = strings.Trim(o.Base.RawQuery+"&"+query, "&")
	if hasMethod {
		return http.NewRequest(method, o.Base.String(), nil)
	}
	return http.NewRequest(method, o.Base.String(), bytes.NewReader(o.Body))
}

// A Use is what an endpoint is for.
type Use int

// Generate and Embed are paid for. Manage counts tokens or handles what a server stores.
const (
	Generate Use = iota
	Embed
	Manage
)

// An Endpoint is one kind of request.
type Endpoint struct {
	// Name is what `endpoint` and `calls.translated` call it.
	Name string
	// Path is as a request is hashed and stored: relative to the API's base, with
	// {model} for a model's name, and with its method in front if that is not POST.
	Path string
	// Matches, if set, knows its other paths.
	Matches func(path string) bool
	Use     Use

	// List is the field that holds the messages, which a recording stores once each.
	List string
	// Limits are the paths of the fields that limit the output, and Copies that of the number of replies.
	Limits []string
	Copies string
	// Summarises says that it has no such field, and writes less than it reads.
	Summarises bool

	// Read reads a whole response, and ReadStream the events of a streamed one.
	Read       func(root gjson.Result) (Reply, error)
	ReadStream func(events []Event) (Reply, error)
	// Closes knows the event that completes a stream.
	Closes func(Event) bool
	// Framing is nil for server-sent events.
	Framing *Framing

	// Traffic, if set, reads the tools and their results in a request.
	Traffic func(request gjson.Result) Traffic
	// ResultFields, if set, names the fields that hold a tool's result in an object of the List, which stands under key.
	ResultFields func(key string, object gjson.Result) []string
	// Retell, if set, returns what stands in the place of those fields for another result.
	Retell func(text string, failed bool) Object
	// Stateful, if set, knows the requests that make or use something on the server which later ones change.
	Stateful func(path string, request []byte) bool
	// Storage is nil if the server keeps nothing for it. Modelless says that its requests take no `model`.
	Storage   *Storage
	Modelless bool

	// Codec is nil if its requests are not translated.
	Codec  Codec
	Extras Extras
	// Unsign, if set, takes from a request the reasoning whose signature is to go.
	Unsign func(request []byte, goes func(signature string) bool) []byte
	// Mend, if set, returns a request to try in place of one that was rejected for
	// its signed reasoning, or nil.
	Mend func(request []byte, complaint string) []byte
}

// Has reports whether the API serves an endpoint.
func (d *Dialect) Has(e *Endpoint) bool { return slices.Contains(d.Endpoints, e) }

// Endpoint returns the API's first endpoint of that name, or nil.
func (d *Dialect) Endpoint(name string) *Endpoint {
	for _, e := range d.Endpoints {
		if e.Name == name {
			return e
		}
	}
	return nil
}

// Title names one of the API's endpoints for a reader, as in openai-chat or anthropic.
func (d *Dialect) Title(e *Endpoint) string {
	if e.Name == d.Name {
		return d.Name
	}
	return d.Name + "-" + e.Name
}

// OutputLimit is the most tokens that a request allows in its reply, or zero if it sets no limit.
func (e *Endpoint) OutputLimit(request []byte) (tokens float64) {
	for _, limit := range gjson.GetManyBytes(request, e.Limits...) {
		tokens = max(tokens, limit.Num)
	}
	if e.Copies == "" {
		return tokens
	}
	return tokens * max(gjson.GetBytes(request, e.Copies).Num, 1)
}

// IsObject reports whether a body is a JSON object, nested no deeper than is safe to walk.
func IsObject(body []byte) bool {
	return bytes.HasPrefix(bytes.TrimSpace(body), []byte("{")) && utf8.Valid(body) && IsJSON(body)
}

// AcceptUnderV1 is Accept for an API whose paths name no model and stand under /v1.
func AcceptUnderV1(r *http.Request) (Route, bool) {
	path := r.URL.Path
	// Some clients add the version to a base URL that has it already.
	for strings.HasPrefix(path, "/v1/") {
		path = path[len("/v1"):]
	}
	if r.Method != http.MethodPost {
		path = r.Method + " " + path
	}
	return Route{Path: path}, true
}
