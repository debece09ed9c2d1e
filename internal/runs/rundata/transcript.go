package rundata

import (
	"slices"

	"github.com/forklab/forklab/internal/base/rules"
	"github.com/forklab/forklab/internal/recorder/apis"
	"github.com/forklab/forklab/internal/recorder/wire"
)

// Transcript returns a fork as the tables have it, or nil if it has no entry:
// the position of each call and tool use, from 1, is its `seq`.
func (l *Log) Transcript(id ForkID) (*Fork, error) {
	fork, err := l.Fork(id)
	if fork == nil {
		return nil, err
	}
	l.recoverUses(fork)
	fork.Calls = slices.DeleteFunc(fork.Calls, Call.IsTool)
	return fork, nil
}

// IsMinds is true of a call that the fork's mind made to a model, and not its judge or user.
func (f *Fork) IsMinds(c Call) bool { return c.Scope == MindScope || c.Scope == f.Phase }

// MindScope is that of a mind's calls in the main phase. In another phase they have its name.
const MindScope = "mind"

// AddTexts gives a transcript's calls the texts that it holds nowhere else: those
// of a step with several calls by the mind that are neither beside a tool use nor the reply.
func (l *Log) AddTexts(f *Fork) error {
	calls, replies, besideUse := map[int]int{}, map[int]string{}, map[int]bool{}
	for _, c := range f.Calls {
		if f.IsMinds(c) {
			calls[c.Step]++
		}
	}
	for _, step := range f.Steps {
		replies[step.Step] = step.Reply
	}
	for _, use := range f.ToolUses {
		besideUse[use.Call] = besideUse[use.Call] || use.Text != ""
	}
	for i, c := range f.Calls {
		if !f.IsMinds(c) || calls[c.Step] < 2 || besideUse[i+1] || c.Outcome == wire.ToolOnly {
			continue
		}
		text, err := l.Said(f, c)
		if err != nil {
			return err
		}
		if text != replies[c.Step] {
			f.Calls[i].Text = text
		}
	}
	return nil
}

// Said returns the text of a call's answer, or nothing if the log lacks it.
func (l *Log) Said(f *Fork, c Call) (string, error) {
	reply, err := l.Reply(f, c)
	return reply.Text, err
}

// Reply reads a call's answer. It is empty for a rejection, and if the log lacks it.
func (l *Log) Reply(f *Fork, c Call) (wire.Reply, error) {
	answer, answered, err := l.Answer(f.Key(c))
	if !answered || err != nil {
		return wire.Reply{}, err
	}
	request, err := l.Request(c.Hash)
	if err != nil {
		return wire.Reply{}, err
	}
	endpoint, _ := apis.At(request.Path)
	if endpoint == nil {
		return wire.Reply{}, nil
	}
	reply, _ := endpoint.Answer(answer.Status, answer.Body, rules.Of(l.Header.Identity))
	return reply, nil
}
