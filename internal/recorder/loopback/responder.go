package loopback

import (
	"cmp"
	"errors"
	"maps"
	"net/http"
	"strconv"
	"strings"
	"time"

	"github.com/forklab/forklab/internal/recorder/apis"
	"github.com/forklab/forklab/internal/recorder/wire"
	"github.com/forklab/forklab/recorder"
)

// stalledAfter is how long a client may leave a live stream unread before the call goes on without it.
const stalledAfter = time.Minute

// responder writes one response. Failed writes are ignored: they mean that the client has left.
type responder struct {
	w       http.ResponseWriter
	dialect *wire.Dialect
	framing *wire.Framing
	relayed int
}

// newResponder takes a nil dialect for a client whose API is not known.
func newResponder(w http.ResponseWriter, dialect *wire.Dialect, path string) *responder {
	endpoint, _ := apis.At(path)
	dialect = cmp.Or(dialect, apis.All[0])
	return &responder{w: w, dialect: dialect, framing: cmp.Or(endpoint, dialect.Endpoints[0]).Frames()}
}

func (r *responder) relay(event []byte) {
	if r.relayed == 0 {
		r.w.Header().Set("Content-Type", strings.Replace(r.framing.ContentType, wire.StreamType, wire.StreamType+"; charset=utf-8", 1))
	}
	r.relayed += len(event)
	control := http.NewResponseController(r.w)
	_ = control.SetWriteDeadline(time.Now().Add(stalledAfter))
	_, _ = r.w.Write(r.framing.Encode(event))
	_ = control.Flush()
	_ = control.SetWriteDeadline(time.Time{})
}

func (r *responder) finish(response Response) {
	if response.ContentType == r.framing.ContentType && response.Status == http.StatusOK {
		for event := range wire.Events(response.Body[r.relayed:]) {
			r.relay(event)
		}
		return
	}
	r.w.Header().Set("Content-Type", response.ContentType)
	r.w.Header().Set("Content-Length", strconv.Itoa(len(response.Body)))
	r.write(response.Status, response.Body)
}

func (r *responder) write(status int, body []byte) {
	if status != http.StatusOK && r.dialect.ErrorHeader != nil {
		maps.Copy(r.w.Header(), r.dialect.ErrorHeader(status, body))
	}
	r.w.WriteHeader(status)
	_, _ = r.w.Write(body)
}

func (r *responder) fail(err error) {
	reported := *refuse(http.StatusBadRequest, "%v", err)
	var failure interface {
		FailureType() string
		Temporary() bool
	}
	if errors.As(err, &failure) {
		reported.Code = failure.FailureType()
		if failure.Temporary() {
			reported.Status = http.StatusBadGateway
		}
	}
	// Some clients retry a 400 for minutes, and give up on a 404.
	if reported.Code == recorder.Missed {
		reported.Status = http.StatusNotFound
	}
	if r.relayed == 0 {
		r.writeError(reported)
		return
	}
	// SDKs raise on the event. A client that ignores it still sees a broken connection.
	r.relay(wire.Event{Name: "error", Data: r.errorBody(reported)}.Append(nil))
	panic(http.ErrAbortHandler)
}

func (r *responder) writeError(e wire.Error) {
	r.w.Header().Set("Content-Type", "application/json")
	r.w.Header().Set("X-Should-Retry", strconv.FormatBool(e.Status >= http.StatusInternalServerError))
	r.write(e.Status, r.errorBody(e))
}

// errorBody says that the error is forklab's, and no provider's.
func (r *responder) errorBody(e wire.Error) []byte {
	e.Code = "forklab_" + e.Code
	e.Type = e.Code
	e.Message = "forklab: " + e.Message
	return r.dialect.WriteError(e)
}
