package loopback

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"

	"github.com/tidwall/gjson"

	"github.com/forklab/forklab/internal/recorder/toolbox"
	"github.com/forklab/forklab/internal/recorder/wire"
)

// functionMessage is what a program posts: first a use, and then, if it is told to run that, the result.
// docs/mind-protocol.md describes the exchange.
type functionMessage struct {
	Name      string          `json:"name"`
	Arguments json.RawMessage `json:"arguments"`
	Result    json.RawMessage `json:"result"`
	// Problem says why the use or its result cannot be written. It fails the run, even if the program swallows its own error.
	Problem string `json:"problem"`
}

// serveFunction takes a use, or with a ticket the result of one.
func (s *Server) serveFunction(w http.ResponseWriter, r *http.Request, ticket string) {
	var message functionMessage
	body, err := io.ReadAll(http.MaxBytesReader(w, r.Body, maxRequestBytes))
	if errors.As(err, new(*http.MaxBytesError)) {
		message.Problem = fmt.Sprintf("its JSON is larger than the limit of %d MiB", maxRequestBytes>>20)
	} else if err != nil || !wire.IsObject(body) || json.Unmarshal(body, &message) != nil {
		message.Problem = "post one JSON object in UTF-8"
	}
	if ticket == "" {
		s.useFunction(w, r, message)
	} else if waiting, ok := s.running.LoadAndDelete(ticket); ok {
		waiting.(chan functionMessage) <- message
	} else {
		http.Error(w, "forklab: no use is waiting for this result", http.StatusGone)
	}
}

func (s *Server) useFunction(w http.ResponseWriter, r *http.Request, use functionMessage) {
	say := func(key string, value any) {
		_, _ = fmt.Fprintf(w, "%s\n", wire.PlainJSON(wire.Object{key: value}))
		_ = http.NewResponseController(w).Flush()
	}
	if use.Problem == "" && (use.Name == "" || !wire.IsObject(use.Arguments)) {
		use.Problem = "post its `name`, and its `arguments` as an object"
	}
	if use.Problem != "" {
		refusal := fmt.Sprintf("a use of the function %.100q cannot be recorded: %.1000s", use.Name, use.Problem)
		s.addRefusal(Refusal{Message: refusal})
		say("error", refusal)
		return
	}
	attached := s.enter()
	if attached == nil {
		say("error", s.refuseIdleUse().Error())
		return
	}
	defer attached.calls.Done()
	run := func(ctx context.Context, unrun int) (json.RawMessage, error) {
		ticket := rand.Text()
		results := make(chan functionMessage, 1)
		s.running.Store(ticket, results)
		defer s.running.Delete(ticket)
		say("run", wire.Object{"ticket": ticket, "unrun": unrun})
		select {
		case message := <-results:
			return message.result()
		case <-r.Context().Done():
			return nil, errors.New("it was cancelled, or its program ended")
		case <-attached.ended:
			return nil, errors.New("it was still running when its step or test ended")
		case <-ctx.Done():
			return nil, ctx.Err()
		}
	}
	asked := wire.PlainJSON(wire.Object{"method": toolbox.CallTool, "params": wire.Object{"name": use.Name, "arguments": use.Arguments}})
	answered, err := attached.call(toolbox.WithRunner(attached.ctx, run), Request{Role: toolbox.Functions, Path: toolbox.Path, Body: s.Steady(asked)})
	if err != nil {
		say("error", err.Error())
		return
	}
	say("result", json.RawMessage(gjson.GetBytes(answered.Body, "result").Raw))
}

func (m functionMessage) result() (json.RawMessage, error) {
	if m.Problem != "" {
		return nil, fmt.Errorf("%.1000s", m.Problem)
	}
	if !wire.IsObject(m.Result) {
		return nil, errors.New("post its `result` as an object")
	}
	return m.Result, nil
}
