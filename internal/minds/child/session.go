package child

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	"github.com/forklab/forklab/internal/base/canon"
	"github.com/forklab/forklab/internal/base/rules"
	"github.com/forklab/forklab/internal/recorder/loopback"
	"github.com/forklab/forklab/minds"
	"github.com/forklab/forklab/recorder"
)

// A ProbeHost is a minds.Host that keeps the probes which the recorder turned away.
type ProbeHost interface{ NoteProbe(probe string) }

// session is the model calls that a program makes while it handles one request.
type session struct {
	request Request
	server  *loopback.Server
	rules   *rules.Set
	detach  func()
	// abort ends the program.
	abort context.CancelCauseFunc
	// earlier are the refusals from before the request.
	earlier []loopback.Refusal

	mutex             sync.Mutex
	started, inFlight int
	lastActive        time.Time
	// unanswered are the failed calls that no retry has made good, and final is one that none can.
	unanswered []failedCall
	final      error
}

type failedCall struct {
	digest string
	err    error
}

func attach(ctx context.Context, abort context.CancelCauseFunc, server *loopback.Server, request Request) *session {
	s := &session{request: request, server: server, rules: rules.From(ctx), abort: abort, lastActive: time.Now(), detach: func() {}}
	if request.Host != nil {
		s.earlier = server.TakeRefusals()
		s.detach = server.Attach(ctx, s.call)
	}
	return s
}

func (s *session) call(ctx context.Context, request loopback.Request) (loopback.Response, error) {
	s.mutex.Lock()
	s.started++
	s.inFlight++
	s.mutex.Unlock()

	request.Dir = s.request.Dir
	response, err := s.request.Host.Call(ctx, minds.Request(request))

	s.mutex.Lock()
	defer s.mutex.Unlock()
	s.inFlight--
	s.lastActive = time.Now()
	if err != nil || len(s.unanswered) > 0 {
		digest := canon.Digest(request.Path, string(request.Body))
		s.unanswered = slices.DeleteFunc(s.unanswered, func(f failedCall) bool { return f.digest == digest })
		if err != nil && ctx.Err() == nil {
			s.unanswered = append(s.unanswered, failedCall{digest, err})
		}
	}
	if ctx.Err() == nil && isFinal(err) {
		s.final = cmp.Or(s.final, err)
	}
	// The step has failed whatever the program does now, and it might retry for minutes. Calls in flight are paid for.
	if s.final != nil && s.inFlight == 0 {
		s.abort(s.final)
	}
	return loopback.Response(response), err
}

// isFinal knows the failures that asking again cannot mend, such as a miss.
func isFinal(err error) bool {
	failure, ok := errors.AsType[*recorder.Failure](err)
	return ok && (failure.Stops || failure.Type == recorder.Untranslatable || failure.Type == recorder.ServerState)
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
	err = s.final
	if err == nil && len(s.unanswered) > 0 {
		err = s.unanswered[0].err
	}
	return s.started > 0, cmp.Or(err, s.judgeRefusals())
}

// judgeRefusals fails a program that was refused anything but a probe, or that was only refused.
func (s *session) judgeRefusals() error {
	// Those of a request without a host wait for the next that has one.
	if s.request.Host == nil {
		return s.judge(s.server.Refusals())
	}
	refusals := s.server.TakeRefusals()
	if len(refusals) > 0 && s.started == 0 {
		return &minds.Failure{Type: ProtocolError, Message: refusals[0].Message}
	}
	return s.judge(slices.Concat(s.earlier, refusals))
}

func (s *session) judge(refusals []loopback.Refusal) error {
	if len(refusals) == 0 || s.rules.Predates(rules.RefusalsCount) {
		return nil
	}
	for _, refusal := range refusals {
		if refusal.Probe == "" {
			return &minds.Failure{Type: ProtocolError, Message: refusal.Message}
		}
		if host, ok := s.request.Host.(ProbeHost); ok {
			host.NoteProbe(refusal.Probe)
		}
	}
	return nil
}
