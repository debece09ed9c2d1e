// Package mockmodel is a model server on loopback, for tests and benchmarks only.
package mockmodel

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"

	"github.com/tidwall/gjson"
)

// Request is one request as the server saw it.
type Request struct {
	Path   string
	Header http.Header
	Body   gjson.Result
	// Number counts the server's requests from 1.
	Number int
}

// LastText returns the text of the request's last message.
func (r Request) LastText() string { return r.Body.Get("messages.@reverse.0.content").String() }

// Server answers Chat Completions and Messages requests.
type Server struct {
	*httptest.Server

	mutex    sync.Mutex
	requests []Request
}

// Handle starts a server that leaves the whole response to respond. Close it after use.
func Handle(respond func(http.ResponseWriter, Request)) *Server {
	s := &Server{}
	s.Server = httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		s.mutex.Lock()
		request := Request{Path: r.URL.Path, Header: r.Header, Body: gjson.ParseBytes(body), Number: len(s.requests) + 1}
		s.requests = append(s.requests, request)
		s.mutex.Unlock()
		w.Header().Set("Content-Type", "application/json")
		respond(w, request)
	}))
	return s
}

// Say starts a server that replies with the text that reply returns.
func Say(reply func(Request) string) *Server {
	return Handle(func(w http.ResponseWriter, r Request) { Reply(w, r, reply(r)) })
}

// Reply writes a successful response in the request's API, with 10 tokens in and 2 out.
func Reply(w io.Writer, r Request, text string) {
	quoted, _ := json.Marshal(text)
	format := `{"model":%s,"choices":[{"message":{"role":"assistant","content":%s},"finish_reason":"stop"}],"usage":{"prompt_tokens":10,"completion_tokens":2}}`
	if strings.HasSuffix(r.Path, "/messages") {
		format = `{"model":%s,"content":[{"type":"text","text":%s}],"stop_reason":"end_turn","usage":{"input_tokens":10,"output_tokens":2}}`
	}
	fmt.Fprintf(w, format, r.Body.Get("model").Raw, quoted)
}

// Requests returns the requests so far.
func (s *Server) Requests() []Request {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	return s.requests[:len(s.requests):len(s.requests)]
}
