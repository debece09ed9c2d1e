// Package loopback lets a program in any language call models through the
// recorder, by posing as OpenAI and Anthropic on 127.0.0.1.
//
//	server := loopback.Serve(listener)
//	cmd.Env = server.Environ(os.Environ(), keyVariables)
//	detach := server.Attach(ctx, call)
//	… the child works …
//	detach()
package loopback

import (
	"bytes"
	"context"
	"crypto/rand"
	"crypto/subtle"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"strings"
	"sync"
	"time"

	"github.com/tidwall/gjson"

	"github.com/forklab/forklab/internal/recorder/wire"
)

const maxRequestBytes = 64 << 20

// Request is what a client asked. It converts to a minds.Request.
type Request struct {
	// Role is the request's `model`.
	Role   string
	Path   string
	Body   []byte
	Header http.Header
	Stream func(event []byte)
	// Dir is left for the Call to fill in.
	Dir string
}

// Response is an answer. A minds.Response converts to it.
type Response struct {
	Status      int
	ContentType string
	Body        []byte
}

// Call answers a request, as minds.Host.Call does.
type Call func(ctx context.Context, request Request) (Response, error)

// Server serves the callers that hold its Key.
type Server struct {
	// URL has no path.
	URL string
	Key string

	http   *http.Server
	models []string

	mutex   sync.Mutex
	session *session
	refused func(error)
}

// Serve starts a server on a listener, whose address is the one that clients are
// given, and which Close closes. It refuses calls until Attach. A client that
// asks for the list of models gets those named, or a 404 if there are none.
func Serve(listener net.Listener, models ...string) *Server {
	s := &Server{URL: "http://" + listener.Addr().String(), Key: "forklab-" + rand.Text(), models: models}
	s.http = &http.Server{Handler: http.HandlerFunc(s.serve), ReadHeaderTimeout: time.Minute}
	go func() { _ = s.http.Serve(listener) }()
	return s
}

// Close drops every connection.
func (s *Server) Close() { _ = s.http.Close() }

// OnRefusal has notice told of each request that is turned away without a Call.
func (s *Server) OnRefusal(notice func(error)) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	s.refused = notice
}

// Attach sends requests to call until detach. That waits for the calls in
// flight, such as a stream that its client has left; cancel ctx to give them up.
func (s *Server) Attach(ctx context.Context, call Call) (detach func()) {
	attached := &session{ctx: ctx, call: call, flights: map[*flight]bool{}}
	s.mutex.Lock()
	defer s.mutex.Unlock()
	s.session = attached
	return func() {
		s.mutex.Lock()
		if s.session == attached {
			s.session = nil
		}
		s.mutex.Unlock()
		attached.calls.Wait()
	}
}

func (s *Server) serve(w http.ResponseWriter, r *http.Request) {
	if r.Method == http.MethodGet && apiPath(r) == modelsPath && len(s.models) > 0 && s.holdsKey(r.Header) {
		s.listModels(w)
		return
	}
	request, status, err := s.read(w, r)
	s.mutex.Lock()
	attached, notice := s.session, s.refused
	if err == nil && attached == nil {
		status, err = http.StatusBadRequest, errors.New("a model was called outside a step; call models only while handling `step`")
	} else if err == nil {
		attached.calls.Add(1)
	}
	s.mutex.Unlock()
	if err == nil {
		attached.answer(r.Context(), w, request)
		return
	}
	if notice != nil && r.Context().Err() == nil {
		notice(err)
	}
	writeError(w, status, "refused", err)
}

func (s *Server) read(w http.ResponseWriter, r *http.Request) (Request, int, error) {
	if !s.holdsKey(r.Header) {
		return Request{}, http.StatusUnauthorized, errors.New("a request came without the recorder's throwaway key; let the client take its key from OPENAI_API_KEY or ANTHROPIC_API_KEY")
	}
	path := apiPath(r)
	if r.Method == http.MethodGet && path == modelsPath {
		return Request{}, http.StatusNotFound, errors.New("a provider's list of models is not recorded; give --models FILE, and its names are listed")
	}
	if r.Method != http.MethodPost || wire.APIOf(path) == "" {
		return Request{}, http.StatusNotFound, fmt.Errorf("%.20s %.200q is not recorded; the recorder serves POST to /v1/chat/completions, /v1/responses, /v1/embeddings and /v1/messages", r.Method, r.URL.Path)
	}
	body, err := io.ReadAll(http.MaxBytesReader(w, r.Body, maxRequestBytes))
	switch {
	case errors.As(err, new(*http.MaxBytesError)):
		return Request{}, http.StatusRequestEntityTooLarge, fmt.Errorf("a request is larger than the limit of %d MiB", maxRequestBytes>>20)
	case err != nil || !wire.IsObject(body):
		return Request{}, http.StatusBadRequest, errors.New("a request's body is not a JSON object in UTF-8; send it as one, uncompressed")
	}
	// The key differs on every run, so a prompt that quotes it would never replay.
	if key := []byte(s.Key); bytes.Contains(body, key) {
		body = bytes.ReplaceAll(body, key, []byte("[key]"))
	}
	return Request{Role: gjson.GetBytes(body, "model").Str, Path: path, Body: body, Header: wire.Forwarded(r.Header)}, 0, nil
}

func apiPath(r *http.Request) string {
	path := r.URL.Path
	// Some clients add the version to a base URL that has it already.
	for strings.HasPrefix(path, "/v1/") {
		path = path[len("/v1"):]
	}
	return path
}

func (s *Server) holdsKey(header http.Header) bool {
	matches := func(offered string) bool { return subtle.ConstantTimeCompare([]byte(offered), []byte(s.Key)) == 1 }
	_, bearer, _ := strings.Cut(header.Get("Authorization"), " ")
	return matches(bearer) || matches(header.Get("X-Api-Key"))
}
