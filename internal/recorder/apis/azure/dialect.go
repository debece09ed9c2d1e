// Package azure is Azure OpenAI: OpenAI's endpoints, at other addresses and with another key.
package azure

import (
	"cmp"
	"net/http"
	"net/url"
	"regexp"
	"strings"

	"github.com/forklab/forklab/internal/recorder/apis/openai"
	"github.com/forklab/forklab/internal/recorder/wire"
)

const (
	versionParameter = "api-version"
	// versionHeader carries a client's api-version through the recorder. It is in no hash.
	versionHeader = "Azure-Api-Version"
	// undated is the version of the addresses under /openai/v1.
	undated = "v1"
)

// Dialect describes the API.
var Dialect = &wire.Dialect{
	Name:      "azure",
	BaseURL:   "${AZURE_OPENAI_ENDPOINT}",
	Endpoints: openai.Dialect.Endpoints,
	Keys:      keys,
	// The second is LiteLLM's.
	Addresses:     []wire.Address{{Variable: "AZURE_OPENAI_ENDPOINT"}, {Variable: "AZURE_API_BASE"}},
	Settings:      settings,
	Features:      openai.Dialect.Features,
	Passed:        []string{versionHeader},
	Mark:          versionHeader,
	Accept:        accept,
	Send:          send,
	Authorize:     authorize,
	WriteError:    openai.Dialect.WriteError,
	BoundsSchemas: true,
	OnlyVendor:    true,
}

var (
	// The client for JavaScript prefers OPENAI_BASE_URL, and so puts its deployments under /v1.
	clientPath = regexp.MustCompile(`^(?:/+openai|/v1)+(?:/deployments/([^/]+))?(/.*)$`)
	// basePath splits an address as the portal shows it, which may be that of one operation.
	basePath    = regexp.MustCompile(`^(.*?)(?:/openai)?(/v1|/deployments/[^/]+)?(?:/chat/completions|/embeddings|/responses)?$`)
	datedFormat = regexp.MustCompile(`^\d{4}-`)
)

func accept(r *http.Request) (wire.Route, bool) {
	match := clientPath.FindStringSubmatch(r.URL.Path)
	if match == nil {
		return wire.Route{}, false
	}
	query := r.URL.Query()
	version := cmp.Or(query.Get(versionParameter), undated)
	query.Del(versionParameter)
	plain := *r
	plain.URL = &url.URL{Path: match[2], RawQuery: query.Encode()}
	route, ok := openai.Dialect.Accept(&plain)
	route.Model = match[1]
	route.Header = http.Header{versionHeader: {version}}
	return route, ok
}

// send uses the form of address that the base URL has, or else the client's, or else /openai/v1.
func send(call wire.Outgoing) (*http.Request, error) {
	match := basePath.FindStringSubmatch(call.Base.Path)
	root, form := match[1]+"/openai", match[2]
	query := call.Base.Query()
	version := query.Get(versionParameter)
	if asked := call.Header.Get(versionHeader); version == "" && form != "/v1" && datedFormat.MatchString(asked) {
		version = asked
	}
	call.Header.Del(versionHeader)
	if version == "" && strings.HasPrefix(form, "/deployments/") {
		version = datedVersion
	}
	switch {
	case form == "/v1" || !datedFormat.MatchString(version):
		call.Base.Path = root + "/v1"
	case call.Path == openai.ChatPath || call.Path == openai.EmbeddingsPath:
		call.Base.Path = root + "/deployments/" + call.Model
	default:
		call.Base.Path = root
	}
	if version != "" {
		query.Set(versionParameter, version)
	}
	call.Base.RawQuery = query.Encode()
	return call.Post()
}

// authorize tells a token of Entra ID from a key by its variable.
func authorize(r *http.Request, key wire.Credential) error {
	switch {
	case key.Value == "":
	case strings.HasSuffix(key.Variable, "TOKEN"):
		r.Header.Set("Authorization", "Bearer "+key.Value)
	default:
		r.Header.Set("Api-Key", key.Value)
	}
	return nil
}
