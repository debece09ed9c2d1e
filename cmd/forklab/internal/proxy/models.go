package proxy

import (
	"fmt"
	"maps"
	"path/filepath"
	"slices"

	"github.com/forklab/forklab/internal/base/problem"
	"github.com/forklab/forklab/internal/base/tree"
	"github.com/forklab/forklab/internal/recorder/apis"
	"github.com/forklab/forklab/internal/recorder/loopback"
	"github.com/forklab/forklab/internal/recorder/provider"
)

// models are those of a models file. With none, calls go where the program would have sent them.
type models map[string]*provider.Model

func readModels(path string) (models, error) {
	if path == "" {
		return nil, nil
	}
	var problems problem.List
	parsed := provider.Parse(provider.Normalise(&tree.Node{Kind: tree.Text, Text: path}, &problems), &problems)
	if len(problems) == 0 && len(parsed) == 0 {
		return nil, fmt.Errorf("%s declares no model; add one, such as `default: openai/MODEL`", path)
	}
	provider.EnvFilesIn(filepath.Dir(path)).Serve(parsed)
	return parsed, problems.Err()
}

// route finds the model for a request's `model`: by name, then by id, then the
// one called default, then a lone one. Embeddings take only the first two.
func (m models) route(request loopback.Request) (string, *provider.Model, error) {
	asked := request.Role
	if m == nil {
		return asked, provider.FromEnvironment(apis.Spoken(request.Path, request.Header), asked), nil
	}
	names := slices.Sorted(maps.Keys(m))
	sameID := slices.DeleteFunc(slices.Clone(names), func(name string) bool { return m[name].ID != asked })
	keeper := provider.Keeper(request.Path, slices.Concat([]string{"default"}, names), m)
	switch {
	case m[asked] != nil:
		return asked, m[asked], nil
	case len(sameID) == 1:
		return sameID[0], m[sameID[0]], nil
	case len(sameID) > 1:
		return "", nil, fmt.Errorf("the models %q all have the id %q; give that name to the one that is to serve it", sameID, asked)
	case apis.Embeds(request.Path):
		return "", nil, fmt.Errorf("an embedding model needs an entry of its own; add one named %q to the models file", asked)
	case asked == "" && keeper != "":
		return keeper, m[keeper], nil
	case m["default"] != nil:
		return "default", m["default"], nil
	case len(m) == 1:
		return names[0], m[names[0]], nil
	}
	return "", nil, fmt.Errorf("the models file has no model %q; add it, or one named default", asked)
}

func (m models) keyVariables() (names []string) {
	for _, model := range m {
		names = append(names, model.KeyEnv)
	}
	return names
}
