package loopback

import (
	"bytes"
	"context"
	"crypto/subtle"
	"errors"
	"net/http"
	"slices"
	"strings"

	"github.com/forklab/forklab/internal/recorder/toolbox"
	"github.com/forklab/forklab/internal/recorder/wire"
)

const (
	toolsPrefix = "/tools/"
	// steadyTools stands for the tools' address where a program quotes it, as errors do. The real one differs on every run.
	steadyTools = "http://tools.invalid/"
)

// Offer has the server pose as some tools too. Call it before Environ, and before any client starts.
func (s *Server) Offer(tools *toolbox.Box) { s.tools.Store(tools) }

// toolsURL holds the key, so that a client needs no header.
func (s *Server) toolsURL() string { return s.URL + toolsPrefix + s.Key + "/" }

// Steady takes the tools' address out of some text.
func (s *Server) Steady(text []byte) []byte {
	if s.tools.Load() == nil {
		return text
	}
	return bytes.ReplaceAll(text, []byte(s.toolsURL()), []byte(steadyTools))
}

func (s *Server) serveTool(w http.ResponseWriter, r *http.Request) {
	tools := s.tools.Load()
	key, rest, _ := strings.Cut(strings.TrimPrefix(r.URL.Path, toolsPrefix), "/")
	name, ticket, _ := strings.Cut(rest, "/")
	hasKey := subtle.ConstantTimeCompare([]byte(key), []byte(s.Key)) == 1
	if hasKey && name == toolbox.Functions {
		s.serveFunction(w, r, ticket)
		return
	}
	if !hasKey || !slices.Contains(tools.Names(), name) {
		refusal := refuse(http.StatusNotFound, "there is no tool at %.200q; take its address from FORKLAB_TOOL_<NAME>", r.URL.Path)
		s.noteRefusal(r, wire.Route{Path: toolbox.Path}, refusal)
		http.Error(w, "forklab: "+refusal.Message, refusal.Status)
		return
	}
	http.StripPrefix(toolsPrefix+key+"/"+name, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		tools.Serve(w, r, name, s.toolsURL()+name, s.callTool)
	})).ServeHTTP(w, r)
}

// callTool goes on when its client leaves, since a use that was begun should be recorded.
func (s *Server) callTool(client context.Context, tool string, asked []byte, unmatched http.Header) ([]byte, error) {
	attached := s.enter()
	switch {
	case attached != nil:
		defer attached.calls.Done()
		response, err := attached.call(attached.ctx, Request{Role: tool, Path: toolbox.Path, Body: s.Steady(asked), Header: unmatched})
		return response.Body, err
	case toolbox.IsListing(asked):
		// An agent may connect when it starts.
		return s.tools.Load().List(client, tool, asked)
	}
	return nil, s.refuseIdleUse()
}

// enter returns the session, if there is one, which then waits for the caller's calls.Done.
func (s *Server) enter() *session {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	if s.session != nil {
		s.session.calls.Add(1)
	}
	return s.session
}

func (s *Server) refuseIdleUse() error {
	err := errors.New("a tool was used outside a step; use tools only while handling `step`")
	s.addRefusal(Refusal{Message: err.Error()})
	return err
}
