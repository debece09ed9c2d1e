package cognitive

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"github.com/forklab/forklab/internal/minds/noema"
	"github.com/forklab/forklab/minds"
	"github.com/forklab/forklab/minds/cognitive/internal/language"
	"github.com/forklab/forklab/minds/cognitive/internal/state"
	"github.com/forklab/forklab/minds/cognitive/internal/table"
)

// noemaReader makes the kind a noema.Reader.
type noemaReader struct{ minds.Kind }

// FromNoema returns the mind in a Noema archive, and notes on what it changed.
// Records get keys of this mind's own, from their content, and no policy is read.
func (noemaReader) FromNoema(archive *noema.Archive) (minds.State, minds.Settings, []string) {
	c := &conversion{Archive: archive, keyOf: map[string]string{}, repeats: map[string]int{}}
	c.Time = archive.CreatedAt.UTC()
	settings := c.settings()
	c.moods()
	c.selfModel()
	c.memories()
	c.beliefs()
	c.relate()
	c.entities()
	c.predictions()
	c.agency()
	c.logs()
	return c.State, settings, c.notes
}

type conversion struct {
	*noema.Archive
	state.State
	// keyOf gives the key of the record that a row became, by its table and id.
	keyOf   map[string]string
	repeats map[string]int
	notes   []string
}

func (c *conversion) header(key string, row noema.Row, timeColumns ...string) state.Header {
	c.Order++
	return state.Header{Key: key, Order: c.Order, At: row.Time(append(timeColumns, "created_at")...)}
}

// convert makes a record of each row that has a text. Of rows with one key, the newest stands.
func convert[T table.Record](c *conversion, name, textColumn string, record func(row noema.Row, text string) T) table.Table[T] {
	var records []T
	rows := 0
	for row := range c.Archive.Rows(name) {
		if rows++; row.Text(textColumn) == "" {
			continue
		}
		made := record(row, row.Text(textColumn))
		if key, _ := made.Identity(); key != "" {
			records, c.keyOf[name+row.Text("id")] = append(records, made), key
		}
	}
	converted := table.Of(records)
	c.noteUnused(name, rows-converted.Len())
	return converted
}

func (c *conversion) noteUnused(name string, rows int) {
	if rows > 0 {
		c.notes = append(c.notes, fmt.Sprintf("rows not used, being blank, orphaned or repeated by a newer one, but kept for export: %s (%d)", name, rows))
	}
}

// children groups a table's rows by the row that they belong to.
func (c *conversion) children(name, parentColumn string) map[string][]noema.Row {
	grouped := map[string][]noema.Row{}
	for row := range c.Archive.Rows(name) {
		grouped[row.Text(parentColumn)] = append(grouped[row.Text(parentColumn)], row)
	}
	return grouped
}

// oneOf returns a value if it is among those known, and else the first of them.
func oneOf(value string, known ...string) string { return known[max(slices.Index(known, value), 0)] }

func (c *conversion) settings() (settings minds.Settings) {
	configs := map[string]string{}
	for _, key := range strings.Fields("workspace_capacity working_memory_capacity working_memory_decay attention_weights notify_cooldown") {
		configs[key] = "config." + key
	}
	settings.Config = c.validSettings(configs, func(data []byte) minds.Settings { return minds.Settings{Config: data} })
	settings.Personality = c.validSettings(map[string]string{
		"name": "personality.identity.name", "description": "personality.identity.description", "curiosity": "personality.traits.curiosity",
		"scepticism": "personality.traits.scepticism", "caution": "personality.values.caution", "persistence": "personality.values.persistence",
	}, func(data []byte) minds.Settings { return minds.Settings{Personality: data} })
	return settings
}

// validSettings leaves a value that is out of range at its default, as Noema does.
func (c *conversion) validSettings(paths map[string]string, as func([]byte) minds.Settings) json.RawMessage {
	valid := map[string]json.RawMessage{}
	for _, key := range slices.Sorted(maps.Keys(paths)) {
		value := c.Setting(paths[key])
		if value.Type == gjson.Null {
			continue
		}
		if key == "notify_cooldown" && value.Type == gjson.Number {
			value.Raw = `"` + time.Duration(value.Int()).String() + `"`
		}
		if _, err := parseSettings(as(fmt.Appendf(nil, `{%q:%s}`, key, value.Raw))); err != nil {
			c.notes = append(c.notes, paths[key]+" is out of range, so it has its default")
		} else {
			valid[key] = json.RawMessage(value.Raw)
		}
	}
	data, _ := json.Marshal(valid)
	return data
}

func (c *conversion) moods() {
	c.Drives, c.Affect = map[string]float64{}, map[string]float64{}
	for row := range c.Archive.Rows("drives") {
		if name := row.Text("name"); name == curiosity || name == consistency || name == taskCompletion {
			shift(c.Drives, name, row.Share("value")-row.Share("baseline"), -0.5, 0.5)
		}
	}
	for row := range c.Archive.Rows("affect_states") {
		for _, name := range []string{arousal, concern, frustration} {
			shift(c.Affect, name, row.Get("state").Get(name).Num, 0, 1)
		}
	}
	for row := range c.Archive.Rows("workspace_states") {
		const mostHeld = 64
		for _, item := range row.Get("state").Get("working_memory").Array() {
			if text := item.Get("content").Str; text != "" && len(c.Working) < mostHeld {
				held := state.Held{Kind: heldObservation, Header: c.header(language.Key(text), row), Text: text, Activation: min(max(item.Get("activation").Num, 0), 1)}
				c.Working = append(c.Working, held)
			}
		}
	}
}

func (c *conversion) selfModel() {
	texts := func(list gjson.Result) (all []string) {
		for _, item := range list.Array() {
			if text := cmp.Or(item.Str, item.Get("title").Str); text != "" {
				all = append(all, text)
			}
		}
		return all
	}
	for row := range c.Archive.Rows("self_models") {
		model := row.Get("model")
		c.Self = state.SelfModel{Name: model.Get("name").Str, KnowledgeGaps: texts(model.Get("knowledge_gaps")), CurrentGoals: texts(model.Get("current_goals"))}
		c.Self.Capabilities = map[string]string{}
		for _, capability := range model.Get("capabilities").Array() {
			c.Self.Capabilities[capability.Get("name").Str] = oneOf(capability.Get("policy").Str, state.Ask, state.Allow, state.Deny)
		}
	}
}

func (c *conversion) memories() {
	counts := map[string]int{}
	c.Memories = convert(c, "memories", "content", func(row noema.Row, content string) state.Memory {
		kind := oneOf(row.Text("kind"), state.Episodic, state.Semantic, state.Procedural, state.Autobiographical)
		key, status := state.MemoryKey(kind, content), row.Text("status")
		counts[key]++
		return state.Memory{
			Header: c.header(key, row, "occurred_at"), Kind: kind, Content: content, Source: row.Text("source"), Importance: row.Share("importance"),
			Count: counts[key], Recalls: row.Count("retrieval_count"), Retracted: status != "" && status != state.Active,
		}
	})
}

func beliefStatus(row noema.Row) string {
	return oneOf(row.Text("status"), state.Tentative, state.Likely, state.Accepted, state.Contested, state.Rejected, state.Superseded, state.Retracted)
}

// beliefs keeps each confidence as it stands. This mind's own formula takes over when new evidence comes.
func (c *conversion) beliefs() {
	evidence, versions, alternatives := c.children("belief_evidence", "belief_id"), c.children("belief_versions", "belief_id"), c.children("belief_alternatives", "belief_id")
	c.Beliefs = convert(c, "beliefs", "proposition", func(row noema.Row, proposition string) state.Belief {
		id := row.Text("id")
		b := state.Belief{
			Header: c.header(language.Key(proposition), row), Proposition: proposition, Status: beliefStatus(row),
			Prior: min(max(cmp.Or(row.Share("prior"), 0.5), 0.02), 0.98), Confidence: row.Share("confidence"), Evidence: bySource(evidence[id]),
		}
		for _, v := range versions[id][max(len(versions[id])-keptVersions, 0):] {
			b.Versions = append(b.Versions, state.BeliefVersion{Number: v.Count("version"), Status: beliefStatus(v), Confidence: v.Share("confidence"), Reason: v.Text("reason")})
		}
		for _, alternative := range alternatives[id] {
			b.Alternatives = withAlternative(b.Alternatives, alternative.Text("proposition"))
		}
		// A second row with this id would otherwise multiply the work.
		delete(evidence, id)
		delete(alternatives, id)
		return b
	})
}

// bySource merges what one source said on one side, at the weight of its strongest item.
func bySource(rows []noema.Row) (all []state.Evidence) {
	index := map[state.Evidence]int{}
	for _, row := range rows {
		if row.Get("retracted").Bool() {
			continue
		}
		side := state.Evidence{Source: cmp.Or(row.Text("family"), row.Text("source")), Against: row.Text("direction") == "against"}
		if _, known := index[side]; !known {
			index[side], all = len(all), append(all, side)
		}
		e := &all[index[side]]
		e.Count, e.Weight = e.Count+1, max(e.Weight, round(row.Share("weight")*row.Share("credibility")))
	}
	return all
}

func (c *conversion) entities() {
	c.Entities = convert(c, "entities", "name", func(row noema.Row, name string) state.Entity {
		key := strings.Join(language.Content(language.Clip(name)), " ")
		return state.Entity{Header: c.header(key, row), Name: name, Mentions: row.Count("mention_count")}
	})
}

func (c *conversion) logs() {
	var entries []state.Entry
	add := func(name, kind string, text func(noema.Row) string) {
		for row := range c.Archive.Rows(name) {
			entry := state.Entry{Kind: kind, Text: text(row)}
			term := state.EntryTerm(kind, entry.Text)
			c.repeats[term]++
			entry.Header, entry.Repeat = c.header(fmt.Sprintf("%s #%d", term, c.repeats[term]), row), c.repeats[term]
			entries = append(entries, entry)
		}
	}
	add("messages", state.Message, func(row noema.Row) string { return row.Text("role") + ": " + row.Text("content") })
	add("corrections", state.Correction, func(row noema.Row) string { return cmp.Or(row.Text("statement"), row.Text("reason")) })
	add("want_conflicts", state.WantConflict, func(row noema.Row) string {
		return c.keyOf["wants"+row.Text("want_a")] + " against " + c.keyOf["wants"+row.Text("want_b")]
	})
	add("volition_decisions", state.Decision, func(row noema.Row) string { return row.Text("outcome") + ": " + row.Text("reason") })
	c.Log = table.Of(entries)
}
