package toolbox

import (
	"maps"
	"slices"
)

// A Kit has one fork's session with each declared tool, and with Functions. The nil Kit has none.
type Kit map[string]*Session

// Kit starts a fork's sessions. A fork that goes on from another, as from its setup, has that one's uses behind it.
func (b *Box) Kit(before Kit) Kit {
	kit := Kit{Functions: &Session{name: Functions, spec: &Spec{}, advanced: make(chan struct{})}}
	for _, name := range b.Names() {
		kit[name] = b.session(name)
	}
	for name, session := range kit {
		if earlier := before[name]; earlier != nil {
			session.inherit(earlier)
		}
	}
	return kit
}

// Branch returns the sessions of a fork that has made the same uses so far, between two steps.
// Only forks whose declared tools have no state run together.
func (b *Box) Branch(from Kit) Kit {
	kit := b.Kit(from)
	if earlier := from[Functions]; earlier != nil {
		kit[Functions].inherited = earlier.inherited
		kit[Functions].isLive = earlier.isLive
	}
	return kit
}

func (b *Box) session(name string) *Session {
	return &Session{name: name, spec: b.specs[name], box: b, advanced: make(chan struct{})}
}

func (s *Session) inherit(earlier *Session) {
	earlier.mutex.Lock()
	defer earlier.mutex.Unlock()
	s.past = slices.Clone(earlier.past)
	s.inherited = len(s.past)
	s.history = earlier.history
	if s.spec.outlivesFork() {
		s.sent = earlier.sent
	}
}

// CaughtUp counts the recorded uses that were sent again.
func (k Kit) CaughtUp() (count int) {
	for session := range maps.Values(k) {
		count += session.CaughtUp()
	}
	return count
}

// Close ends the fork's servers and connections.
func (k Kit) Close() {
	for session := range maps.Values(k) {
		session.close()
	}
}
