package server

import (
	_ "embed"
	"encoding/json"
	"net/http"

	"github.com/forklab/forklab/analysis"
	"github.com/forklab/forklab/internal/runs/stored"
)

// mindMeasures defines the rows of the table `measures` that the built-in minds report.
//
//go:embed measures.json
var mindMeasures []byte

func (s *Server) listMeasures(r *http.Request) (stored.Paged[analysis.Entry], error) {
	var groups []struct {
		Names      []string
		Definition string
	}
	all, err := analysis.Entries(), json.Unmarshal(mindMeasures, &groups)
	for _, group := range groups {
		for _, name := range group.Names {
			all = append(all, analysis.Entry{Name: name, Kind: "measure", Definition: group.Definition})
		}
	}
	return paged(r, all), err
}
