package rundata

import (
	"cmp"
	"encoding/json"
	"maps"
	"slices"

	"github.com/forklab/forklab/minds"
)

func (t *tableSet) forkRow(table string, f *Fork) *tableWriter {
	row := t.tables[table].text(t.run)
	// The warm-up belongs to no variant or case.
	if f.Phase == Warmup {
		return row.null().null().int(f.Trial)
	}
	return row.text(f.Variant).text(f.Case).int(f.Trial)
}

func (t *tableSet) phaseRow(table string, f *Fork) *tableWriter {
	return t.forkRow(table, f).text(f.Phase)
}

func (t *tableSet) addForkRows(f *Fork, digest string) {
	t.forkRow("forks", f).text(f.Status).orNull(f.Failure).orNull(f.Error).float(f.Score).bool(f.Passed).
		orNull(digest).orNull(f.Label).float(f.RecordedScore).float(f.DurationMS)
	for _, row := range f.State {
		t.forkRow("state", f).text(row.Kind).text(row.Key).text(row.Text).float(row.Score).bool(&row.Removed).orNull(relationsJSON(row))
	}
	if len(f.Measures) == 0 {
		return
	}
	for _, name := range slices.Sorted(maps.Keys(f.Measures)) {
		t.forkRow("measures", f).text(name).float(new(f.Measures[name]))
	}
}

func relationsJSON(row minds.Row) string {
	if row.Relations == nil {
		return ""
	}
	data, _ := json.Marshal(row.Relations)
	return string(data)
}

func (t *tableSet) addDetails(f *Fork) {
	for _, step := range f.Steps {
		t.addStep(f, step)
	}
	seq := 0
	for i, number := range f.Numbers() {
		c := f.Calls[i]
		if c.IsTool() {
			continue
		}
		seq++
		t.phaseRow("calls", f).positive(c.Step).int(seq).text(c.Scope).text(c.Role).text(c.Model).orNull(c.Served).orNull(c.Source).
			text(c.Hash).positive(c.N).text(c.Outcome).int(c.Attempts).
			count(c.Input).count(c.CacheRead).count(c.CacheWrite).count(c.Output).float(c.Cost).float(c.Spent()).float(c.LatencyMS).int(c.Masked).
			orNull(c.Translated).list(c.Dropped).count(c.longCacheWrite()).orNull(c.TextDigest).positive(number)
	}
	t.addToolUses(f)
	for i, e := range f.Expectations {
		t.phaseRow("expectations", f).positive(e.Step).int(i + 1).text(e.Kind).orNull(e.Name).float(&e.Score).bool(&e.Passed).orNull(e.Reason).
			float(cmp.Or(e.Weight, new(1.0))).bool(&e.Unread)
	}
	for _, s := range f.Stderr {
		t.phaseRow("stderr", f).positive(s.Step).text(s.Source).text(s.Text)
	}
	if m := f.Mismatch; m != nil {
		events := ""
		if len(m.Events) > 0 {
			events = jsonText(m.Events)
		}
		t.phaseRow("mismatches", f).positive(m.Step).text(m.Label).text(m.Reason).orNull(m.Path).orNull(m.Was).orNull(m.Now).
			list(m.OnlyRecorded).list(m.OnlyReplayed).list(m.Components).orNull(events)
	}
}

func (t *tableSet) addToolUses(f *Fork) {
	for i, use := range f.ToolUses {
		row := t.phaseRow("tool_uses", f).int(use.Step).int(i + 1).text(use.Name).orNull(use.Arguments)
		if use.Result == nil {
			row.null()
		} else {
			row.text(*use.Result)
		}
		row.bool(&use.Failed).orNull(use.Source).positive(use.Call).orNull(use.Text).orNull(use.Declared).bool(use.Drifted)
		if use.Drifted != nil && *use.Drifted {
			t.totals.Drifted++
		}
	}
}

// longCacheWrite is unknown where the whole that it is part of is.
func (c Call) longCacheWrite() *int64 {
	if c.CacheWrite == nil {
		return nil
	}
	return &c.LongCacheWrite
}

func (t *tableSet) addStep(f *Fork, step Step) {
	row := t.phaseRow("steps", f).int(step.Step).text(step.StimulusID).orNull(step.Kind).orNull(step.Input)
	if step.Digest == "" {
		row.null()
	} else {
		row.text(step.Reply)
	}
	var actions []string
	for _, action := range step.Actions {
		actions = append(actions, action.Name)
	}
	row.orNull(step.Outcome).list(actions).orNull(step.Digest).orNull(step.Label)
	for i, e := range step.Events {
		t.phaseRow("events", f).int(step.Step).int(i + 1).text(e.ID).text(e.Type).orNull(e.Component).text(e.Summary).
			text(e.Digest).text(cmp.Or(e.Shape, e.Digest)).orNull(string(e.Payload)).list(e.Causes)
	}
}
