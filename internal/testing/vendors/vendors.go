// Package vendors is a strict mock of the five model APIs, for tests only. It follows the
// vendors' documents and the types of their SDKs, and shares no code with the recorder.
//
// Every model in it reasons, and signs its reasoning. Asked "Weather in A and B?", it calls
// the tool `weather` for each city at once, and then reports the results.
package vendors

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"
	"sync"

	"github.com/tidwall/gjson"
)

// Key is the only one that the mock accepts.
const Key = "key-of-the-mock-vendors"

type object = map[string]any

// An api reads a request into the exchange, and words a reply or a rejection.
type api struct {
	read   func(x *exchange, r *http.Request, body gjson.Result)
	answer func(x *exchange, w http.ResponseWriter, reply turn)
	reject func(w http.ResponseWriter, complaint string)
}

// A Visit is one request, as the mock judged it.
type Visit struct {
	Model, System string
	Streamed      bool
	// Complaint is empty if it was answered.
	Complaint string
	// Returned and Lost count the model's earlier turns that came with their reasoning, and without.
	Returned, Lost int
	// LostThisTurn says that the calls which the request answers came without theirs.
	LostThisTurn bool
	// Foreign names the other models whose reasoning is anywhere in the request.
	Foreign []string
}

// Server serves every API at its usual paths. The zero value is ready.
type Server struct {
	mutex  sync.Mutex
	visits []Visit
	// signers has the model behind each signature.
	signers map[string]string
}

// Visits returns the requests so far.
func (s *Server) Visits() []Visit {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	return slices.Clone(s.visits)
}

func apiAt(path string) *api {
	switch {
	case strings.HasSuffix(path, "/chat/completions"):
		return &chat
	case strings.HasSuffix(path, "/v1/responses"):
		return &responses
	case path == "/v1/messages":
		return &anthropic
	case geminiPath.MatchString(path):
		return &gemini
	case bedrockPath.MatchString(path):
		return &bedrock
	}
	return nil
}

func (s *Server) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	served := apiAt(r.URL.Path)
	body, err := io.ReadAll(r.Body)
	if served == nil || err != nil || r.Method != http.MethodPost {
		http.NotFound(w, r)
		return
	}
	x := &exchange{}
	x.require(json.Valid(body), "the body is not JSON")
	served.read(x, r, gjson.ParseBytes(body))
	x.requirePairs()
	reply := x.reply()
	s.note(x, string(body), reply)
	if x.Complaint != "" {
		served.reject(w, x.Complaint)
		return
	}
	served.answer(x, w, reply)
}

func (s *Server) note(x *exchange, body string, reply turn) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	x.countReasoning()
	body = standardBase64(body)
	for signature, model := range s.signers {
		if model != x.Model && strings.Contains(body, signature) {
			x.Foreign = append(x.Foreign, model)
		}
	}
	if s.signers == nil {
		s.signers = map[string]string{}
	}
	s.signers[reply.signature] = x.Model
	s.visits = append(s.visits, x.Visit)
}

func encode(value any) string {
	data, err := json.Marshal(value)
	if err != nil {
		panic(err)
	}
	return string(data)
}

func writeJSON(w http.ResponseWriter, status int, body object) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	fmt.Fprint(w, encode(body))
}

func writeData(w http.ResponseWriter, data string) {
	w.Header().Set("Content-Type", "text/event-stream")
	fmt.Fprintf(w, "data: %s\n\n", data)
}

// writeTyped writes an event whose name is also its `type`.
func writeTyped(w http.ResponseWriter, kind string, fields object) {
	w.Header().Set("Content-Type", "text/event-stream")
	fields["type"] = kind
	fmt.Fprintf(w, "event: %s\ndata: %s\n\n", kind, encode(fields))
}

// pieces cuts a text as a stream would.
func pieces(text string) (all []string) {
	for piece := range slices.Chunk([]rune(text), 9) {
		all = append(all, string(piece))
	}
	return all
}
