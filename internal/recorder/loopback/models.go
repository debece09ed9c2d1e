package loopback

import (
	"encoding/json"
	"net/http"

	"github.com/forklab/forklab/internal/recorder/wire"
)

func asksForModels(r *http.Request) bool {
	route, _ := wire.AcceptUnderV1(r)
	return route.Path == "GET /models"
}

// listedModel has the fields that either vendor's SDK requires.
type listedModel struct {
	ID          string `json:"id"`
	Object      string `json:"object"`
	Created     int    `json:"created"`
	OwnedBy     string `json:"owned_by"`
	Type        string `json:"type"`
	DisplayName string `json:"display_name"`
	CreatedAt   string `json:"created_at"`
}

// listModels asks no provider, so the list is the same on replay.
func (s *Server) listModels(w http.ResponseWriter) {
	listed := make([]listedModel, len(s.models))
	for i, name := range s.models {
		listed[i] = listedModel{ID: name, Object: "model", OwnedBy: "forklab", Type: "model", DisplayName: name, CreatedAt: "1970-01-01T00:00:00Z"}
	}
	w.Header().Set("Content-Type", "application/json")
	_ = json.NewEncoder(w).Encode(map[string]any{
		"object": "list", "data": listed, "has_more": false, "first_id": s.models[0], "last_id": s.models[len(s.models)-1],
	})
}
