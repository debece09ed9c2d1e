package server

import (
	"net/http"

	"github.com/forklab/forklab/internal/base/problem"
	"github.com/forklab/forklab/internal/base/tree"
	"github.com/forklab/forklab/internal/runs/stored"
	"github.com/forklab/forklab/minds"
)

type sendRequest struct {
	stored.Message
	// Allow is a request as `mind grant` takes it, in YAML or JSON. It becomes the grant of this send.
	Allow string `json:"allow,omitempty"`
	// ForWake gives that grant to the wake that is due before the message.
	ForWake bool `json:"for_wake,omitempty"`
}

func (s *Server) sendStimulus(r *http.Request, in sendRequest) (stored.Sent, error) {
	store, name := s.Lab.Stored(), r.PathValue("mind")
	head, frozen, err := store.LoadMind(name)
	if err := s.checkCommand(head, frozen, err); err != nil {
		return stored.Sent{}, err
	}
	if in.Allow != "" {
		if in.Grant, err = s.grantFor(head, in); err != nil {
			return stored.Sent{}, err
		}
	}
	sent, err := store.Send(r.Context(), name, in.Message)
	sent.Tape = ""
	return sent, err
}

func (s *Server) grantFor(head stored.Mind, in sendRequest) ([]byte, error) {
	if in.Grant != nil {
		return nil, refuse(http.StatusBadRequest, "grant and allow exclude each other; give one")
	}
	store := s.Lab.Stored()
	// A repeat gets the first send's commit, which may have used up what the grant allows.
	if earlier, err := store.CommitByKey(head.Name, in.Key); earlier != nil || err != nil {
		return nil, err
	}
	var problems problem.List
	request := tree.ParseYAML([]byte(in.Allow), "the grant", &problems)
	if err := problems.Err(); err != nil {
		return nil, err
	}
	occasion := head.Occasion(in.Kind, in.Key)
	if in.ForWake && in.Kind != minds.Wait {
		occasion = head.Occasion(minds.Wait, "")
	}
	return store.Grant(head.Name, request.JSON(), occasion, false)
}
