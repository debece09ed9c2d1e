package dispatch

import (
	"bufio"
	"bytes"
	"io"
	"time"

	"github.com/forklab/forklab/internal/recorder/wire"
)

// lingerAfterEnd is how long a server may keep a stream open after its closing event.
const lingerAfterEnd = 2 * time.Second

// readStream hands each event to the caller as it arrives, up to the closing
// one. That stays back until the answer is in the journal.
func (e *endpoint) readStream(stream io.ReadCloser, p *prepared) ([]byte, error) {
	scanner := bufio.NewScanner(io.LimitReader(stream, maxReplyBytes+1))
	scanner.Buffer(nil, 2*maxReplyBytes)
	searched := 0
	scanner.Split(func(data []byte, atEOF bool) (int, []byte, error) {
		n := wire.EventLength(data, searched)
		if n == 0 && atEOF {
			n = len(data)
		}
		if searched = 0; n == 0 {
			searched = len(data)
			return 0, nil, nil
		}
		return n, data[:n], nil
	})
	var body []byte
	closed := false
	for scanner.Scan() {
		event := e.clean(scanner.Bytes())
		switch body = append(body, event...); {
		case closed:
		case wire.Closes(event):
			closed = true
			defer time.AfterFunc(lingerAfterEnd, func() { _ = stream.Close() }).Stop()
		case p.Stream != nil && wire.EventLength(event, 0) > 0:
			p.relayed = true
			p.Stream(event)
		}
	}
	if closed {
		return body, nil
	}
	return body, scanner.Err()
}

// clean makes a server's bytes fit to keep.
func (e *endpoint) clean(text []byte) []byte {
	return e.redact(bytes.ToValidUTF8(text, []byte("\uFFFD")))
}
