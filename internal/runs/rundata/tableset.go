package rundata

import (
	"cmp"
	"encoding/binary"
	"fmt"
	"iter"
	"slices"
	"strconv"
	"time"

	"github.com/tidwall/gjson"

	"github.com/forklab/forklab/internal/base/canon"
	"github.com/forklab/forklab/internal/base/lookup"
	"github.com/forklab/forklab/internal/recorder/tape"
	"github.com/forklab/forklab/runs"
)

// tableSet derives a run's tables and totals from its forks.
type tableSet struct {
	dir, run string
	plan     runs.Plan
	cases    CaseList
	tables   map[string]*tableWriter
	totals   runs.Totals

	variantIndex map[string]int
	caseIndex    *lookup.Index
	// ended has a set for each variant.
	ended []forkSet
	// listsAll gives every fork a row, as in the run whose tables are rebuilt.
	listsAll bool
	// stopTypes has the type of failure for each message that a fork was stopped with.
	stopTypes map[string]string
	// rowColumns are the keys of the cases' rows.
	rowColumns []string
}

func newTableSet(dir string, m runs.Manifest, cases CaseList) (*tableSet, error) {
	t := &tableSet{dir: dir, run: m.ID, plan: m.Plan, cases: cases, tables: map[string]*tableWriter{}, variantIndex: map[string]int{}, stopTypes: map[string]string{}}
	countPlan(&m, cases.Len())
	t.totals.Planned = m.Totals.Planned
	t.caseIndex = lookup.New(cases.Len(), cases.ID)
	for i, v := range m.Plan.Variants {
		t.variantIndex[v.Name] = i
		t.ended = append(t.ended, newForkSet(cases.Len()*m.Plan.Trials))
	}
	for i := range cases.Len() {
		gjson.ParseBytes(cases.At(i).Row).ForEach(func(key, _ gjson.Result) bool {
			if key.Str != "cluster" && !slices.Contains(t.rowColumns, key.Str) {
				t.rowColumns = append(t.rowColumns, key.Str)
			}
			return true
		})
	}
	for _, name := range TableNames() {
		columns := ColumnsOf(name)
		if name == "cases" {
			columns = withRowColumns(columns, t.rowColumns)
		}
		table, err := newTableWriter(dir, name, columns)
		if err != nil {
			t.discard()
			return nil, err
		}
		t.tables[name] = table
	}
	return t, nil
}

func withRowColumns(columns []Column, names []string) []Column {
	for _, name := range names {
		for name == "" || slices.Contains(columns, Column{Name: name}) {
			name = "row_" + name
		}
		columns = append(columns, Column{Name: name})
	}
	return columns
}

func (t *tableSet) addFrom(log *Log, keep func(*Fork) bool) error {
	paid := map[tape.Key]bool{}
	for _, id := range log.Forks() {
		fork, err := log.Fork(id)
		if err != nil {
			return err
		}
		log.recoverUses(fork)
		// A kill during a resume can leave two forks that both claim to have paid for one answer.
		for i, call := range fork.Calls {
			if key := fork.Key(call); call.Source == sourceLive && call.N > 0 {
				if paid[key] {
					fork.Calls[i].Source, fork.Calls[i].Attempts = sourceShared, 0
				}
				paid[key] = true
			}
		}
		if !keep(fork) {
			continue
		}
		if err := t.add(fork); err != nil {
			return err
		}
	}
	return nil
}

func (t *tableSet) add(f *Fork) error {
	if f.Phase == Main && f.Status != Removed {
		variant, fork, isPlanned := t.place(f.ForkID)
		if !isPlanned || t.ended[variant].has(fork) {
			return fmt.Errorf("the fork %+v is not in the plan, or ended twice", f.ForkID)
		}
		// The manifest of a running run may have been read a round before its journal.
		if fork >= released(t.plan, variant, t.cases.Len()) {
			return nil
		}
		t.ended[variant].add(fork)
		t.addResult(f)
	}
	t.totals.Label = WorseLabel(t.totals.Label, f.Label)
	t.totals.CaughtUp += f.CaughtUp
	if f.Rescored {
		t.totals.Rescored++
	}
	for _, call := range f.Calls {
		if call.Source == sourceLive && !call.IsTool() {
			t.totals.LiveCalls++
			t.totals.Spent += *cmp.Or(call.Cost, new(0.0))
		} else if call.Source != sourceLive && call.Masked > 0 && call.N > 0 {
			t.totals.MaskedMatches++
		}
	}
	t.addDetails(f)
	for _, table := range t.tables {
		if table.err != nil {
			return table.err
		}
	}
	return nil
}

func (t *tableSet) addResult(f *Fork) {
	digest, score := "", ""
	switch f.Status {
	case runs.Done:
		t.totals.Done, digest = t.totals.Done+1, f.Digest()
	case runs.Error:
		t.totals.Errored++
	default:
		t.totals.Stopped, t.stopTypes[f.Error] = t.totals.Stopped+1, f.Failure
	}
	if f.Score != nil && f.Passed != nil {
		t.totals.Scored, score = t.totals.Scored+1, strconv.FormatFloat(*f.Score, 'g', -1, 64)
		if *f.Passed {
			t.totals.Passed++
		}
	}
	sum := canon.Sum(f.Variant, f.Case, strconv.Itoa(f.Trial), f.Status, digest, score)
	t.totals.Outcome += binary.BigEndian.Uint64(sum[:])
	t.addForkRows(f, digest)
}

// place gives a fork's variant, and its position among that variant's forks.
func (t *tableSet) place(id ForkID) (variant, fork int, isPlanned bool) {
	variant, knownVariant := t.variantIndex[id.Variant]
	c, knownCase := t.caseIndex.Find(id.Case)
	return variant, c*t.plan.Trials + id.Trial - 1, knownVariant && knownCase && id.Trial >= 1 && id.Trial <= t.plan.Trials
}

func (t *tableSet) unstarted(variant int) iter.Seq2[int, int] {
	return t.ended[variant].gaps(min(released(t.plan, variant, t.cases.Len()), t.cases.Len()*t.plan.Trials))
}

// commit adds the tables that describe the run, and moves every file into place.
func (t *tableSet) commit(m runs.Manifest) error {
	t.tables["runs"].text(m.ID).text(m.Name).orNull(m.Hypothesis).text(m.Command).text(m.Status).text(m.Started.Format(time.RFC3339)).
		text(m.Definition).int(m.Plan.Cases).int(m.Plan.Trials).int(t.totals.Planned).text(m.Plan.ScoreBy).count(&m.Plan.Seed).
		orNull(t.totals.Label).orNull(m.Reproducibility).orNull(m.Compatibility)
	for i, v := range m.Plan.Variants {
		t.tables["variants"].text(m.ID).text(v.Name).int(i + 1).object(v.Axes).object(v.Settings)
	}
	for i, metric := range slices.Concat([]string{"score"}, m.Plan.Metrics) {
		t.tables["metrics"].text(m.ID).text(metric).int(i + 1)
	}
	cells := map[string]gjson.Result{}
	for i := range taken(m.Plan, t.cases.Len()) {
		c := t.cases.At(i)
		row := t.tables["cases"].text(m.ID).text(c.ID).orNull(c.Cluster)
		clear(cells)
		gjson.ParseBytes(c.Row).ForEach(func(key, cell gjson.Result) bool {
			cells[key.Str] = cell
			return true
		})
		for _, column := range t.rowColumns {
			switch cell := cells[column]; cell.Type {
			case gjson.String:
				row.text(cell.Str)
			case gjson.Null:
				row.null()
			default:
				row.text(cell.Raw)
			}
		}
	}
	if err := t.removeOldStretches(); err != nil {
		return err
	}
	for _, table := range t.tables {
		if err := table.commit(); err != nil {
			return err
		}
	}
	return nil
}

func (t *tableSet) discard() {
	for _, table := range t.tables {
		table.discard()
	}
}
