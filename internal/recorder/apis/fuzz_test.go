package apis

import (
	"bytes"
	"reflect"
	"slices"
	"testing"
	"unicode/utf8"

	"github.com/forklab/forklab/internal/recorder/wire"
)

var streamSeeds = []string{
	`data: {"model":"m","choices":[{"index":0,"delta":{"content":"see /tm"}}]}` + "\n\n" +
		`data: {"choices":[{"index":0,"delta":{"content":"p/x é","tool_calls":[{"index":0,"id":"c","function":{"name":"f","arguments":"{}"}}]},"finish_reason":"stop"}],"usage":{"prompt_tokens":3,"completion_tokens":2}}` + "\n\n" +
		"data: [DONE]\n\n",
	"event: message_start\r\n" + `data: {"type":"message_start","message":{"model":"m","content":[],"usage":{"input_tokens":3}}}` + "\r\n\r\n" +
		`data: {"type":"content_block_start","index":0,"content_block":{"type":"text","text":""}}` + "\n\n" +
		`data: {"type":"content_block_delta","index":0,"delta":{"type":"text_delta","text":"/tmp"}}` + "\n\n" +
		`data: {"type":"content_block_delta","index":0,"delta":{"type":"text_delta","text":"/x"}}` + "\n\n" +
		`data: {"type":"content_block_start","index":1,"content_block":{"type":"tool_use","id":"t","name":"f","input":{}}}` + "\n\n" +
		`data: {"type":"content_block_delta","index":1,"delta":{"type":"input_json_delta","partial_json":"{\"a\":1}"}}` + "\n\n" +
		`data: {"type":"message_delta","delta":{"stop_reason":"end_turn"},"usage":{"output_tokens":2}}` + "\n\n" +
		`data: {"type":"message_stop"}` + "\n\n",
	`data: {"type":"response.output_text.delta","output_index":0,"delta":"hi"}` + "\n\n" +
		`data: {"type":"response.completed","response":{"status":"completed","output":[{"type":"message","content":[{"type":"output_text","text":"hi"}]}],"usage":{"input_tokens":3,"output_tokens":1}}}` + "\n\n",
	": ping\n\nevent: error\n" + `data: {"error":{"message":"overloaded"}}` + "\n\n",
}

func FuzzStream(f *testing.F) {
	for _, seed := range streamSeeds {
		f.Add([]byte(seed), uint8(7))
	}
	f.Fuzz(func(t *testing.T, body []byte, packet uint8) {
		events := slices.Collect(wire.Events(body))
		if !bytes.Equal(bytes.Join(events, nil), body) {
			t.Fatalf("the events do not join up: %q", events)
		}
		if arrived := eventsInPackets(body, int(packet)+1); !slices.EqualFunc(arrived, events, bytes.Equal) {
			t.Fatalf("in packets the events are %q, and whole %q", arrived, events)
		}
		for _, e := range streamingEndpoints() {
			path := e.Path
			reply, err := e.Answer(200, body, nil)
			if err != nil || !utf8.Valid(body) || !bytes.HasPrefix(body, []byte("data:")) && !bytes.HasPrefix(body, []byte("event:")) {
				continue
			}
			if reply.Outcome == "" {
				t.Fatalf("%s: the reply has no outcome", path)
			}
			last := slices.IndexFunc(events, func(raw []byte) bool { return e.Ends(wire.ParseEvent(raw)) })
			if last < 0 {
				t.Fatalf("%s: a stream that never closes is taken for %+v", path, reply)
			}
			if cut, err := e.Answer(200, bytes.Join(events[:last], nil), nil); err == nil {
				t.Fatalf("%s: without its closing event the stream is taken for %+v", path, cut)
			}
			if kept, err := e.Answer(200, slices.Concat([]byte(": ping\n\n"), body), nil); err != nil || !reflect.DeepEqual(kept, reply) {
				t.Fatalf("%s: a comment turns %+v into %+v (%v)", path, reply, kept, err)
			}
		}
		if gathered := wire.Gather(body, "/tmp/x"); len(slices.Collect(wire.Events(gathered))) != len(events) {
			t.Fatalf("gathering changed the events: %q", gathered)
		}
	})
}

// eventsInPackets cuts a stream as it arrives, size bytes at a time.
func eventsInPackets(body []byte, size int) (events [][]byte) {
	var waiting []byte
	for packet := range slices.Chunk(body, size) {
		searched := len(waiting)
		waiting = append(waiting, packet...)
		for n := wire.EventLength(waiting, searched); n > 0; n = wire.EventLength(waiting, 0) {
			events = append(events, waiting[:n])
			waiting = waiting[n:]
		}
	}
	if len(waiting) > 0 {
		events = append(events, waiting)
	}
	return events
}

func streamingEndpoints() (all []*wire.Endpoint) {
	for _, d := range All {
		for _, e := range d.Endpoints {
			if e.ReadStream != nil && !slices.Contains(all, e) {
				all = append(all, e)
			}
		}
	}
	return all
}
