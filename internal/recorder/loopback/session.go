package loopback

import (
	"bytes"
	"context"
	"maps"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/forklab/forklab/internal/recorder/apis"
)

// session is one attachment of a Call to the server.
type session struct {
	ctx   context.Context
	call  Call
	calls sync.WaitGroup
	// ended is closed when no more calls are taken.
	ended chan struct{}

	mutex sync.Mutex
	// flights are the calls under way, and those whose answer came after their client had left.
	flights map[*flight]bool
}

type flight struct {
	request Request
	client  context.Context
	// begun says that the client has seen part of the answer.
	begun atomic.Bool
	done  chan struct{}
	// unseen is an answer that no client has had.
	unseen *Response
}

func (s *session) answer(client context.Context, out *responder, request Request) {
	response, err := s.fetch(client, request, out)
	if err != nil {
		out.fail(err)
	} else {
		out.finish(response)
	}
}

// fetch gives up a call whose client leaves before seeing any of it, as on a
// timeout. One that leaves in the middle of a stream will do so on replay too,
// so that call goes on to be recorded.
func (s *session) fetch(client context.Context, request Request, out *responder) (response Response, err error) {
	defer s.calls.Done()
	f := &flight{request: request, client: client, done: make(chan struct{})}
	unseen := s.takeOver(f)
	defer func() {
		s.mutex.Lock()
		defer s.mutex.Unlock()
		if err == nil && f.abandoned() {
			f.unseen = &response
		} else {
			delete(s.flights, f)
		}
		close(f.done)
	}()
	if unseen != nil {
		return *unseen, nil
	}
	ctx, cancel := context.WithCancel(s.ctx)
	defer cancel()
	defer context.AfterFunc(client, func() {
		if f.abandoned() {
			cancel()
		}
	})()
	request.Stream = func(event []byte) {
		if client.Err() == nil {
			f.begun.Store(true)
			out.relay(event)
		}
	}
	return s.call(ctx, request)
}

func (f *flight) abandoned() bool { return f.client.Err() != nil && !f.begun.Load() }

// takeOver makes a client's retry the same call as the one that it gave up:
// it waits for that one to end, and returns its answer if it got one after all.
func (s *session) takeOver(retry *flight) *Response {
	s.mutex.Lock()
	flights := slices.Collect(maps.Keys(s.flights))
	i := slices.IndexFunc(flights, func(f *flight) bool {
		return f.abandoned() && f.request.Path == retry.request.Path && bytes.Equal(f.request.Body, retry.request.Body) &&
			f.request.Role == retry.request.Role && apis.Features(f.request.Header) == apis.Features(retry.request.Header)
	})
	if s.flights[retry] = true; i < 0 {
		s.mutex.Unlock()
		return nil
	}
	delete(s.flights, flights[i])
	s.mutex.Unlock()
	<-flights[i].done
	return flights[i].unseen
}
