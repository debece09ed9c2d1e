package gemini

import (
	"net/http/httptest"
	"strings"
	"testing"
)

func TestAddressesThatClientsAskFor(t *testing.T) {
	for asked, wanted := range map[string]string{
		"POST /v1/models/m:generateContent?key=secret":                "models/m /v1/models/{model}:generateContent",
		"POST /models/m:streamGenerateContent?key=secret&alt=sse":     "models/m /v1beta/models/{model}:streamGenerateContent?alt=sse",
		"POST /v1beta/v1/models/qwen3:8b:streamGenerateContent":       "models/qwen3:8b /v1/models/{model}:streamGenerateContent",
		"POST /v1beta/tunedModels/t:countTokens":                      "tunedModels/t /v1beta/models/{model}:countTokens",
		"PATCH /v1beta/cachedContents/c1?updateMask=ttl&key=secret":   " PATCH /v1beta/cachedContents/c1?updateMask=ttl",
		"DELETE /v1beta/cachedContents/../tunedModels/t":              "",
		"POST /v1beta/models/m:predict":                               "",
		"GET /v1beta/models/m:generateContent":                        "",
		"POST /v1/projects/p/publishers/google/models/m:embedContent": "",
	} {
		method, address, _ := strings.Cut(asked, " ")
		got := ""
		if route, ok := accept(httptest.NewRequest(method, address, nil)); ok && endpointAt(route.Path) != nil {
			got = route.Model + " " + route.Path
		}
		want(t, asked, got, wanted)
	}
}

func TestAModelStaysInItsPlaceInTheAddress(t *testing.T) {
	for model, wanted := range map[string]string{
		"m": "models/m", "models/m": "models/m", "tunedModels/t": "tunedModels/t", "google/m": "models/google/m",
		"a b?key=x#y": "models/a%20b%3Fkey=x%23y", "%2e%2e/x": "models/%252e%252e/x", `..\x`: "models/..%5Cx",
	} {
		r := must(outgoing("http://host/under", generatePath, model, `{"model":"m"}`))
		want(t, model, r.URL.String(), "http://host/under/v1beta/"+wanted+":generateContent")
	}
	for _, model := range []string{"", "../files/x", "a/../../x", "/x", "models/.."} {
		if r, err := outgoing("http://host", generatePath, model, `{}`); err == nil {
			t.Errorf("the model %q is asked for at %s", model, r.URL)
		}
	}
	want(t, "a base with a version", must(outgoing("http://host/v1", generatePath, "m", `{}`)).URL.Path, "/v1/models/m:generateContent")
}

func TestTheModelReplacesItsRoleInABody(t *testing.T) {
	for _, c := range []struct{ path, body, wanted string }{
		{embed.Path, `{"model":"m","requests":[{"model":"models/role","task_type":"A"}],"taskType":"B"}`, `{"requests":[{"taskType":"B","model":"models/m"}]}`},
		{tokenCount.Path, `{"model":"m","generate_content_request":{"model":"models/role"}}`, `{"generateContentRequest":{"model":"models/m"}}`},
		{newCache.Path, `{"model":"m","ttl":"9s"}`, `{"ttl":"9s","model":"models/m"}`},
		{"PATCH /v1/cachedContents/c", `{"model":"m","ttl":"9s"}`, `{"ttl":"9s"}`},
	} {
		want(t, c.path, bodyOf(must(outgoing("http://host", c.path, "m", c.body))), c.wanted)
	}
}

func TestOutputLimitInEitherSpelling(t *testing.T) {
	for request, wanted := range map[string]float64{
		`{"generationConfig":{"maxOutputTokens":7}}`:                        7,
		`{"generation_config":{"max_output_tokens":7,"candidate_count":3}}`: 21,
		`{"generationConfig":{"max_output_tokens":7,"candidateCount":2}}`:   14,
		`{"generationConfig":{}}`:                                           0,
	} {
		want(t, request, generate.OutputLimit([]byte(request)), wanted)
	}
}

func TestAClientInVertexModeIsRefused(t *testing.T) {
	for _, address := range Dialect.Unserved {
		route, _ := accept(httptest.NewRequest("POST", address.Suffix+"/v1beta1/publishers/google/models/m:generateContent", nil))
		want(t, address.Variable, route.Refusal, noVertex)
	}
}
