package process

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/tidwall/gjson"

	"github.com/forklab/forklab/internal/base/canon"
	"github.com/forklab/forklab/internal/minds/child"
	"github.com/forklab/forklab/internal/minds/conversation"
	"github.com/forklab/forklab/internal/minds/folder"
	"github.com/forklab/forklab/internal/recorder/wire"
	"github.com/forklab/forklab/minds"
)

// dirMark stands for the fork's folder in results, whose real path differs in every fork.
const dirMark = "$FORKLAB_DIR"

// mind takes a folder and a process only once it needs them.
type mind struct {
	// takes lists what the agent has said that it understands beyond text.
	takes    []string
	kind     *kind
	settings minds.Settings
	fork     minds.Fork
	from     *state

	dir     string
	process *child.Process
	changes []minds.Row
}

// Dir returns the fork's own folder.
func (m *mind) Dir() (string, error) {
	if m.dir != "" {
		return m.dir, nil
	}
	var err error
	m.dir, err = folder.Temporary()
	if err == nil {
		err = m.from.Write(m.dir)
	}
	if err != nil {
		return "", fmt.Errorf("making the fork's folder: %w", err)
	}
	return m.dir, nil
}

// seenDir is the fork's folder as the program sees it.
func (m *mind) seenDir() string {
	if m.kind.pool.Sandbox != nil {
		return child.Workspace
	}
	return m.dir
}

func (m *mind) restore(ctx context.Context) (err error) {
	if m.kind.pool.Sandbox == nil {
		// After a restart, no process may remember what the snapshot left out.
		fresh := m.kind.fresh || m.fork.Continued && m.from.loaded
		m.process, err = m.kind.pool.Use(fresh, func(p *child.Process) error { return m.restoreIn(ctx, p) })
		return err
	}
	dir, err := m.Dir()
	if err == nil {
		err = folder.FixTimes(dir)
	}
	if err == nil {
		m.process, err = m.kind.pool.StartConfined(dir)
	}
	if err != nil {
		return err
	}
	return m.restoreIn(ctx, m.process)
}

func (m *mind) restoreIn(ctx context.Context, p *child.Process) error {
	if _, err := m.Dir(); err != nil {
		return err
	}
	result, err := p.Call(ctx, child.Request{Method: "restore", Params: map[string]any{
		"state": json.RawMessage(replace(m.from.Agent, dirMark, m.seenDir())), "dir": m.seenDir(), "config": orEmpty(m.settings.Config), "personality": m.settings.Personality,
		"seed": m.fork.Seed, "case": m.fork.Case, "trial": m.fork.Trial, "now": timestamp(m.fork.Now),
	}})
	if err != nil {
		// Another process may get a try, and must not find what this one left.
		m.removeDir()
	}
	m.takes = wire.Strings(gjson.GetBytes(result, "takes"))
	return err
}

// IsChanged reports whether a file is other than it was when the mind started.
func (m *mind) IsChanged(name string) (bool, error) {
	dir, err := m.Dir()
	if err != nil {
		return false, err
	}
	return folder.Differs(m.from.Source("."), dir, name)
}

func orEmpty(config json.RawMessage) json.RawMessage {
	if config == nil {
		return json.RawMessage("{}")
	}
	return config
}

func timestamp(now time.Time) string { return now.UTC().Format(time.RFC3339Nano) }

// replace swaps text inside the strings of some JSON. It leaves nil as it is.
func replace(data []byte, old, replacement string) []byte {
	escape := func(text string) []byte {
		quoted := canon.AppendString(nil, text)
		return quoted[1 : len(quoted)-1]
	}
	if !bytes.Contains(data, escape(old)) {
		return data
	}
	return bytes.ReplaceAll(data, escape(old), escape(replacement))
}

type stepResult struct {
	Reply  string `json:"reply"`
	Done   bool   `json:"done"`
	Events []struct {
		Type      string          `json:"type"`
		Component string          `json:"component"`
		Summary   string          `json:"summary"`
		Payload   json.RawMessage `json:"payload"`
	} `json:"events"`
	State    []minds.Row         `json:"state"`
	Measures map[string]*float64 `json:"measures"`
}

func (m *mind) Step(ctx context.Context, host minds.Host, stimulus minds.Stimulus) (minds.Outcome, error) {
	if m.process == nil {
		if err := m.restore(ctx); err != nil {
			return minds.Outcome{}, err
		}
	}
	params := map[string]any{"kind": stimulus.Kind, "text": stimulus.Text, "data": stimulus.Data, "now": timestamp(host.Now()), "seed": host.Rand().Int32()}
	if err := m.addBeyondText(params, stimulus); err != nil {
		return minds.Outcome{}, err
	}
	data, err := m.callBounded(ctx, child.Request{Method: "step", Params: params, Host: host, Dir: m.seenDir()})
	if err != nil {
		return minds.Outcome{}, err
	}
	var result stepResult
	if err := m.process.Decode("step", replace(data, m.seenDir(), dirMark), &result); err != nil {
		return minds.Outcome{}, err
	}
	if stimulus.Kind == minds.Say && !gjson.GetBytes(data, "reply").Exists() {
		return minds.Outcome{}, m.process.Invalid("step", "it has no `reply` to a `say`")
	}
	return m.accept(host, result)
}

// callBounded limits the folder's growth only in a sandbox: outside one, the program may write anywhere.
func (m *mind) callBounded(ctx context.Context, request child.Request) (result json.RawMessage, err error) {
	if m.kind.pool.Sandbox == nil {
		return m.process.Call(ctx, request)
	}
	if folder.WhileBounded(ctx, m.dir, func(ctx context.Context) { result, err = m.process.Call(ctx, request) }) {
		m.process.Kill()
		return nil, folder.ErrOvergrown
	}
	return result, err
}

// addBeyondText refuses an agent that would pass over a history or an image, and be scored as if it had seen it.
func (m *mind) addBeyondText(params map[string]any, stimulus minds.Stimulus) error {
	var needed, param string
	switch {
	case stimulus.Kind == minds.History:
		needed, param = "history", "messages"
		params[param] = conversation.AsChat(stimulus.Messages)
	case stimulus.Images != nil:
		needed, param = "images", "images"
		params[param] = conversation.Addresses(stimulus.Images)
	}
	if needed == "" || slices.Contains(m.takes, needed) {
		return nil
	}
	return fmt.Errorf("the agent has not said that it takes %s; handle that in `step`, and answer `restore` with {\"takes\": [%[1]q]}, or under forklab.serve give the step a parameter `%[2]s`", needed, param)
}

func (m *mind) accept(host minds.Host, result stepResult) (minds.Outcome, error) {
	for _, e := range result.Events {
		if e.Type == "" {
			return minds.Outcome{}, m.process.Invalid("step", "an event has no `type`")
		}
		host.Emit(minds.Event{Type: e.Type, Component: e.Component, Summary: e.Summary, Payload: e.Payload})
	}
	if slices.ContainsFunc(result.State, func(row minds.Row) bool { return row.Kind == "" || row.Key == "" }) {
		return minds.Outcome{}, m.process.Invalid("step", "a row of `state` lacks its `kind` or `key`")
	}
	m.changes = append(m.changes, result.State...)
	outcome := minds.Outcome{Reply: result.Reply, Done: result.Done, Changes: result.State, Measures: map[string]float64{}}
	for name, value := range result.Measures {
		// Null says that a measure is undefined, which is not zero.
		if outcome.Measures[name] = math.NaN(); value != nil {
			outcome.Measures[name] = *value
		}
	}
	return outcome, nil
}

func (m *mind) Freeze(ctx context.Context) (minds.State, error) {
	if m.process == nil {
		return m.from, nil
	}
	data, err := m.process.Call(ctx, child.Request{Method: "snapshot", Params: struct{}{}})
	if err != nil {
		return nil, err
	}
	var result struct {
		State json.RawMessage `json:"state"`
	}
	if err := m.process.Decode("snapshot", replace(data, m.seenDir(), dirMark), &result); err != nil {
		return nil, err
	}
	s := &state{Version: firstVersion, Agent: result.State, Rows: m.Rows()}
	s.Image, err = folder.Capture(m.dir, nil)
	if err != nil {
		return nil, fmt.Errorf("copying the fork's folder: %w", err)
	}
	if s.Links != nil {
		s.Version = stateVersion
	}
	return s, nil
}

// Rows lists the state that the program has reported, in this fork and before it.
func (m *mind) Rows() []minds.Row { return latestRows(slices.Concat(m.from.Rows, m.changes)) }

// Stderr returns what the program has written there since the last time of asking.
func (m *mind) Stderr() string {
	if m.process == nil {
		return ""
	}
	return m.process.Stderr()
}

// Kill ends the process, so that Close cannot hand it to another fork.
func (m *mind) Kill() {
	if m.process != nil {
		m.process.Kill()
	}
}

func (m *mind) Close() error {
	if m.process != nil {
		m.kind.pool.Release(m.process, !m.kind.fresh && m.kind.pool.Sandbox == nil)
		m.process = nil
	}
	m.removeDir()
	return nil
}

func (m *mind) removeDir() {
	folder.Remove(m.dir)
	m.dir = ""
}
