package bedrock

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"net/http"
	"regexp"

	"github.com/aws/aws-sdk-go-v2/aws/protocol/eventstream"
	"github.com/tidwall/gjson"

	"github.com/forklab/forklab/internal/recorder/wire"
)

// preludeBytes hold a frame's length, that of its headers, and a checksum of the two.
const preludeBytes = 12

var frames = &wire.Framing{ContentType: "application/vnd.amazon.eventstream", Length: frameLength, Decode: decodeFrame, Encode: encodeFrame}

// streamExceptions are those that the SDKs know in a stream, with the status that each stands for.
var streamExceptions = map[string]int{
	"validationException":         http.StatusBadRequest,
	"throttlingException":         http.StatusTooManyRequests,
	"internalServerException":     http.StatusInternalServerError,
	"modelStreamErrorException":   http.StatusInternalServerError,
	"serviceUnavailableException": http.StatusServiceUnavailable,
}

var eventName = regexp.MustCompile(`^\w{1,100}$`)

func frameLength(data []byte, _ int) int {
	if len(data) < preludeBytes {
		return 0
	}
	length := int(binary.BigEndian.Uint32(data))
	switch {
	case length < preludeBytes || crc32.ChecksumIEEE(data[:8]) != binary.BigEndian.Uint32(data[8:]):
		// A damaged length is not waited for: the prelude goes on alone, and fails to decode.
		return preludeBytes
	case length > len(data):
		return 0
	}
	return length
}

func decodeFrame(frame []byte) ([]byte, error) {
	message, err := eventstream.NewDecoder().Decode(bytes.NewReader(frame), nil)
	if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
		return nil, wire.ErrCut
	} else if err != nil {
		return nil, fmt.Errorf("a frame of the stream is damaged: %w", err)
	}
	header := func(name string) string {
		value, _ := message.Headers.Get(name).(eventstream.StringValue)
		return string(value)
	}
	if kind := header(":message-type"); kind == "exception" || kind == "error" {
		exception := cmp.Or(header(":exception-type"), header(":error-code"))
		said := cmp.Or(header(":error-message"), wire.ReadError(0, message.Payload).Message, exception)
		failure := wire.Object{"type": exception, "status": streamExceptions[exception], "message": said}
		return wire.Event{Name: "error", Data: wire.JSON(failure)}.Append(nil), nil
	}
	name := header(":event-type")
	var line bytes.Buffer
	if json.Compact(&line, message.Payload) != nil || !eventName.MatchString(name) {
		return nil, fmt.Errorf("a frame of the stream is not a named event in JSON: %.200q", message.Payload)
	}
	return wire.Event{Name: name, Data: line.Bytes()}.Append(nil), nil
}

func encodeFrame(raw []byte) []byte {
	event := wire.ParseEvent(raw)
	message := eventstream.Message{Payload: event.Data}
	if event.Name == "error" {
		message.Headers.Set(":exception-type", eventstream.StringValue(streamException(event.Get("type"))))
		message.Headers.Set(":content-type", eventstream.StringValue("application/json"))
		message.Headers.Set(":message-type", eventstream.StringValue("exception"))
	} else {
		message.Headers.Set(":event-type", eventstream.StringValue(event.Name))
		message.Headers.Set(":content-type", eventstream.StringValue("application/json"))
		message.Headers.Set(":message-type", eventstream.StringValue("event"))
	}
	var frame bytes.Buffer
	// Only a name longer than any that is decoded fails, and leaves no frame.
	_ = eventstream.NewEncoder().Encode(&frame, message)
	return frame.Bytes()
}

// streamException keeps to the known names, since boto3 drops the message of any other.
func streamException(name gjson.Result) string {
	if streamExceptions[name.Str] == 0 {
		return "modelStreamErrorException"
	}
	return name.Str
}
