// Package provider defines a model as users declare it: where it is served,
// which parameters go with each request, and what it costs. A Model holds no
// secret, so it can be stored.
package provider

import (
	"encoding/json"
	"fmt"
	"net/url"
	"os"
	"regexp"
	"strings"
	"time"

	"github.com/forklab/forklab/internal/recorder/wire"
)

// Model is one entry of `models`.
type Model struct {
	API string `json:"api" oneof:"openai anthropic"`
	// BaseURL keeps its ${VARIABLES} until a call goes live: they may hold a
	// secret, and a replay must not need them.
	BaseURL string          `json:"base_url,omitempty"`
	ID      string          `json:"model"`
	KeyEnv  string          `json:"key_env,omitempty"`
	Params  json.RawMessage `json:"params,omitempty"`
	Price   *Price          `json:"price,omitempty"`
	// Timeout bounds one attempt, and Retries the attempts after the first.
	Timeout time.Duration `json:"timeout,omitempty"`
	Retries *int          `json:"retries,omitempty" min:"0" max:"100"`
	// Concurrency, RPM and TPM bound the requests in flight, and the requests and
	// tokens a minute. Zero is no bound.
	Concurrency int `json:"concurrency,omitempty" min:"1"`
	RPM         int `json:"rpm,omitempty" min:"1"`
	TPM         int `json:"tpm,omitempty" min:"1"`
}

// Price is in US dollars per million tokens. Cached tokens cost as much as
// other input unless they have a price of their own.
type Price struct {
	Input      *float64 `json:"input" min:"0"`
	Output     *float64 `json:"output" min:"0"`
	CacheRead  *float64 `json:"cache_read,omitempty" min:"0"`
	CacheWrite *float64 `json:"cache_write,omitempty" min:"0"`
}

// Cost returns what a call cost, or nil when its price or usage is unknown.
func (p *Price) Cost(usage wire.Usage) *float64 {
	if p == nil || usage.Input == nil || usage.Output == nil {
		return nil
	}
	total := float64(*usage.Input)**p.Input + float64(*usage.Output)**p.Output
	total += p.cached(usage.CacheRead, p.CacheRead) + p.cached(usage.CacheWrite, p.CacheWrite)
	return new(total / 1e6)
}

func (p *Price) cached(tokens *int64, price *float64) float64 {
	if tokens == nil {
		return 0
	}
	if price == nil {
		price = p.Input
	}
	return float64(*tokens) * *price
}

var vendors = map[string]struct{ baseURL, keyEnv string }{
	wire.OpenAI:    {"https://api.openai.com/v1", "OPENAI_API_KEY"},
	wire.Anthropic: {"https://api.anthropic.com", "ANTHROPIC_API_KEY"},
}

// URL returns where a request for path goes. Its errors never quote the URL.
func (m *Model) URL(path string) (string, error) {
	base, unset := expand(m.BaseURL)
	if unset != "" {
		return "", fmt.Errorf("base_url needs the variable %s; set it", unset)
	}
	u, err := url.Parse(base)
	if err != nil || u.Host == "" || u.Scheme != "http" && u.Scheme != "https" {
		return "", fmt.Errorf("base_url is not an http or https URL; write one such as http://127.0.0.1:8080/v1")
	}
	u.Path = strings.TrimRight(u.Path, "/")
	// Anthropic's clients leave the version out of the base URL; OpenAI's put it in.
	if m.API == wire.Anthropic && !strings.HasSuffix(u.Path, "/v1") {
		u.Path += "/v1"
	}
	u.Path += path
	return u.String(), nil
}

var variable = regexp.MustCompile(`\$\{([A-Za-z_]\w*)(:-[^}]*)?\}`)

// URLVariables names the variables in the model's base URL.
func (m *Model) URLVariables() (names []string) {
	for _, match := range variable.FindAllStringSubmatch(m.BaseURL, -1) {
		names = append(names, match[1])
	}
	return names
}

// expand fills ${NAME} and ${NAME:-default}, and names a variable that has no value.
func expand(text string) (expanded, unset string) {
	expanded = variable.ReplaceAllStringFunc(text, func(reference string) string {
		match := variable.FindStringSubmatch(reference)
		if value := os.Getenv(match[1]); value != "" {
			return value
		}
		if match[2] == "" {
			unset = match[1]
		}
		return strings.TrimPrefix(match[2], ":-")
	})
	return expanded, unset
}

// Vendor returns a model at the vendor of an API, with the usual key variable.
func Vendor(api, id string) *Model {
	return &Model{API: api, ID: id, BaseURL: vendors[api].baseURL, KeyEnv: vendors[api].keyEnv}
}
