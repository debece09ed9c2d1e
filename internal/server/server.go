// Package server is `forklab serve`: an HTTP API over a lab's store, and the pages that use it.
//
// It keeps no state but the runs that it has started and a cache of reports, so
// the command line can use the same store at the same time.
package server

import (
	"bytes"
	"cmp"
	"context"
	"embed"
	"errors"
	"net/http"
	"path/filepath"
	"time"

	"github.com/forklab/forklab/harness"
	"github.com/forklab/forklab/internal/reports/ui"
)

const apiPrefix = "/api/v1"

//go:embed pages
var pages embed.FS

// Config says what a server serves, and to whom.
type Config struct {
	Lab harness.Lab
	// Root is the folder under which it may run scenarios.
	Root  string
	Token string
	// Hosts are the names and addresses that it answers to, beside those of loopback.
	Hosts []string
	// QueryCommand starts a process that calls AnswerQuery.
	QueryCommand []string
	// QueryTime limits one query, by default to 30 seconds.
	QueryTime time.Duration
}

// Server handles requests. Close it after use.
type Server struct {
	Config
	api     *http.ServeMux
	shell   []byte
	jobs    *jobs
	views   *viewCache
	queries chan struct{}
}

// New makes a server. Cancelling ctx stops the runs that it has started.
func New(ctx context.Context, config Config) (*Server, error) {
	if config.Token == "" {
		return nil, errors.New("the server needs a token")
	}
	s := &Server{Config: config, api: http.NewServeMux(), jobs: newJobs(ctx), views: &viewCache{}, queries: make(chan struct{}, maxQueries)}
	s.QueryTime = cmp.Or(s.QueryTime, 30*time.Second)
	var err error
	if s.Root, err = realPath(config.Root); err != nil {
		return nil, err
	}
	var shell bytes.Buffer
	page := ui.Page{Title: "forklab", Start: "startLab();", Extra: pages, Connects: true, Fallback: "These pages need JavaScript."}
	if err := page.Write(&shell); err != nil {
		return nil, err
	}
	s.shell = shell.Bytes()
	for _, r := range s.routes() {
		s.api.Handle(r.method+" "+apiPrefix+r.path, r)
	}
	s.api.HandleFunc("/", s.noRoute)
	return s, nil
}

func realPath(path string) (string, error) {
	path, err := filepath.Abs(path)
	if err != nil {
		return "", err
	}
	return filepath.EvalSymlinks(path)
}

// Close stops the runs that the server started, which can be resumed, and waits for them.
func (s *Server) Close() {
	s.jobs.close()
	s.views.close()
}

func (s *Server) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	for name, value := range responseHeaders {
		w.Header().Set(name, value)
	}
	if err := s.checkCaller(r); err != nil {
		writeError(w, err)
		return
	}
	// The page holds no data: its script sends the token with every call.
	if r.URL.Path == "/" && (r.Method == http.MethodGet || r.Method == http.MethodHead) {
		w.Header().Set("Content-Type", "text/html; charset=utf-8")
		_, _ = w.Write(s.shell)
		return
	}
	if err := s.checkToken(r); err != nil {
		w.Header().Set("WWW-Authenticate", "Bearer")
		writeError(w, err)
		return
	}
	s.api.ServeHTTP(w, r)
}

func (s *Server) noRoute(w http.ResponseWriter, r *http.Request) {
	other := r.Clone(r.Context())
	for _, other.Method = range []string{http.MethodGet, http.MethodPost} {
		if _, pattern := s.api.Handler(other); pattern != "/" {
			w.Header().Set("Allow", other.Method)
			writeError(w, refuse(http.StatusMethodNotAllowed, "this route does not take %s; use %s", r.Method, other.Method))
			return
		}
	}
	writeError(w, refuse(http.StatusNotFound, "there is no such route; %s/openapi.json lists them", apiPrefix))
}
