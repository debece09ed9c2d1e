// Package apis lists the model APIs. Each is a folder here, and a line in All.
package apis

import (
	"net/http"
	"slices"
	"strings"

	"github.com/forklab/forklab/internal/recorder/apis/anthropic"
	"github.com/forklab/forklab/internal/recorder/apis/azure"
	"github.com/forklab/forklab/internal/recorder/apis/bedrock"
	"github.com/forklab/forklab/internal/recorder/apis/gemini"
	"github.com/forklab/forklab/internal/recorder/apis/openai"
	"github.com/forklab/forklab/internal/recorder/wire"
)

// All has the default first. Of two that share an endpoint, the earlier owns it.
var All = []*wire.Dialect{
	openai.Dialect,
	anthropic.Dialect,
	gemini.Dialect,
	azure.Dialect,
	bedrock.Dialect,
}

// Names lists the values of `api`.
func Names() (names []string) {
	for _, d := range All {
		names = append(names, d.Name)
	}
	return names
}

// Named returns the API of that name, or nil.
func Named(name string) *wire.Dialect {
	for _, d := range All {
		if d.Name == name {
			return d
		}
	}
	return nil
}

// At returns the endpoint at a path, and its API. Both are nil for a path that is not recorded.
func At(path string) (*wire.Endpoint, *wire.Dialect) {
	for _, d := range All {
		for _, e := range d.Endpoints {
			if e.Path == path || e.Matches != nil && e.Matches(path) {
				return e, d
			}
		}
	}
	return nil, nil
}

// Spoken returns the API of a client's request. That need not be the one that owns the endpoint.
func Spoken(path string, header http.Header) *wire.Dialect {
	e, owner := At(path)
	for _, d := range All {
		if d.Has(e) && header.Get(d.Mark) != "" {
			return d
		}
	}
	return owner
}

// Embeds reports whether a path is for embeddings.
func Embeds(path string) bool {
	e, _ := At(path)
	return e != nil && e.Use == wire.Embed
}

// Accept finds the API that a client is speaking. It is nil for an address that is not recorded.
func Accept(r *http.Request) (*wire.Dialect, wire.Route) {
	for _, d := range All {
		if route, ok := d.Accept(r); ok {
			if e, _ := At(route.Path); d.Has(e) || route.Refusal != "" || route.Answer != nil {
				return d, route
			}
		}
	}
	return nil, wire.Route{}
}

// Features spells out, in one order, those of a client's headers that change an answer.
func Features(header http.Header) string {
	if len(header) == 0 {
		return ""
	}
	var lines []string
	for _, d := range All {
		for _, name := range d.Features {
			features := strings.FieldsFunc(strings.Join(header.Values(name), ","), func(r rune) bool { return r == ',' || r == ' ' })
			slices.Sort(features)
			if len(features) > 0 {
				lines = append(lines, strings.ToLower(name)+": "+strings.Join(slices.Compact(features), ","))
			}
		}
	}
	slices.Sort(lines)
	return strings.Join(slices.Compact(lines), "; ")
}
