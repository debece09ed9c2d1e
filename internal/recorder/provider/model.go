// Package provider defines a model as users declare it: where it is served,
// which parameters go with each request, and what it costs. A Model holds no
// secret, so it can be stored.
package provider

import (
	"bytes"
	"cmp"
	"encoding/json"
	"time"

	"github.com/forklab/forklab/internal/recorder/apis"
	"github.com/forklab/forklab/internal/recorder/wire"
)

// Model is one entry of `models`.
type Model struct {
	API string `json:"api"`
	// BaseURL keeps its ${VARIABLES} until a call goes live: they may hold a
	// secret, and a replay must not need them.
	BaseURL string          `json:"base_url,omitempty"`
	ID      string          `json:"model"`
	KeyEnv  string          `json:"key_env,omitempty"`
	Params  json.RawMessage `json:"params,omitempty"`
	Price   *Price          `json:"price,omitempty"`
	// Endpoint names the only one that the server has, where its API has several.
	Endpoint string `json:"endpoint,omitempty"`
	// Headers keep their ${VARIABLES} as BaseURL does. PassHeaders name those of a client that go upstream.
	Headers     map[string]string `json:"headers,omitempty"`
	PassHeaders []string          `json:"pass_headers,omitempty"`
	// Batch sends its calls through the provider's batch API.
	Batch bool `json:"batch,omitempty"`
	// Timeout bounds one attempt, and Retries the attempts after the first.
	Timeout time.Duration `json:"timeout,omitempty"`
	Retries *int          `json:"retries,omitempty" min:"0" max:"100"`
	// Concurrency, RPM and TPM bound the requests in flight, and the requests and
	// tokens a minute. Zero is no bound.
	Concurrency int `json:"concurrency,omitempty" min:"1"`
	RPM         int `json:"rpm,omitempty" min:"1"`
	TPM         int `json:"tpm,omitempty" min:"1"`

	envFiles *EnvFiles
}

// Price is in US dollars per million tokens. Cached tokens cost as much as
// other input unless they have a price of their own.
type Price struct {
	Input      *float64 `json:"input" min:"0"`
	Output     *float64 `json:"output" min:"0"`
	CacheRead  *float64 `json:"cache_read,omitempty" min:"0"`
	CacheWrite *float64 `json:"cache_write,omitempty" min:"0"`
	// LongCacheWrite is for a cache that is kept for an hour. It is by default twice Input.
	LongCacheWrite *float64 `json:"cache_write_1h,omitempty" min:"0"`
	// Source names the catalogue that gave the price. It is empty for the scenario's own.
	Source string `json:"source,omitempty"`
}

// Cost returns what a call cost, or nil when its price or usage is unknown.
func (p *Price) Cost(usage wire.Usage) *float64 {
	if p == nil || usage.Input == nil || usage.Output == nil {
		return nil
	}
	total := float64(*usage.Input) * *p.Input
	total += float64(*usage.Output) * *p.Output
	total += float64(wire.Tokens(usage.CacheRead)) * *cmp.Or(p.CacheRead, p.Input)
	total += float64(wire.Tokens(usage.CacheWrite)-usage.LongCacheWrite) * *cmp.Or(p.CacheWrite, p.Input)
	total += float64(usage.LongCacheWrite) * p.longCacheWrite()
	return new(total / 1e6)
}

// PriceAt returns the model's price at an endpoint. Every batch API charges half.
func (m *Model) PriceAt(e *wire.Endpoint) *Price {
	if m.Price == nil || !m.Batch || e.Use != wire.Generate {
		return m.Price
	}
	halved := *m.Price
	for _, rate := range []**float64{&halved.Input, &halved.Output, &halved.CacheRead, &halved.CacheWrite, &halved.LongCacheWrite} {
		if *rate != nil {
			*rate = new(**rate / 2)
		}
	}
	return &halved
}

func (p *Price) longCacheWrite() float64 { return *cmp.Or(p.LongCacheWrite, new(2**p.Input)) }

// DearestInput is the most that a token of a request can cost.
func (p *Price) DearestInput(request []byte) float64 {
	price := max(*p.Input, *cmp.Or(p.CacheRead, p.Input), *cmp.Or(p.CacheWrite, p.Input))
	if bytes.Contains(request, []byte(`"1h"`)) {
		return max(price, p.longCacheWrite())
	}
	return price
}

// Dialect returns the model's API.
func (m *Model) Dialect() *wire.Dialect { return cmp.Or(apis.Named(m.API), apis.All[0]) }

// IsVendors reports whether the model is served by its API's own maker.
func (m *Model) IsVendors() bool { return m.BaseURL == m.Dialect().BaseURL || m.Dialect().OnlyVendor }

// Serving returns the model's endpoint for a request to another. They differ where the request must be translated.
func (m *Model) Serving(asked *wire.Endpoint) *wire.Endpoint {
	d := m.Dialect()
	switch {
	case m.Endpoint != "" && (asked.Codec != nil || asked.Storage != nil && asked.Storage.Endpoint != m.Endpoint):
		return cmp.Or(d.Endpoint(m.Endpoint), d.Endpoints[0])
	case d.Has(asked):
		return asked
	}
	return d.Endpoints[0]
}
