package dispatch

import (
	"bufio"
	"io"
	"time"

	"github.com/forklab/forklab/internal/recorder/wire"
)

// lingerAfterEnd is how long a server may keep a stream open after its closing event.
const lingerAfterEnd = 2 * time.Second

// readStream hands each event to the caller as it arrives, up to the closing
// one. That stays back until the answer is in the journal.
func readStream(stream io.ReadCloser, secrets []string, p *prepared) ([]byte, error) {
	framing := p.endpoint.Frames()
	frames := scanFrames(stream, framing)
	var body []byte
	closed := false
	for frames.Scan() {
		event, err := framing.Decode(frames.Bytes())
		if err != nil && !closed {
			return nil, err
		}
		event = clean(event, secrets)
		body = append(body, event...)
		switch {
		case closed:
		case p.endpoint.Ends(wire.ParseEvent(event)):
			closed = true
			defer time.AfterFunc(lingerAfterEnd, func() { _ = stream.Close() }).Stop()
		case p.Stream != nil && wire.EventLength(event, 0) > 0:
			p.Stream(event)
		}
	}
	if closed {
		return body, nil
	}
	return body, frames.Err()
}

// scanFrames gives what is left at the end as one more frame.
func scanFrames(stream io.Reader, framing *wire.Framing) *bufio.Scanner {
	scanner := bufio.NewScanner(io.LimitReader(stream, maxReplyBytes+1))
	scanner.Buffer(nil, 2*maxReplyBytes)
	searched := 0
	scanner.Split(func(data []byte, atEOF bool) (int, []byte, error) {
		n := framing.Length(data, searched)
		if n == 0 && atEOF {
			n = len(data)
		}
		if n == 0 {
			searched = len(data)
			return 0, nil, nil
		}
		searched = 0
		return n, data[:n], nil
	})
	return scanner
}
