package bedrock

import (
	"bytes"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/aws/aws-sdk-go-v2/aws/protocol/eventstream"

	"github.com/forklab/forklab/internal/recorder/wire"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func decodeAll(stream []byte) (events []byte, err error) {
	for len(stream) > 0 {
		n := frameLength(stream, 0)
		if n == 0 {
			n = len(stream)
		}
		event, err := decodeFrame(stream[:n])
		if err != nil {
			return nil, err
		}
		events = append(events, event...)
		stream = stream[n:]
	}
	return events, nil
}

func encodeAll(events []byte) (stream []byte) {
	for event := range wire.Events(events) {
		stream = append(stream, encodeFrame(event)...)
	}
	return stream
}

const thinkingStream = `event: contentBlockDelta
data: {"contentBlockIndex":0,"delta":{"reasoningContent":{"text":"hm"}}}

event: contentBlockDelta
data: {"contentBlockIndex":0,"delta":{"reasoningContent":{"signature":"sig"}}}

event: contentBlockDelta
data: {"contentBlockIndex":1,"delta":{"text":"\n"}}

event: contentBlockStart
data: {"contentBlockIndex":2,"start":{"toolUse":{"toolUseId":"t","name":"f"}}}

event: messageStop
data: {"stopReason":"tool_use"}

event: metadata
data: {"usage":{"inputTokens":3,"outputTokens":2,"cacheWriteInputTokens":9,"cacheDetails":[{"ttl":"1h","inputTokens":7},{"ttl":"5m","inputTokens":2}]}}

`

func TestAStreamKeepsItsReasoningAndItsLateUsage(t *testing.T) {
	reply := must(converse.Answer(http.StatusOK, []byte(thinkingStream), nil))
	const signed = `[{"reasoningContent":{"reasoningText":{"signature":"sig","text":"hm"}}},{"toolUse":{"toolUseId":"t","name":"f","input":{}}}]`
	if string(reply.Signed) != signed || reply.Outcome != wire.ToolOnly || reply.ToolCalls[0].Arguments != "{}" || reply.Usage.LongCacheWrite != 7 {
		t.Errorf("got %+v, signed as %s", reply, reply.Signed)
	}
	withoutUsage, _, _ := strings.Cut(thinkingStream, "event: metadata")
	if _, err := converse.Answer(http.StatusOK, []byte(withoutUsage), nil); !errors.Is(err, wire.ErrCut) {
		t.Errorf("a stream without its usage gave %v", err)
	}
}

func TestNoDamagedOrCutStreamIsAnAnswer(t *testing.T) {
	stream := encodeAll([]byte(thinkingStream))
	for i := range stream {
		damaged := bytes.Clone(stream)
		damaged[i] ^= 0x10
		if _, err := decodeAll(damaged); err == nil {
			t.Fatalf("damage at byte %d goes unnoticed", i)
		}
		if events, err := decodeAll(stream[:i]); err == nil {
			if reply, err := converse.Answer(http.StatusOK, events, nil); err == nil {
				t.Fatalf("cut at byte %d, the stream is taken for %+v", i, reply)
			}
		}
	}
}

func TestAnExceptionInAStreamKeepsItsMeaning(t *testing.T) {
	for name, status := range map[string]int{"throttlingException": 429, "validationException": 400, "modelStreamErrorException": 500} {
		message := eventstream.Message{Payload: []byte(`{"message":"no"}`)}
		message.Headers.Set(":message-type", eventstream.StringValue("exception"))
		message.Headers.Set(":exception-type", eventstream.StringValue(name))
		var frame bytes.Buffer
		if err := eventstream.NewEncoder().Encode(&frame, message); err != nil {
			t.Fatal(err)
		}
		event := must(decodeAll(frame.Bytes()))
		_, err := converse.Answer(http.StatusOK, event, nil)
		if reported, ok := errors.AsType[*wire.Error](err); !ok || reported.Status != status || reported.Message != "no" {
			t.Errorf("%s gave %#v", name, err)
		}
		if again := must(decodeAll(encodeAll(event))); !bytes.Equal(again, event) {
			t.Errorf("%s came back as %s", event, again)
		}
	}
}

func TestOutcomes(t *testing.T) {
	for reason, want := range map[string]string{
		"end_turn": wire.OK, "max_tokens": wire.Truncated, "guardrail_intervened": wire.Refused, "malformed_tool_use": wire.UnknownFinish,
	} {
		body := fmt.Appendf(nil, `{"output":{"message":{"content":[{"text":"a"}]}},"stopReason":%q}`, reason)
		if got := must(converse.Answer(http.StatusOK, body, nil)).Outcome; got != want {
			t.Errorf("%s is %s, want %s", reason, got, want)
		}
	}
}
