package loopback

import (
	"errors"
	"fmt"
	"net/http"
	"strconv"
	"time"

	"github.com/forklab/forklab/internal/base/canon"
	"github.com/forklab/forklab/internal/recorder/wire"
)

// stalledAfter is how long a client may leave a live stream unread before the call goes on without it.
const stalledAfter = time.Minute

// responder writes one response. Failed writes are ignored: they mean that the client has left.
type responder struct {
	w       http.ResponseWriter
	relayed int
}

func (r *responder) relay(event []byte) {
	if r.relayed == 0 {
		r.w.Header().Set("Content-Type", wire.StreamType+"; charset=utf-8")
	}
	r.relayed += len(event)
	control := http.NewResponseController(r.w)
	_ = control.SetWriteDeadline(time.Now().Add(stalledAfter))
	_, _ = r.w.Write(event)
	_ = control.Flush()
	_ = control.SetWriteDeadline(time.Time{})
}

func (r *responder) finish(response Response) {
	if response.ContentType == wire.StreamType && response.Status == http.StatusOK {
		for event := range wire.Events(response.Body[r.relayed:]) {
			r.relay(event)
		}
		return
	}
	r.w.Header().Set("Content-Type", response.ContentType)
	r.w.Header().Set("Content-Length", strconv.Itoa(len(response.Body)))
	r.w.WriteHeader(response.Status)
	_, _ = r.w.Write(response.Body)
}

func (r *responder) fail(err error) {
	status, kind := http.StatusBadRequest, "refused"
	var failure interface {
		FailureType() string
		Temporary() bool
	}
	if errors.As(err, &failure) {
		if kind = failure.FailureType(); failure.Temporary() {
			status = http.StatusBadGateway
		}
	}
	if r.relayed == 0 {
		writeError(r.w, status, kind, err)
		return
	}
	// SDKs raise on the event. A client that ignores it still sees a broken connection.
	r.relay(fmt.Appendf(nil, "event: error\ndata: %s\n\n", errorBody(kind, err)))
	panic(http.ErrAbortHandler)
}

func writeError(w http.ResponseWriter, status int, kind string, err error) {
	w.Header().Set("Content-Type", "application/json")
	w.Header().Set("X-Should-Retry", strconv.FormatBool(status >= http.StatusInternalServerError))
	w.WriteHeader(status)
	_, _ = w.Write(errorBody(kind, err))
}

// errorBody has the shape that both vendors' SDKs read.
func errorBody(kind string, err error) []byte {
	return fmt.Appendf(nil, `{"type":"error","error":{"type":%s,"message":%s}}`, canon.AppendString(nil, "forklab_"+kind), canon.AppendString(nil, "forklab: "+err.Error()))
}
