// Package guard gives any built-in kind of mind a self-state that only a host's
// grant can change. The kind is wrapped by Kind, and asks for its reply through Ask.
package guard

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"maps"
	"slices"

	"github.com/tidwall/gjson"

	"github.com/forklab/forklab/internal/base/problem"
	"github.com/forklab/forklab/internal/base/tree"
	"github.com/forklab/forklab/internal/minds/admission"
	"github.com/forklab/forklab/internal/minds/selfstate"
	"github.com/forklab/forklab/minds"
)

const countsKey = "self_counts"

// Kind wraps a kind whose stored state is a JSON object. A mind without a self
// is the inner kind's own, and nothing here touches it.
func Kind(inner minds.Kind) minds.Kind { return kind{inner} }

type kind struct{ inner minds.Kind }

func (k kind) Spec() minds.Spec {
	spec := k.inner.Spec()
	spec.Self, spec.Events = true, slices.Concat(spec.Events, events)
	return spec
}

// config is the scenario's `self` key.
type config struct {
	Profile     json.RawMessage `json:"profile"`
	MaxAttempts int             `json:"max_attempts" min:"1" max:"100"`
	// ContextBytes is how much text the model can take. Zero leaves that to the provider.
	ContextBytes int  `json:"context_bytes" min:"1"`
	Wakes        bool `json:"wakes"`
}

func (k kind) Configure(settings minds.Settings) (minds.Start, error) {
	c := config{MaxAttempts: 3}
	problems := tree.DecodeJSON(settings.Self, "self", &c)
	profile := c.Profile
	if profile == nil {
		profile = json.RawMessage("{}")
	}
	genesis, err := selfstate.Begin(profile)
	if refusal, ok := errors.AsType[*admission.Refusal](err); ok {
		problems.Add(problem.Problem{Path: "self.profile", What: refusal.Detail})
	}
	start, err := k.inner.Configure(settings)
	if inner, ok := errors.AsType[problem.List](err); ok {
		problems = append(problems, inner...)
	} else if err != nil {
		return nil, err
	}
	return func(ctx context.Context, from minds.State, fork minds.Fork) (minds.Mind, error) {
		s, hasSelf := from.(state)
		switch {
		case !hasSelf && settings.Self == nil:
			return start(ctx, from, fork)
		case !hasSelf && !k.isBlank(from):
			return nil, selfstate.ErrPlain
		case !hasSelf:
			s = state{inner: from, self: genesis}
		case c.Profile != nil && s.self.Commits()[0].Hash != genesis.Head().Hash:
			return nil, errors.New("self.profile is not the profile that this mind was made with; remove it, or change the profile under a grant")
		}
		inner, err := start(ctx, s.inner, fork)
		if err != nil {
			return nil, err
		}
		m := &mind{config: c, inner: inner, start: start, fork: fork, ledger: admission.Open(s.self), counts: map[string]float64{}}
		if fork.Continued {
			maps.Copy(m.counts, s.counts)
		}
		return m, nil
	}, problems.Err()
}

func (k kind) isBlank(from minds.State) bool {
	blank, err := k.inner.Load(nil)
	if err != nil {
		return false
	}
	want, _ := blank.Encode()
	got, err := from.Encode()
	return err == nil && bytes.Equal(got.State, want.State)
}

func (k kind) Load(snapshot *minds.Snapshot) (minds.State, error) {
	if snapshot == nil || !selfstate.Has(snapshot.State) {
		return k.inner.Load(snapshot)
	}
	self, err := selfstate.Read(snapshot.State)
	if err != nil {
		return nil, err
	}
	s, plain := state{self: self}, *snapshot
	if counts := gjson.GetBytes(snapshot.State, countsKey); counts.Exists() {
		if err := json.Unmarshal([]byte(counts.Raw), &s.counts); err != nil {
			return nil, err
		}
	}
	plain.State = object(plainMembers(snapshot.State))
	s.inner, err = k.inner.Load(&plain)
	return s, err
}

type state struct {
	inner minds.State
	self  selfstate.Record
	// counts are the fork's measures so far, kept so that they outlive a restart.
	counts map[string]float64
}

func (s state) Encode() (minds.Content, error) {
	content, err := s.inner.Encode()
	if err != nil {
		return content, err
	}
	own := admission.JSON(map[string]any{selfstate.SnapshotKey: s.self, countsKey: s.counts})
	content.State = object(append(plainMembers(content.State), own[1:len(own)-1]))
	return content, nil
}

func (s state) Verify() error { return s.self.Verify() }

// plainMembers keeps the inner kind's JSON byte for byte.
func plainMembers(data []byte) (members [][]byte) {
	for key, value := range gjson.ParseBytes(data).ForEach {
		if key.Str != selfstate.SnapshotKey && key.Str != countsKey {
			members = append(members, []byte(key.Raw+":"+value.Raw))
		}
	}
	return members
}

func object(members [][]byte) []byte {
	return slices.Concat([]byte("{"), bytes.Join(members, []byte(",")), []byte("}"))
}
