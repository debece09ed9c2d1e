package stored

import (
	"cmp"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"
	"time"

	"github.com/forklab/forklab/internal/base/canon"
	"github.com/forklab/forklab/minds"
)

// View is a mind or a snapshot with its state as rows.
type View struct {
	Name string `json:"name"`
	// Mind is set for a mind, and Snapshot for a snapshot.
	Mind     *Mind     `json:"mind,omitempty"`
	Snapshot *Snapshot `json:"snapshot,omitempty"`
	Setup    Setup     `json:"setup"`
	// Rows are the state, and Events the count of past events by type.
	Rows   []minds.Row    `json:"rows"`
	Events map[string]int `json:"events"`
	Clock  time.Time      `json:"clock"`
	// StateDigest covers the state that a fork would get, with what no row shows, but not the clock.
	StateDigest string `json:"state_digest"`
}

// Comparison says how two views differ. The same two always give the same one.
type Comparison struct {
	A string `json:"a"`
	B string `json:"b"`
	// Equal says that their settings and their whole state are the same.
	Equal bool `json:"equal"`
	// SameState can be false though no row differs: a state holds more than its rows.
	SameState bool `json:"same_state"`
	// Settings lists differences of kind, config and personality, with A's value as Was.
	Settings []canon.Difference `json:"settings"`
	// Models lists roles that are served by different models. Like the clocks and
	// the events, they are no part of a mind, so Equal leaves them out.
	Models []canon.Difference `json:"models"`
	ClockA time.Time          `json:"clock_a"`
	ClockB time.Time          `json:"clock_b"`
	Kinds  []KindCount        `json:"kinds"`
	Rows   []RowDifference    `json:"rows"`
	Events []EventCount       `json:"events"`
}

// KindCount sums up the rows of one kind. A mean is nil where no row has a score.
type KindCount struct {
	Kind   string   `json:"kind"`
	A      int      `json:"a"`
	B      int      `json:"b"`
	Shared int      `json:"shared"`
	MeanA  *float64 `json:"mean_score_a"`
	MeanB  *float64 `json:"mean_score_b"`
}

// RowDifference is a row that one side lacks, or whose text, score or relations differ.
type RowDifference struct {
	Kind string     `json:"kind"`
	A    *minds.Row `json:"a"`
	B    *minds.Row `json:"b"`
}

// EventCount is how often each side has emitted one type of event.
type EventCount struct {
	Type string `json:"type"`
	A    int    `json:"a"`
	B    int    `json:"b"`
}

// Compare compares two views.
func Compare(a, b View) Comparison {
	c := Comparison{
		A: a.Name, B: b.Name, SameState: a.StateDigest == b.StateDigest, ClockA: a.Clock, ClockB: b.Clock,
		Settings: differences(settingsOf(a.Setup), settingsOf(b.Setup)), Models: differences(routesOf(a.Setup), routesOf(b.Setup)),
		Kinds: []KindCount{}, Rows: []RowDifference{}, Events: []EventCount{},
	}
	rowsA, rowsB := byKind(a.Rows), byKind(b.Rows)
	for _, kind := range keysOfBoth(rowsA, rowsB) {
		c.addKind(kind, rowsA[kind], rowsB[kind])
	}
	for _, eventType := range keysOfBoth(a.Events, b.Events) {
		c.Events = append(c.Events, EventCount{eventType, a.Events[eventType], b.Events[eventType]})
	}
	c.Equal = c.SameState && len(c.Settings)+len(c.Rows) == 0
	return c
}

func settingsOf(s Setup) any { return Setup{Kind: s.Kind, Settings: s.Settings} }

func routesOf(s Setup) map[string]string {
	routes := map[string]string{}
	if len(s.Models) == 1 {
		routes["default"] = slices.Collect(maps.Keys(s.Models))[0]
	}
	maps.Copy(routes, s.Roles)
	for role, name := range routes {
		if model := s.Models[name]; model != nil {
			routes[role] = model.ID
		}
	}
	return routes
}

func differences(a, b any) []canon.Difference {
	was, _ := encode(a)
	now, _ := encode(b)
	return append([]canon.Difference{}, canon.Diff(was, now)...)
}

func byKind(rows []minds.Row) map[string][]minds.Row {
	grouped := map[string][]minds.Row{}
	for _, row := range rows {
		grouped[row.Kind] = append(grouped[row.Kind], row)
	}
	return grouped
}

func keysOfBoth[V any](a, b map[string]V) []string {
	return slices.Compact(slices.Sorted(slices.Values(slices.AppendSeq(slices.Collect(maps.Keys(a)), maps.Keys(b)))))
}

// addKind pairs rows by key, and what is left by normalised text, since two
// minds may hold the same thing under ids of their own.
func (c *Comparison) addKind(kind string, a, b []minds.Row) {
	count := KindCount{Kind: kind, A: len(a), B: len(b), MeanA: meanScore(a), MeanB: meanScore(b)}
	key := func(row minds.Row) string { return row.Key }
	text := func(row minds.Row) string {
		return cmp.Or(strings.Join(strings.Fields(strings.ToLower(row.Text)), " "), row.Key)
	}
	for _, identify := range []func(minds.Row) string{key, text} {
		a, b = pair(a, b, identify, func(x, y minds.Row) {
			count.Shared++
			if x.Text != y.Text || !reflect.DeepEqual(x.Score, y.Score) || !slices.Equal(RelationsOf(x), RelationsOf(y)) {
				c.Rows = append(c.Rows, RowDifference{kind, &x, &y})
			}
		})
	}
	for _, row := range a {
		c.Rows = append(c.Rows, RowDifference{Kind: kind, A: &row})
	}
	for _, row := range b {
		c.Rows = append(c.Rows, RowDifference{Kind: kind, B: &row})
	}
	c.Kinds = append(c.Kinds, count)
}

// RelationsOf words a row's alternatives and links, in an order that does not depend on when each was made.
func RelationsOf(row minds.Row) (lines []string) {
	if row.Relations == nil {
		return nil
	}
	for _, alternative := range row.Relations.Alternatives {
		lines = append(lines, "alternative: "+alternative)
	}
	for _, link := range row.Relations.Links {
		line := link.Relation + ": " + link.Key
		if link.Confidence != 0 {
			line += fmt.Sprintf(" (%g)", link.Confidence)
		}
		lines = append(lines, line)
	}
	slices.Sort(lines)
	return lines
}

// pair matches each row with at most one other, and returns those left over.
func pair(a, b []minds.Row, identify func(minds.Row) string, paired func(x, y minds.Row)) (restA, restB []minds.Row) {
	waiting, taken := map[string][]int{}, make([]bool, len(b))
	for i, row := range b {
		id := identify(row)
		waiting[id] = append(waiting[id], i)
	}
	for _, row := range a {
		id := identify(row)
		if others := waiting[id]; len(others) > 0 {
			waiting[id], taken[others[0]] = others[1:], true
			paired(row, b[others[0]])
		} else {
			restA = append(restA, row)
		}
	}
	for i, row := range b {
		if !taken[i] {
			restB = append(restB, row)
		}
	}
	return restA, restB
}

func meanScore(rows []minds.Row) *float64 {
	total, scored := 0.0, 0.0
	for _, row := range rows {
		if row.Score != nil {
			total, scored = total+*row.Score, scored+1
		}
	}
	if scored == 0 {
		return nil
	}
	return new(total / scored)
}
