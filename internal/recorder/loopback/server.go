// Package loopback lets a program in any language call models through the
// recorder, by posing as every API on 127.0.0.1.
//
//	server := loopback.Serve(listener)
//	cmd.Env = server.Environ(os.Environ(), keyVariables)
//	detach := server.Attach(ctx, call)
//	… the child works …
//	detach()
package loopback

import (
	"bytes"
	"cmp"
	"context"
	"crypto/rand"
	"crypto/subtle"
	"errors"
	"fmt"
	"io"
	"maps"
	"net"
	"net/http"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/tidwall/gjson"

	"github.com/forklab/forklab/internal/recorder/apis"
	"github.com/forklab/forklab/internal/recorder/toolbox"
	"github.com/forklab/forklab/internal/recorder/wire"
)

const (
	maxRequestBytes = 64 << 20
	keyPrefix       = "forklab-"
)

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
	tools  atomic.Pointer[toolbox.Box]
	// running has, by ticket, a channel for the result of each function that the program is running.
	running sync.Map

	mutex    sync.Mutex
	session  *session
	refusals []Refusal
}

// Serve starts a server on a listener, whose address is the one that clients are
// given, and which Close closes. It refuses calls until Attach. A client that
// asks for the list of models gets those named, or a 404 if there are none.
func Serve(listener net.Listener, models ...string) *Server {
	s := &Server{URL: "http://" + listener.Addr().String(), Key: keyPrefix + rand.Text(), models: models}
	s.http = &http.Server{Handler: http.HandlerFunc(s.serve), ReadHeaderTimeout: time.Minute, Protocols: new(http.Protocols)}
	s.http.Protocols.SetHTTP1(true)
	// The AWS SDK for JavaScript speaks nothing else to a model.
	s.http.Protocols.SetUnencryptedHTTP2(true)
	go func() { _ = s.http.Serve(listener) }()
	return s
}

// Close drops every connection.
func (s *Server) Close() { _ = s.http.Close() }

// KeepNoConnections closes each connection after its answer.
func (s *Server) KeepNoConnections() { s.http.SetKeepAlivesEnabled(false) }

// Attach sends requests to call until detach. That waits for the calls in
// flight, such as a stream that its client has left; cancel ctx to give them up.
func (s *Server) Attach(ctx context.Context, call Call) (detach func()) {
	attached := &session{ctx: ctx, call: call, flights: map[*flight]bool{}, ended: make(chan struct{})}
	s.mutex.Lock()
	defer s.mutex.Unlock()
	s.session = attached
	return sync.OnceFunc(func() {
		s.mutex.Lock()
		if s.session == attached {
			s.session = nil
		}
		s.mutex.Unlock()
		close(attached.ended)
		attached.calls.Wait()
	})
}

func (s *Server) serve(w http.ResponseWriter, r *http.Request) {
	if strings.HasPrefix(r.URL.Path, toolsPrefix) {
		s.serveTool(w, r)
		return
	}
	moveKeyToHeader(r)
	if asksForModels(r) && len(s.models) > 0 && s.holdsKey(r) {
		s.listModels(w)
		return
	}
	dialect, route := apis.Accept(r)
	out := newResponder(w, dialect, route.Path)
	if route.Answer != nil && s.holdsKey(r) {
		out.finish(Response{Status: http.StatusOK, ContentType: "application/json", Body: route.Answer})
		return
	}
	request, refusal := s.read(w, r, route)
	s.mutex.Lock()
	attached := s.session
	if refusal == nil && attached == nil {
		refusal = refuse(http.StatusBadRequest, "a model was called outside a step; call models only while handling `step`")
	} else if refusal == nil {
		attached.calls.Add(1)
	}
	s.mutex.Unlock()
	if refusal == nil {
		attached.answer(r.Context(), out, request)
		return
	}
	if r.Context().Err() == nil {
		s.noteRefusal(r, route, refusal)
	}
	out.writeError(*refusal)
}

func refuse(status int, format string, args ...any) *wire.Error {
	return &wire.Error{Status: status, Code: "refused", Message: fmt.Sprintf(format, args...)}
}

func (s *Server) read(w http.ResponseWriter, r *http.Request, route wire.Route) (Request, *wire.Error) {
	switch {
	// A client that can do without one takes this status to mean that it should.
	case wantsWebsocket(r):
		return Request{}, refuse(http.StatusUpgradeRequired, "a websocket is not recorded; let the client use HTTP")
	case route.Refusal != "":
		return Request{}, refuse(http.StatusBadRequest, "%s", route.Refusal)
	case !s.holdsKey(r):
		return Request{}, refuse(http.StatusUnauthorized, "a request came without the recorder's throwaway key; let the client take its key from %s", usualVariables(keyOf))
	case asksForModels(r):
		return Request{}, refuse(http.StatusNotFound, "a provider's list of models is not recorded; give --models FILE, and its names are listed")
	case route.Path == "":
		return Request{}, refuse(http.StatusNotFound, "%.20s %.200q is not recorded; the recorder serves %s", r.Method, r.URL.Path, servedPaths())
	}
	body, err := io.ReadAll(http.MaxBytesReader(w, r.Body, maxRequestBytes))
	if endpoint, _ := apis.At(route.Path); len(body) == 0 && endpoint.Modelless {
		body = []byte("{}")
	}
	switch {
	case errors.As(err, new(*http.MaxBytesError)):
		return Request{}, refuse(http.StatusRequestEntityTooLarge, "a request is larger than the limit of %d MiB", maxRequestBytes>>20)
	case err != nil || !wire.IsObject(body):
		return Request{}, refuse(http.StatusBadRequest, "a request's body is not a JSON object in UTF-8; send it as one, uncompressed")
	}
	body = s.Steady(body)
	// The key differs on every run, so a prompt that quotes it would never replay.
	if key := []byte(s.Key); bytes.Contains(body, key) {
		body = bytes.ReplaceAll(body, key, []byte("[key]"))
	}
	maps.DeleteFunc(r.Header, func(name string, _ []string) bool { return wire.IsOwnHeader(name) })
	maps.Copy(r.Header, route.Header)
	role := strings.TrimPrefix(cmp.Or(route.Model, gjson.GetBytes(body, "model").Str), route.ModelPrefix)
	return Request{Role: role, Path: route.Path, Body: body, Header: r.Header}, nil
}

func servedPaths() string {
	var paths []string
	for _, d := range apis.All {
		for _, e := range d.Endpoints {
			if e.Use != wire.Manage && !slices.Contains(paths, e.Path) {
				paths = append(paths, e.Path)
			}
		}
	}
	return strings.Join(paths, ", ")
}

// moveKeyToHeader undoes wire.KeyMark.
func moveKeyToHeader(r *http.Request) {
	first, rest, _ := strings.Cut(strings.TrimPrefix(r.URL.Path, "/"), "/")
	if strings.HasPrefix(first, keyPrefix) {
		r.URL.Path = "/" + rest
		r.Header.Set("Authorization", "Bearer "+first)
	}
}

func (s *Server) holdsKey(r *http.Request) bool {
	offered := []string{r.URL.Query().Get("key")}
	for _, name := range wire.CredentialHeaders {
		value := r.Header.Get(name)
		offered = append(offered, value[strings.IndexByte(value, ' ')+1:])
	}
	return slices.ContainsFunc(offered, func(key string) bool { return subtle.ConstantTimeCompare([]byte(key), []byte(s.Key)) == 1 })
}
