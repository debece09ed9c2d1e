package wire

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"iter"
	"slices"

	"github.com/tidwall/gjson"
)

// StreamType is the content type of server-sent events.
const StreamType = "text/event-stream"

// ErrCut marks a stream that ended before its closing event.
var ErrCut = errors.New("the stream was cut off before its end")

// EventLength returns the length of the first event in data with its blank
// line, or zero if that has not come yet. The first from bytes hold no event's end.
func EventLength(data []byte, from int) int {
	for i := max(from-2, 0); ; {
		n := bytes.IndexByte(data[i:], '\n')
		if n < 0 {
			return 0
		}
		switch i += n + 1; {
		case bytes.HasPrefix(data[i:], []byte("\n")):
			return i + 1
		case bytes.HasPrefix(data[i:], []byte("\r\n")):
			return i + 2
		}
	}
}

// Events cuts a stream into pieces that join up to the same bytes.
func Events(body []byte) iter.Seq[[]byte] {
	return func(yield func([]byte) bool) {
		for rest := body; len(rest) > 0; {
			n := EventLength(rest, 0)
			if n == 0 {
				n = len(rest)
			}
			if !yield(rest[:n]) {
				return
			}
			rest = rest[n:]
		}
	}
}

// An Event is one of a stream's.
type Event struct {
	Name string
	Data []byte
}

// Get returns a field of the event's JSON.
func (e Event) Get(path string) gjson.Result { return gjson.GetBytes(e.Data, path) }

// IsDone knows the mark with which OpenAI's streams end, and those of gateways to any API.
func (e Event) IsDone() bool { return string(bytes.TrimSpace(e.Data)) == "[DONE]" }

// Append writes the event, whose Data must be one line.
func (e Event) Append(out []byte) []byte {
	if e.Name != "" {
		out = fmt.Appendf(out, "event: %s\n", e.Name)
	}
	return fmt.Appendf(out, "data: %s\n\n", e.Data)
}

// ParseEvent reads one of the pieces that Events gives.
func ParseEvent(raw []byte) (e Event) {
	for line := range bytes.Lines(bytes.TrimPrefix(raw, []byte("\uFEFF"))) {
		field, value, _ := bytes.Cut(bytes.TrimRight(line, "\r\n"), []byte(":"))
		value = bytes.TrimPrefix(value, []byte(" "))
		switch {
		case string(field) == "event":
			e.Name = string(value)
		case string(field) == "error":
			// llama.cpp reports a failure in a field of its own.
			e = Event{Name: "error", Data: value}
		case string(field) == "data" && e.Data == nil:
			e.Data = value
		case string(field) == "data":
			e.Data = bytes.Join([][]byte{e.Data, value}, []byte("\n"))
		}
	}
	return e
}

func (e Event) isDelta() bool {
	return bytes.Contains(e.Data, []byte(`"delta"`)) || bytes.Contains(e.Data, []byte(`"parts"`))
}

// failure returns the error that an event reports, if it does.
func (e Event) failure() *Error {
	kind := e.Get("type").Str
	if e.Name == "error" || kind == "error" || kind == "response.failed" || e.Get("error").Type != gjson.Null {
		return ReadError(0, e.Data)
	}
	return nil
}

// Ends reports whether an event is the last of its stream, for good or ill.
func (e *Endpoint) Ends(event Event) bool {
	return event.IsDone() || event.failure() != nil || e.Closes != nil && e.Closes(event)
}

// IsStream tells server-sent events from JSON.
func IsStream(body []byte) bool {
	field, _, found := bytes.Cut(bytes.TrimLeft(body[:min(len(body), 64)], "\uFEFF\r\n"), []byte(":"))
	switch string(field) {
	case "", "data", "event", "id", "retry", "error":
		return found
	}
	return false
}

// readStream needs the closing event. It also takes any whole ones after that, where usage may come.
func (e *Endpoint) readStream(body []byte) (Reply, error) {
	if e.ReadStream == nil {
		return Reply{}, fmt.Errorf("the response to %s is a stream, which that API does not have", e.Path)
	}
	var events []Event
	closed := false
	for raw := range Events(body) {
		event := ParseEvent(raw)
		failure := event.failure()
		switch valid := IsJSON(event.Data); {
		case event.IsDone(), closed && (failure != nil || !valid):
			return e.ReadStream(events)
		case failure != nil:
			// Once the model has begun to write, the request was not at fault, and another try may end well.
			if failure.Rejects() && slices.ContainsFunc(events, Event.isDelta) {
				failure.Status = 0
			}
			return Reply{}, failure
		case valid:
			events = append(events, event)
			closed = closed || e.Ends(event)
		case EventLength(raw, 0) == 0:
			return Reply{}, ErrCut
		case len(event.Data) > 0:
			return Reply{}, fmt.Errorf("an event of the stream is not JSON: %.200q", event.Data)
		}
	}
	if !closed {
		return Reply{}, ErrCut
	}
	return e.ReadStream(events)
}

// A Framing carries a stream in some other form than server-sent events.
type Framing struct {
	ContentType string
	// Length is as EventLength, for frames.
	Length func(data []byte, from int) int
	// Decode turns a frame into an event, and Encode turns that back.
	Decode func(frame []byte) ([]byte, error)
	Encode func(event []byte) []byte
}

var serverSent = &Framing{
	ContentType: StreamType,
	Length:      EventLength,
	Decode:      func(frame []byte) ([]byte, error) { return frame, nil },
	Encode:      func(event []byte) []byte { return event },
}

// Frames returns the form of the endpoint's streams.
func (e *Endpoint) Frames() *Framing { return cmp.Or(e.Framing, serverSent) }
