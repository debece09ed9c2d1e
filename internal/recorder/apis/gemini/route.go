package gemini

import (
	"bytes"
	"cmp"
	"fmt"
	"net/http"
	"regexp"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/forklab/forklab/internal/recorder/wire"
)

const (
	anyVersion = `/v1(?:beta|alpha)?`
	baseModels = "models/"
	ownModels  = "tunedModels/"
)

// vertexPath is where a client in Vertex mode is sent, so that it does not go past the recorder unnoticed.
const vertexPath = "/vertex"

const noVertex = "Vertex AI is not recorded; make the client use the Gemini API, " +
	"without vertexai=True, GOOGLE_GENAI_USE_VERTEXAI, GOOGLE_GENAI_USE_ENTERPRISE or a model named vertex_ai/…"

var (
	// Some clients add the version to a base URL that has it already, and some add none.
	clientPath    = regexp.MustCompile(`^(` + anyVersion + `)*(?:/((?:models|tunedModels)/.+)(:\w+)|(/cachedContents.*))$`)
	endsInVersion = regexp.MustCompile(anyVersion + `$`)
)

func accept(r *http.Request) (wire.Route, bool) {
	if strings.HasPrefix(r.URL.Path, vertexPath) {
		return wire.Route{Refusal: noVertex}, true
	}
	match := clientPath.FindStringSubmatch(r.URL.Path)
	if match == nil {
		return wire.Route{}, false
	}
	version, model, method, cache := cmp.Or(match[1], ownVersion), match[2], match[3], match[4]
	route := wire.Route{Path: version + cache, ModelPrefix: baseModels}
	query := r.URL.Query()
	if model != "" {
		route.Model = model
		route.Path = version + modelPath + method
	}
	if method == listMethod && cmp.Or(query.Get("alt"), query.Get("$alt")) == "sse" {
		route.Path += eventsQuery
	}
	if r.Method != http.MethodPost {
		query.Del("key")
		route.Path = strings.TrimSuffix(r.Method+" "+route.Path+"?"+query.Encode(), "?")
	}
	return route, true
}

func send(call wire.Outgoing) (*http.Request, error) {
	method, path, hasMethod := strings.Cut(call.Path, " ")
	if !hasMethod {
		method = http.MethodPost
		path = call.Path
	}
	path, query, _ := strings.Cut(path, "?")
	// A version in the base URL is the one that the user's server has.
	if endsInVersion.MatchString(call.Base.Path) {
		path = path[1+strings.Index(path[1:], "/"):]
	}
	model := resourceName(call.Model)
	if strings.Contains(path, modelPath) && slices.ContainsFunc(strings.Split(model, "/"), leavesPath) {
		return nil, fmt.Errorf("its id %.80q cannot stand in an address; write one such as gemini-2.5-flash", call.Model)
	}
	call.Base.Path += strings.Replace(path, modelPath, "/"+model, 1)
	call.Base.RawQuery = strings.Trim(call.Base.RawQuery+"&"+query, "&")
	if method == http.MethodGet || method == http.MethodDelete {
		return http.NewRequest(method, call.Base.String(), nil)
	}
	return http.NewRequest(method, call.Base.String(), bytes.NewReader(placeModel(path, call.Body, model)))
}

func resourceName(id string) string {
	if strings.HasPrefix(id, baseModels) || strings.HasPrefix(id, ownModels) {
		return id
	}
	return baseModels + id
}

func leavesPath(segment string) bool { return strings.Trim(segment, ".") == "" }

// placeModel takes the model from the top of a body, and puts it wherever that kind of request repeats it.
func placeModel(path string, body []byte, model string) []byte {
	name := string(wire.JSON(model))
	root := gjson.Parse(wire.With(gjson.ParseBytes(body), "model", ""))
	switch {
	case strings.HasSuffix(path, cachesPath):
		return []byte(wire.With(root, "model", name))
	case strings.HasSuffix(path, batchMethod):
		// A batch has no settings of its own, so the model's params go to each request in it.
		shared := gjson.Parse(wire.With(root, "requests", "")).Map()
		requests := wire.Rewrite(root.Get("requests"), func(_ string, request gjson.Result) string {
			request = camel(request)
			for key, value := range shared {
				request = gjson.Parse(wire.With(request, key, value.Raw))
			}
			return wire.With(request, "model", name)
		})
		return []byte(wire.With(gjson.Result{}, "requests", requests))
	case strings.HasSuffix(path, ":countTokens"):
		root = camel(root)
		if inner := root.Get("generateContentRequest"); inner.IsObject() {
			return []byte(wire.With(root, "generateContentRequest", wire.With(inner, "model", name)))
		}
	}
	return []byte(root.Raw)
}
