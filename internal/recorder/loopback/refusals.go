package loopback

import (
	"fmt"
	"net/http"
	"slices"
	"strings"

	"github.com/forklab/forklab/internal/recorder/wire"
)

// maxRefusals bounds those that are kept.
const maxRefusals = 100

// A Refusal is a request that was turned away without a Call.
type Refusal struct {
	Message string
	// Probe, such as GET /health, is set if the request only looked for something
	// that the recorder does not serve. Clients do that, and go on without it.
	Probe string
}

func wantsWebsocket(r *http.Request) bool {
	return strings.EqualFold(r.Header.Get("Upgrade"), "websocket")
}

func (s *Server) noteRefusal(r *http.Request, route wire.Route, reason *wire.Error) {
	withoutKey := strings.NewReplacer(s.Key, "[key]").Replace
	refusal := Refusal{Message: withoutKey(reason.Message)}
	if route.Path == "" && slices.Contains([]string{http.MethodGet, http.MethodHead, http.MethodOptions}, r.Method) {
		refusal.Probe = fmt.Sprintf("%s %.200s", r.Method, withoutKey(r.URL.EscapedPath()))
	}
	s.addRefusal(refusal)
}

func (s *Server) addRefusal(refusal Refusal) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	if len(s.refusals) == maxRefusals {
		// No recording lists so many, so they could not be told from new ones.
		refusal = Refusal{Message: fmt.Sprintf("more than %d different requests were refused, the last because %s", maxRefusals, refusal.Message)}
	}
	if len(s.refusals) <= maxRefusals && !slices.Contains(s.refusals, refusal) {
		s.refusals = append(s.refusals, refusal)
	}
}

// Refusals returns each different one since the last TakeRefusals.
func (s *Server) Refusals() []Refusal {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	return slices.Clone(s.refusals)
}

// TakeRefusals is Refusals, and forgets them.
func (s *Server) TakeRefusals() []Refusal {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	taken := s.refusals
	s.refusals = nil
	return taken
}
