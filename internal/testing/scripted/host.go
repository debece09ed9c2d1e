// Package scripted is a minds.Host for tests, whose models say what the test tells them to.
package scripted

import (
	"bytes"
	"context"
	"math/rand/v2"
	"net/http"
	"strconv"
	"time"

	"github.com/tidwall/gjson"

	"github.com/forklab/forklab/internal/testing/mockmodel"
	"github.com/forklab/forklab/minds"
)

// Host keeps every event and request.
type Host struct {
	Answer   func(minds.Request) (string, error)
	Clock    time.Time
	Events   []minds.Event
	Requests []minds.Request
}

// Now returns Clock.
func (h *Host) Now() time.Time { return h.Clock }

// NewID numbers by the events so far.
func (h *Host) NewID(prefix string) string { return prefix + strconv.Itoa(len(h.Events)) }

// Rand always starts the same stream.
func (h *Host) Rand() *rand.Rand { return rand.New(rand.NewPCG(1, 2)) }

// Emit keeps the event.
func (h *Host) Emit(event minds.Event) string {
	h.Events = append(h.Events, event)
	return h.NewID("event")
}

// Model serves every role.
func (h *Host) Model(string) (minds.Model, bool) {
	return minds.Model{API: "openai", ID: "scripted"}, true
}

// Call replies with what Answer returns.
func (h *Host) Call(_ context.Context, request minds.Request) (minds.Response, error) {
	h.Requests = append(h.Requests, request)
	text, err := h.Answer(request)
	var body bytes.Buffer
	mockmodel.Reply(&body, mockmodel.Request{Body: gjson.Parse(`{"model":"scripted"}`)}, text)
	return minds.Response{Status: http.StatusOK, Body: body.Bytes()}, err
}

// Reasons returns the `reason` in the payload of each event of a type.
func (h *Host) Reasons(eventType string) (reasons []string) {
	for _, event := range h.Events {
		if event.Type == eventType {
			reasons = append(reasons, gjson.GetBytes(event.Payload, "reason").Str)
		}
	}
	return reasons
}
