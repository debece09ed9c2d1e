// Package mockbatch is a mock of the batch APIs of OpenAI, Anthropic and Gemini, for tests only.
// It follows the vendors' documents and the types of their SDKs, and shares no code with the recorder.
package mockbatch

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/tidwall/gjson"
)

type object = map[string]any

// The moments at which Server.At is called.
const (
	// Sending is before a batch is taken, and Sent is after that and before the reply.
	Sending = "sending"
	Sent    = "sent"
	Polling = "polling"
	Listing = "listing"
	// Fetching is before results are given in a request of their own.
	Fetching = "fetching"
)

// Expire is the status with which Server.Model leaves an item untried.
const Expire = 499

// pageSize is small, so that a list has pages.
const pageSize = 2

var itemID = regexp.MustCompile(`^[a-zA-Z0-9_-]{1,64}$`)

// Server serves the three APIs at their usual paths.
type Server struct {
	// Model answers each item as if it had come alone, when its batch is taken. It gets all other requests too.
	Model http.Handler
	// At, if set, may return a status with which that request fails.
	At func(moment string) (status int)
	// Polls is how many times a batch is found running before it ends.
	Polls int

	routes  *http.ServeMux
	routing sync.Once

	mutex   sync.Mutex
	files   map[string][]byte
	batches []*batch
}

type batch struct {
	id, label, path, inputFile string
	items                      []item
	polls                      int
}

type item struct {
	id      string
	request string
	status  int
	answer  json.RawMessage
}

// Sizes counts the items of each batch so far.
func (s *Server) Sizes() (sizes []int) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	for _, b := range s.batches {
		sizes = append(sizes, len(b.items))
	}
	return sizes
}

func (s *Server) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	s.routing.Do(func() {
		s.files = map[string][]byte{}
		s.routes = http.NewServeMux()
		s.routes.Handle("/", s.Model)
		s.routeOpenAI()
		s.routeAnthropic()
		s.routeGemini()
	})
	s.routes.ServeHTTP(w, r)
}

// A refusal is a handler's error.
type refusal struct {
	status  int
	message string
}

func invalid(format string, args ...any) refusal {
	return refusal{http.StatusBadRequest, fmt.Sprintf(format, args...)}
}

var notFound = refusal{http.StatusNotFound, "not found"}

// handle routes to a handler that returns a refusal, bytes, or a value to give as JSON.
func (s *Server) handle(pattern, moment string, handler func(*http.Request) any) {
	s.routes.HandleFunc(pattern, func(w http.ResponseWriter, r *http.Request) {
		// A client that dies while it sends has sent nothing.
		body, err := io.ReadAll(r.Body)
		if err != nil {
			return
		}
		r.Body = io.NopCloser(bytes.NewReader(body))
		result := s.interfere(moment)
		if result == nil {
			s.mutex.Lock()
			result = handler(r)
			s.mutex.Unlock()
		}
		if _, isRefused := result.(refusal); moment == Sending && !isRefused {
			if failure := s.interfere(Sent); failure != nil {
				result = failure
			}
		}
		write(w, result)
	})
}

func (s *Server) interfere(moment string) any {
	if s.At == nil || moment == "" {
		return nil
	}
	if status := s.At(moment); status != 0 {
		return refusal{status, "not now"}
	}
	return nil
}

func write(w http.ResponseWriter, result any) {
	w.Header().Set("Content-Type", "application/json")
	switch result := result.(type) {
	case refusal:
		w.WriteHeader(result.status)
		_ = json.NewEncoder(w).Encode(object{"type": "error", "error": object{"type": "invalid_request_error", "code": result.status, "message": result.message}})
	case []byte:
		w.Header().Set("Content-Type", "application/octet-stream")
		_, _ = w.Write(result)
	default:
		_ = json.NewEncoder(w).Encode(result)
	}
}

func readJSON(r *http.Request) gjson.Result {
	body, _ := io.ReadAll(r.Body)
	if !gjson.ValidBytes(body) {
		return gjson.Result{}
	}
	return gjson.ParseBytes(body)
}

// take answers a batch's items, and describes it.
func (s *Server) take(r *http.Request, b *batch, prefix string, most int, describe func(*http.Request, *batch) object) any {
	if len(b.items) == 0 || len(b.items) > most {
		return invalid("a batch has from 1 to %d requests", most)
	}
	seen := map[string]bool{}
	for _, it := range b.items {
		if !itemID.MatchString(it.id) || seen[it.id] || !gjson.Parse(it.request).IsObject() || gjson.Get(it.request, "stream").Bool() {
			return invalid("the request %q is not valid, or its id is not unique", it.id)
		}
		seen[it.id] = true
	}
	for i := range b.items {
		alone := httptest.NewRequest(http.MethodPost, b.path, strings.NewReader(b.items[i].request))
		alone.Header = r.Header
		response := httptest.NewRecorder()
		s.Model.ServeHTTP(response, alone)
		b.items[i].status = response.Code
		b.items[i].answer = response.Body.Bytes()
	}
	// Results come in no promised order.
	slices.Reverse(b.items)
	b.id = prefix + strconv.Itoa(len(s.batches)+1)
	s.batches = append(s.batches, b)
	return describe(r, b)
}

func (s *Server) hasEnded(b *batch) bool { return b.polls > s.Polls }

func (s *Server) find(id string) *batch {
	if i := slices.IndexFunc(s.batches, func(b *batch) bool { return b.id == id }); i >= 0 {
		return s.batches[i]
	}
	return nil
}

func (s *Server) poll(r *http.Request, id string, describe func(*http.Request, *batch) object) any {
	b := s.find(id)
	if b == nil {
		return notFound
	}
	b.polls++
	return describe(r, b)
}

// page lists one API's batches that are older than one of them, newest first. It names the last if more follow.
func (s *Server) page(r *http.Request, prefix, after string, describe func(*http.Request, *batch) object) (page []object, last string) {
	page = []object{}
	for _, b := range slices.Backward(s.batches) {
		switch {
		case b.id == after:
			after = ""
		case after != "" || !strings.HasPrefix(b.id, prefix):
		case len(page) == pageSize:
			return page, last
		default:
			page = append(page, describe(r, b))
			last = b.id
		}
	}
	return page, ""
}

func (b *batch) count(status func(int) bool) (items int) {
	for _, it := range b.items {
		if status(it.status) {
			items++
		}
	}
	return items
}

func isOK(status int) bool      { return status == http.StatusOK }
func isExpired(status int) bool { return status == Expire }
func isFailed(status int) bool  { return !isOK(status) && !isExpired(status) }

func lines(values []object) []byte {
	var all bytes.Buffer
	for _, value := range values {
		_ = json.NewEncoder(&all).Encode(value)
	}
	return all.Bytes()
}
