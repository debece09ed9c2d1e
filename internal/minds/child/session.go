package child

import (
	"cmp"
	"context"
	"slices"
	"sync"
	"time"

	"github.com/forklab/forklab/internal/base/canon"
	"github.com/forklab/forklab/internal/recorder/loopback"
	"github.com/forklab/forklab/minds"
)

// session is the model calls that a program makes while it handles one request.
type session struct {
	request Request
	detach  func()

	mutex             sync.Mutex
	started, inFlight int
	lastActive        time.Time
	// unanswered are the failed calls that no retry has made good.
	unanswered []failedCall
	refusal    error
}

type failedCall struct {
	digest string
	err    error
}

func attach(ctx context.Context, server *loopback.Server, request Request) *session {
	s := &session{request: request, lastActive: time.Now(), detach: func() {}}
	server.OnRefusal(func(err error) {
		s.mutex.Lock()
		defer s.mutex.Unlock()
		s.refusal = cmp.Or(s.refusal, err)
	})
	if request.Host != nil {
		s.detach = server.Attach(ctx, s.call)
	}
	return s
}

func (s *session) call(ctx context.Context, request loopback.Request) (loopback.Response, error) {
	s.mutex.Lock()
	s.started, s.inFlight = s.started+1, s.inFlight+1
	s.mutex.Unlock()

	request.Dir = s.request.Dir
	response, err := s.request.Host.Call(ctx, minds.Request(request))

	s.mutex.Lock()
	defer s.mutex.Unlock()
	s.inFlight, s.lastActive = s.inFlight-1, time.Now()
	if err != nil || len(s.unanswered) > 0 {
		digest := canon.Digest(request.Path, string(request.Body))
		s.unanswered = slices.DeleteFunc(s.unanswered, func(f failedCall) bool { return f.digest == digest })
		if err != nil && ctx.Err() == nil {
			s.unanswered = append(s.unanswered, failedCall{digest, err})
		}
	}
	return loopback.Response(response), err
}

// quietFor is how long the program has gone without waiting for a model.
func (s *session) quietFor() time.Duration {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	if s.inFlight > 0 {
		return 0
	}
	return time.Since(s.lastActive)
}

// end waits for the calls in flight, and returns the failure of one that got no
// answer. A program that hid it would have an outage scored as a wrong reply.
func (s *session) end() (called bool, err error) {
	s.detach()
	s.mutex.Lock()
	defer s.mutex.Unlock()
	switch {
	case len(s.unanswered) > 0:
		err = s.unanswered[0].err
	// A client may probe for a path that is not served, and do without.
	case s.refusal != nil && s.started == 0 && s.request.Host != nil:
		err = &minds.Failure{Type: ProtocolError, Message: s.refusal.Error()}
	}
	return s.started > 0, err
}
