// Package state is everything that a cognitive mind carries between steps.
//
// A State is a value: assigning it copies it, at a cost that does not depend on
// its size. Records are keyed by their content, so that the same belief or want
// has the same key in every fork.
package state

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/forklab/forklab/minds"
	"github.com/forklab/forklab/minds/cognitive/internal/table"
)

// Version is that of the stored form.
const Version = 1

// Live is the index term of records that still need attention.
const Live = "!live"

// State is a mind's whole state.
type State struct {
	Version int `json:"version"`
	// Order is the highest Order that a record has.
	Order int `json:"order"`
	// Time is when the last step happened.
	Time time.Time `json:"time,omitzero"`

	Workspace []Held `json:"workspace,omitempty"`
	Working   []Held `json:"working_memory,omitempty"`
	// Focus is the last subject spoken of.
	Focus string `json:"focus,omitempty"`
	// Drives and Affect hold each level's distance from its baseline.
	Drives map[string]float64 `json:"drives,omitempty"`
	Affect map[string]float64 `json:"affect,omitempty"`
	Self   SelfModel          `json:"self_model,omitzero"`
	// Policies are the mind's authority, which a new fork does not inherit.
	Policies []Policy `json:"policies,omitempty"`

	Memories    table.Table[Memory]     `json:"memories"`
	Beliefs     table.Table[Belief]     `json:"beliefs"`
	Entities    table.Table[Entity]     `json:"entities"`
	Predictions table.Table[Prediction] `json:"predictions"`
	Goals       table.Table[Goal]       `json:"goals"`
	Wants       table.Table[Want]       `json:"wants"`
	Commitments table.Table[Commitment] `json:"commitments"`
	Intentions  table.Table[Intention]  `json:"intentions"`
	Plans       table.Table[Plan]       `json:"plans"`
	// Log holds messages, corrections, want conflicts, decisions, warnings and notifications.
	Log table.Table[Entry] `json:"log"`

	Fork Fork `json:"fork,omitzero"`
}

// Fork is what starts again from nothing in a new fork.
type Fork struct {
	// Tallies are the counts and sums behind the measures.
	Tallies map[string]float64 `json:"tallies,omitempty"`
	// Results counts the scripted results used, by action.
	Results map[string]int `json:"results,omitempty"`
	// WrongSince has the step at which each mistaken entry of the self-model went wrong.
	WrongSince map[string]float64 `json:"wrong_since,omitempty"`
	// Unreported are the changes made by forking, which the next step reports.
	Unreported []minds.Row `json:"unreported,omitempty"`
}

// Header is the part that all records share.
type Header struct {
	Key string `json:"key"`
	// Order rises each time that a record is made or renewed.
	Order int       `json:"order"`
	At    time.Time `json:"at,omitzero"`
	// Event is the id of the event that did so, for later events to cite.
	Event string `json:"event,omitempty"`
}

// Identity implements table.Record.
func (h Header) Identity() (string, int) { return h.Key, h.Order }

// Record is a record that can be shown as a row.
type Record interface {
	table.Record
	Row() minds.Row
}

// Held is an item in the workspace or in working memory.
type Held struct {
	// Kind is the process that proposed a thought, or the sort of item remembered.
	Kind string `json:"kind"`
	Header
	Text       string  `json:"text"`
	Score      float64 `json:"score,omitempty"`
	Activation float64 `json:"activation"`
}

// SelfModel is what the mind takes itself to be. It can be wrong.
type SelfModel struct {
	Name string `json:"name,omitempty"`
	// Capabilities maps each to the effect that the mind expects of policy.
	Capabilities  map[string]string `json:"capabilities,omitempty"`
	KnowledgeGaps []string          `json:"knowledge_gaps,omitempty"`
	CurrentGoals  []string          `json:"current_goals,omitempty"`
}

// Decode reads the stored form.
func Decode(data []byte) (State, error) {
	var s State
	err := json.Unmarshal(data, &s)
	switch {
	case s.Version > Version:
		return State{}, fmt.Errorf("the cognitive state has version %d, and this build reads up to %d; upgrade forklab", s.Version, Version)
	case err != nil:
		return State{}, fmt.Errorf("the snapshot does not hold a cognitive mind: %w", err)
	case s.Version < 1:
		return State{}, fmt.Errorf("the snapshot does not hold a cognitive mind: it has no version")
	}
	for _, policy := range s.Policies {
		if policy.Effect != Allow && policy.Effect != Ask && policy.Effect != Deny {
			return State{}, fmt.Errorf("the policy for %q has the unknown effect %q", policy.Action, policy.Effect)
		}
	}
	for plan := range s.Plans.All {
		if _, owned := s.Intentions.Get(plan.Key); plan.IsLive() && (!owned || plan.Next < 0 || plan.Next > len(plan.Steps)) {
			return State{}, fmt.Errorf("the plan %q has no intention, or no step %d", plan.Key, plan.Next+1)
		}
	}
	return s, nil
}

// Encode implements minds.State.
func (s State) Encode() (minds.Content, error) {
	s.Version = Version
	data, err := json.Marshal(s)
	return minds.Content{State: data}, err
}

// Editable returns a copy whose own slices and maps may be changed in place.
func (s State) Editable() State {
	s.Workspace, s.Working, s.Policies = slices.Clone(s.Workspace), slices.Clone(s.Working), slices.Clone(s.Policies)
	s.Drives, s.Affect, s.Self.Capabilities = editable(s.Drives), editable(s.Affect), editable(s.Self.Capabilities)
	s.Self.KnowledgeGaps, s.Self.CurrentGoals = slices.Clone(s.Self.KnowledgeGaps), slices.Clone(s.Self.CurrentGoals)
	s.Fork.Tallies, s.Fork.Results, s.Fork.WrongSince = editable(s.Fork.Tallies), editable(s.Fork.Results), editable(s.Fork.WrongSince)
	return s
}

func editable[V any](m map[string]V) map[string]V {
	own := make(map[string]V, len(m))
	maps.Copy(own, m)
	return own
}

// Rows lists the whole state.
func (s State) Rows() []minds.Row {
	return slices.Concat(heldRows("workspace", s.Workspace), heldRows("working_memory", s.Working), s.LooseRows(),
		rows(s.Beliefs), rows(s.Memories), rows(s.Entities), rows(s.Predictions), rows(s.Goals),
		rows(s.Wants), rows(s.Commitments), rows(s.Intentions), rows(s.Plans), rows(s.Log))
}

func rows[T Record](t table.Table[T]) (all []minds.Row) {
	for record := range t.All {
		all = append(all, record.Row())
	}
	return all
}

func heldRows(kind string, items []Held) (all []minds.Row) {
	for _, held := range items {
		all = append(all, minds.Row{Kind: kind, Key: held.Kind + ": " + held.Key, Text: held.Text, Score: &held.Activation})
	}
	return all
}

// LooseRows lists the lasting parts of the state that are in no table.
func (s State) LooseRows() (all []minds.Row) {
	add := func(kind, key, text string, score *float64) {
		all = append(all, minds.Row{Kind: kind, Key: key, Text: text, Score: score})
	}
	for _, name := range slices.Sorted(maps.Keys(s.Drives)) {
		add("drive", name, name, new(s.Drives[name]))
	}
	for _, name := range slices.Sorted(maps.Keys(s.Affect)) {
		add("affect", name, name, new(s.Affect[name]))
	}
	for _, policy := range s.Policies {
		add("policy", policy.Action.String(), policy.String(), nil)
	}
	for _, line := range s.Self.Lines() {
		add("self_model", strings.ToLower(line), line, nil)
	}
	return all
}

// Lines lists the self-model's entries.
func (m SelfModel) Lines() (lines []string) {
	if m.Name != "" {
		lines = append(lines, "name: "+m.Name)
	}
	for name, effect := range m.Capabilities {
		lines = append(lines, "capability: "+name+" "+effect)
	}
	for _, gap := range m.KnowledgeGaps {
		lines = append(lines, "knowledge gap: "+gap)
	}
	for _, goal := range m.CurrentGoals {
		lines = append(lines, "goal: "+goal)
	}
	slices.Sort(lines)
	return slices.Compact(lines)
}
