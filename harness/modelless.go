package harness

import (
	"context"
	"maps"
	"slices"

	"github.com/forklab/forklab/internal/recorder/provider"
	"github.com/forklab/forklab/minds"
)

// routeRequest is route for a request, which may name no model and yet need a certain server.
func (h *host) routeRequest(ctx context.Context, request minds.Request) (string, *provider.Model) {
	if request.Role != "" {
		return h.route(request.Role)
	}
	if name, model := h.fork.calls.Maker(ctx, request.Path, request.Body); model != nil {
		return name, model
	}
	var names []string
	models := map[string]*provider.Model{}
	for _, role := range slices.Concat([]string{""}, slices.Sorted(maps.Keys(h.fork.roles))) {
		name, model := h.route(role)
		names = append(names, name)
		models[name] = model
	}
	if name := provider.Keeper(request.Path, names, models); name != "" {
		return name, models[name]
	}
	return h.route("")
}
