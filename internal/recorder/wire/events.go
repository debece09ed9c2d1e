package wire

import (
	"bytes"
	"errors"
	"fmt"
	"iter"

	"github.com/tidwall/gjson"
)

// StreamType is the content type of server-sent events.
const StreamType = "text/event-stream"

// ErrCut marks a stream that ended before its closing event.
var ErrCut = errors.New("the stream was cut off before its end")

const chatDone = "[DONE]"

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

type event struct {
	name string
	data []byte
}

func parseEvent(raw []byte) (e event) {
	for line := range bytes.Lines(bytes.TrimPrefix(raw, []byte("\uFEFF"))) {
		field, value, _ := bytes.Cut(bytes.TrimRight(line, "\r\n"), []byte(":"))
		switch value = bytes.TrimPrefix(value, []byte(" ")); {
		case string(field) == "event":
			e.name = string(value)
		case string(field) == "error":
			// llama.cpp reports a failure in a field of its own.
			e.name, e.data = "error", value
		case string(field) == "data" && e.data == nil:
			e.data = value
		case string(field) == "data":
			e.data = bytes.Join([][]byte{e.data, value}, []byte("\n"))
		}
	}
	return e
}

// ending reports whether an event closes its stream, and the error if it does so with one.
func (e event) ending() (bool, error) {
	kind := gjson.GetBytes(e.data, "type").Str
	switch {
	case e.name == "error", kind == "error", kind == "response.failed", gjson.GetBytes(e.data, "error").Type != gjson.Null:
		return true, fmt.Errorf("%w: %s", ErrProvider, ErrorMessage(e.data))
	case kind == "message_stop", kind == "response.completed", kind == "response.incomplete":
		return true, nil
	}
	return string(bytes.TrimSpace(e.data)) == chatDone, nil
}

// Closes reports whether an event is the last of its stream, for good or ill.
func Closes(raw []byte) bool {
	closes, _ := parseEvent(raw).ending()
	return closes
}

func isStream(body []byte) bool {
	field, _, found := bytes.Cut(bytes.TrimLeft(body[:min(len(body), 64)], "\uFEFF\r\n"), []byte(":"))
	switch string(field) {
	case "", "data", "event", "id", "retry", "error":
		return found
	}
	return false
}

// payloads returns the JSON of each event up to the closing one, which must be there.
func payloads(body []byte) ([]gjson.Result, error) {
	var all []gjson.Result
	for raw := range Events(body) {
		e := parseEvent(raw)
		closes, err := e.ending()
		switch valid := gjson.ValidBytes(e.data); {
		case err != nil:
			return nil, err
		case valid:
			all = append(all, gjson.ParseBytes(e.data))
		case EventLength(raw, 0) == 0 && string(e.data) != chatDone:
			return nil, ErrCut
		case len(e.data) > 0 && !closes:
			return nil, fmt.Errorf("an event of the stream is not JSON: %.200q", e.data)
		}
		if closes {
			return all, nil
		}
	}
	return nil, ErrCut
}

func parseStream(path string, body []byte) (Reply, error) {
	events, err := payloads(body)
	switch {
	case err != nil:
		return Reply{}, err
	case path == ChatPath:
		return parseChatStream(events)
	case path == MessagesPath:
		return parseMessagesStream(events)
	case path == ResponsesPath:
		return parseResponsesStream(events)
	default:
		return Reply{}, fmt.Errorf("the response to %s is a stream, which that API does not have", path)
	}
}
