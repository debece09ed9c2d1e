package toolbox

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/tidwall/gjson"

	"github.com/forklab/forklab/internal/base/canon"
	"github.com/forklab/forklab/internal/recorder/wire"
	"github.com/forklab/forklab/recorder"
)

const (
	defaultTimeout = 10 * time.Minute
	maxAnswerBytes = 64 << 20
	// turnWait is how long a recorded use waits for those before it. Uses made at once may arrive in another order.
	turnWait = 2 * time.Second
)

// connection is a way to a running tool.
type connection interface {
	// send returns an *unsent error if the tool cannot have seen the request.
	send(ctx context.Context, r request) (answer, error)
	close()
}

type unsent struct{ error }

func (u *unsent) Unwrap() error { return u.error }

// A Session is one fork's dealings with one tool. It starts or reaches the tool only when a use goes live.
//
// The uses of a tool that has state are taken one at a time, and each answer knows
// what came before it, so that a recorded one is served only where it once stood.
type Session struct {
	name string
	spec *Spec
	box  *Box

	// turn is held during a live use, and while connecting.
	turn sync.Mutex
	open connection
	// secrets are blanked in answers.
	secrets []string

	mutex sync.Mutex
	// past has the uses so far. The tool has seen the first sent of them.
	past []exchange
	sent int
	// history is a digest of their requests.
	history string
	// inherited counts those that came before the fork, and caughtUp those that were sent again.
	inherited, caughtUp int
	isLive              bool
	// broken is why the tool's state is no longer known.
	broken error
	// advanced is closed, and replaced, when past grows.
	advanced chan struct{}
}

type exchange struct {
	asked    Asked
	answered []byte
}

// Stateless reports whether variants may share the tool's uses.
func (s *Session) Stateless() bool { return s.spec.Stateless }

// CaughtUp counts the recorded uses that were sent again.
func (s *Session) CaughtUp() int {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	return s.caughtUp
}

// Admit reports whether a stored answer may serve a request now. wasLive says that this very run got it from the tool.
func (s *Session) Admit(ctx context.Context, asked Asked, answered []byte, wasLive bool) bool {
	if s.spec.Stateless || IsListing(asked.Body) {
		return true
	}
	position := int(gjson.GetBytes(answered, "position").Int())
	s.awaitTurn(ctx, position)
	s.mutex.Lock()
	defer s.mutex.Unlock()
	if !wasLive && (s.isLive || position != s.nextPosition() || gjson.GetBytes(answered, "after").Str != s.history) {
		return false
	}
	s.remember(asked, answered)
	if wasLive && s.spec.outlivesFork() {
		s.sent = len(s.past)
	}
	return true
}

// Doubt says that an earlier process sent a use and got no answer. A tool that has state then takes no more.
func (s *Session) Doubt(failure *recorder.Failure) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	if !s.spec.Stateless {
		s.broken = failure
	}
}

func (s *Session) nextPosition() int { return len(s.past) - s.inherited + 1 }

func (s *Session) remember(asked Asked, answered []byte) {
	s.history = canon.Digest(s.history + asked.Hash)
	s.past = append(s.past, exchange{asked, answered})
	close(s.advanced)
	s.advanced = make(chan struct{})
}

func (s *Session) awaitTurn(ctx context.Context, position int) {
	ctx, cancel := context.WithTimeout(ctx, turnWait)
	defer cancel()
	for ctx.Err() == nil {
		s.mutex.Lock()
		isEarly, advanced := !s.isLive && position > s.nextPosition(), s.advanced
		s.mutex.Unlock()
		if !isEarly {
			return
		}
		select {
		case <-advanced:
		case <-ctx.Done():
		}
	}
}

// Use makes a live use. It calls sending just before the tool can see the request, and
// reports whether it may have. Its error is a *recorder.Failure, and nothing is tried twice.
func (s *Session) Use(ctx context.Context, asked Asked, sending func() error) (answered []byte, mayHaveActed bool, err error) {
	ctx, cancel := context.WithTimeout(ctx, cmp.Or(s.spec.Timeout, defaultTimeout))
	defer cancel()
	hasState := !s.spec.Stateless && !IsListing(asked.Body)
	s.turn.Lock()
	err = s.ready(ctx, hasState)
	// A program's functions run side by side if it starts them so, and one may wait for another.
	if hasState && s.name != Functions {
		defer s.turn.Unlock()
	} else {
		s.turn.Unlock()
	}
	if err == nil {
		err = sending()
	}
	if err != nil {
		return nil, false, s.failure(ctx, err)
	}
	answered, err = s.send(ctx, asked)
	if _, isUnsent := errors.AsType[*unsent](err); err != nil && isUnsent {
		return nil, false, s.failure(ctx, err)
	}
	s.mutex.Lock()
	defer s.mutex.Unlock()
	switch {
	case err != nil && hasState:
		s.broken = s.failure(ctx, err)
		return nil, true, s.broken
	case err != nil:
		return nil, true, s.failure(ctx, err)
	case hasState:
		answered = []byte(joined(gjson.ParseBytes(answered), fmt.Sprintf(`"position":%d,"after":%q`, s.nextPosition(), s.history)))
		s.remember(asked, answered)
		s.sent = len(s.past)
	}
	return answered, true, nil
}

// ready connects, and brings the tool to where the fork believes it is.
func (s *Session) ready(ctx context.Context, hasState bool) error {
	s.mutex.Lock()
	s.isLive = s.isLive || hasState
	unseen, broken := slices.Clone(s.past[s.sent:]), s.broken
	s.mutex.Unlock()
	if broken != nil {
		return broken
	}
	if s.name == Functions {
		// Running a recorded function again is what the recording is there to prevent.
		unseen = nil
	}
	if len(unseen) > 0 && !s.spec.catchesUp() {
		const mend = "add `catch_up: true` to send those again first, or `stateless: true` if no use changes it, or record with --calls live"
		return s.failed(recorder.ToolOutOfStep, "must go live after recorded uses that its server has not seen (%d); %s", len(unseen), mend)
	}
	if s.open == nil {
		if err := s.connect(ctx); err != nil {
			return err
		}
	}
	for _, earlier := range unseen {
		if err := s.catchUp(ctx, earlier); err != nil {
			s.mutex.Lock()
			defer s.mutex.Unlock()
			s.broken = s.failure(ctx, err)
			return s.broken
		}
	}
	return nil
}

func (s *Session) catchUp(ctx context.Context, earlier exchange) error {
	answered, err := s.send(ctx, earlier.asked)
	if err != nil {
		return err
	}
	s.mutex.Lock()
	s.sent++
	s.caughtUp++
	s.mutex.Unlock()
	if essence(answered) != essence(earlier.answered) {
		then, now := Read(s.name, earlier.asked.Body, earlier.answered), Read(s.name, earlier.asked.Body, answered)
		return s.failed(recorder.ToolOutOfStep, "did not catch up: %s gave %.200q when it was recorded, and %.200q now; record with --calls live", then.Name, then.Result, now.Result)
	}
	return nil
}

// essence is an answer without what may differ between two that say the same.
func essence(answered []byte) string {
	return string(canon.Append(nil, []byte(gjson.GetBytes(answered, "[result,error,status,text,base64]").Raw)))
}

func (s *Session) connect(ctx context.Context) (err error) {
	switch {
	case s.name == Functions:
		s.open = functions{s}
	case s.spec.Command != nil:
		s.open, s.secrets, err = s.box.startMCP(ctx, s.spec)
	case s.spec.IsMCP():
		s.open, s.secrets, err = dialMCP(ctx, s.spec)
	default:
		s.open, s.secrets, err = dialHTTP(s.spec)
	}
	s.secrets = spellings(s.secrets)
	return err
}

func (s *Session) send(ctx context.Context, asked Asked) ([]byte, error) {
	r := request{unmatched: asked.Unmatched}
	if err := json.Unmarshal(asked.Body, &r); err != nil {
		return nil, &unsent{err}
	}
	a, err := s.open.send(ctx, r)
	if err != nil {
		return nil, err
	}
	a.Bytes = wire.Redact(a.Bytes, s.secrets)
	return withoutSecrets(wire.PlainJSON(a), s.secrets), nil
}

func (s *Session) failed(kind, format string, args ...any) *recorder.Failure {
	message := fmt.Sprintf("the tool %q ", s.name) + fmt.Sprintf(format, args...)
	return &recorder.Failure{Type: kind, Message: string(wire.Redact([]byte(message), s.secrets))}
}

func (s *Session) failure(ctx context.Context, err error) *recorder.Failure {
	if failure, ok := errors.AsType[*recorder.Failure](err); ok {
		return failure
	}
	if errors.Is(ctx.Err(), context.DeadlineExceeded) {
		return s.failed(recorder.Timeout, "gave no answer within %s", cmp.Or(s.spec.Timeout, defaultTimeout))
	}
	return s.failed(recorder.TransportFailed, "cannot be reached: %v", wire.WithoutURL(err))
}

func (s *Session) close() {
	s.turn.Lock()
	defer s.turn.Unlock()
	if s.open != nil {
		s.open.close()
		s.open = nil
	}
}
