package provider

import "github.com/forklab/forklab/internal/recorder/apis"

// Keeper picks the model for a request that can name none, such as one that makes a
// conversation: the first of some names whose server has the path. It is empty if there is none.
func Keeper(path string, names []string, models map[string]*Model) string {
	endpoint, _ := apis.At(path)
	if endpoint == nil || !endpoint.Modelless {
		return ""
	}
	for _, name := range names {
		if model := models[name]; model != nil && model.Serving(endpoint) == endpoint {
			return name
		}
	}
	return ""
}
