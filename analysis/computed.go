package analysis

import (
	"cmp"
	"fmt"
	"math"

	"github.com/duckdb/duckdb-go/v2"

	"github.com/forklab/forklab/analysis/internal/divergence"
	"github.com/forklab/forklab/runs"
)

// maxForAllPairs is the most variants of which every pair is compared.
const maxForAllPairs = 64

func pairsOf(run *runs.Run) (pairs []divergence.Pair) {
	n := len(run.Plan.Variants)
	// A contrast has one run's variants and then their counterparts in another.
	if run.Command == "contrast" {
		for a := range n / 2 {
			pairs = append(pairs, divergence.Pair{A: a, B: n/2 + a})
		}
		return pairs
	}
	for a := 0; a < n && (a == 0 || n <= maxForAllPairs); a++ {
		for b := a + 1; b < n; b++ {
			pairs = append(pairs, divergence.Pair{A: a, B: b})
		}
	}
	return pairs
}

// registerComputed adds forklab_computed(name), for what takes too long in SQL.
func (db *DB) registerComputed() error {
	return duckdb.RegisterTableUDF(db.conn, "forklab_computed", duckdb.RowTableFunction{
		Config: duckdb.TableFunctionConfig{Arguments: []duckdb.TypeInfo{typeInfo(duckdb.TYPE_VARCHAR)}},
		BindArguments: func(_ map[string]any, args ...any) (duckdb.RowTableSource, error) {
			switch args[0] {
			case "pairs":
				return db.pairRows(), nil
			case "standings":
				return db.standingRows(), nil
			case "unstarted_in_begun_cases":
				return db.unstartedRows()
			case "divergence":
				return db.divergenceRows()
			case "first_steps":
				return db.firstStepRows()
			case "parting_points":
				return db.pointRows()
			case "fork_partings":
				return db.forkPartingRows()
			case "reviews", "review_agreement", "reviewed_scores", "reviewed_comparisons":
				return db.reviewRows(fmt.Sprint(args[0]))
			case "tool_steps":
				return db.toolStepRows()
			}
			return nil, fmt.Errorf("there is no measure %q", args[0])
		},
	})
}

// computed is a small table in memory. Its first columns are run, a and b.
type computed struct {
	columns []duckdb.ColumnInfo
	rows    [][]any
	next    int
}

func newComputed() *computed { return new(computed).with(duckdb.TYPE_VARCHAR, "run", "a", "b") }

func (c *computed) with(t duckdb.Type, names ...string) *computed {
	for _, name := range names {
		c.columns = append(c.columns, duckdb.ColumnInfo{Name: name, T: typeInfo(t)})
	}
	return c
}

func (c *computed) add(run *runs.Run, pair divergence.Pair, cells ...any) {
	c.rows = append(c.rows, append([]any{run.ID, run.Plan.Variants[pair.A].Name, run.Plan.Variants[pair.B].Name}, cells...))
}

func (c *computed) ColumnInfos() []duckdb.ColumnInfo { return c.columns }

func (c *computed) Cardinality() *duckdb.CardinalityInfo {
	return &duckdb.CardinalityInfo{Cardinality: uint(len(c.rows)), Exact: true}
}

func (c *computed) Init() { c.next = 0 }

func (c *computed) FillRow(row duckdb.Row) (bool, error) {
	if c.next == len(c.rows) {
		return false, nil
	}
	for i, cell := range c.rows[c.next] {
		if number, ok := cell.(float64); ok && math.IsNaN(number) {
			cell = nil
		}
		if err := row.SetRowValue(i, cell); err != nil {
			return false, err
		}
	}
	c.next++
	return true, nil
}

func positive(n int) any {
	if n == 0 {
		return nil
	}
	return n
}

func (db *DB) pairRows() *computed {
	c := newComputed().with(duckdb.TYPE_BIGINT, "a_position", "b_position")
	for _, run := range db.runs {
		for _, pair := range pairsOf(run) {
			c.add(run, pair, pair.A+1, pair.B+1)
		}
	}
	return c
}

func (db *DB) standingRows() *computed {
	c := newComputed().with(duckdb.TYPE_DOUBLE, "lo", "hi").with(duckdb.TYPE_VARCHAR, "verdict")
	for _, run := range db.runs {
		if run.Plan.Sequence == nil {
			continue
		}
		for i, s := range run.Plan.Sequence.Variants[:min(len(run.Plan.Sequence.Variants), len(run.Plan.Variants))] {
			// Before the first round has ended, any difference is open.
			c.add(run, divergence.Pair{B: i}, *cmp.Or(s.Lo, new(-1.0)), *cmp.Or(s.Hi, new(1.0)), cmp.Or(s.Verdict, "inconclusive"))
		}
	}
	return c
}

func (db *DB) unstartedRows() (*computed, error) {
	c := new(computed).with(duckdb.TYPE_VARCHAR, "run", "variant", "case_id").with(duckdb.TYPE_BIGINT, "size")
	for i, run := range db.runs {
		err := db.results[i].UnstartedInBegunCases(func(variant, caseID string, forks int) {
			c.rows = append(c.rows, []any{run.ID, variant, caseID, forks})
		})
		if err != nil {
			return nil, err
		}
	}
	return c, nil
}

func (db *DB) measure() error {
	for i := len(db.measured); i < len(db.runs); i++ {
		result, err := divergence.Measure(db.runs[i], db.results[i], pairsOf(db.runs[i]))
		if err != nil {
			return err
		}
		db.measured = append(db.measured, result)
	}
	return nil
}

func (db *DB) divergenceRows() (*computed, error) {
	c := newComputed().with(duckdb.TYPE_VARCHAR, "facet").with(duckdb.TYPE_DOUBLE, "distance", "noise", "p").
		with(duckdb.TYPE_BIGINT, "first_step", "cases", "trials_needed", "position")
	err := db.measure()
	for i, result := range db.measured {
		for position, f := range result.Facets {
			// The test is for a sample of a fixed size.
			if db.runs[i].Plan.Sequence != nil {
				f.P = math.NaN()
				f.TrialsNeeded = 0
			}
			c.add(db.runs[i], f.Pair, f.Name, f.Distance, f.Noise, f.P, positive(f.FirstStep), f.Cases, positive(f.TrialsNeeded), position)
		}
	}
	return c, err
}

func (db *DB) firstStepRows() (*computed, error) {
	c := newComputed().with(duckdb.TYPE_BOOLEAN, "undecided").with(duckdb.TYPE_VARCHAR, "case_id", "reply_a", "reply_b").
		with(duckdb.TYPE_BIGINT, "trial", "first_step", "pairs", "position")
	err := db.measure()
	for i, result := range db.measured {
		for _, p := range result.Partings {
			var replyA, replyB any
			if p.FirstStep > 0 {
				replyA, replyB = p.Replies[0], p.Replies[1]
			}
			c.add(db.runs[i], p.Pair, p.Undecided, p.Case, replyA, replyB, p.Trial, positive(p.FirstStep), p.Pairs, p.A*len(db.runs[i].Plan.Variants)+p.B)
		}
	}
	return c, err
}

func nonEmpty(text string) any {
	if text == "" {
		return nil
	}
	return text
}

func (db *DB) pointRows() (*computed, error) {
	c := newComputed().with(duckdb.TYPE_BOOLEAN, "undecided").with(duckdb.TYPE_VARCHAR, "differs", "case_id", "reply_a", "reply_b", "use_a", "use_b").
		with(duckdb.TYPE_BIGINT, "trial", "step", "call", "tool_use", "pairs", "position")
	err := db.measure()
	for i, result := range db.measured {
		for _, p := range result.Points {
			var replyA, replyB any
			if p.Step > 0 {
				replyA = p.Replies[0]
				replyB = p.Replies[1]
			}
			c.add(db.runs[i], p.Pair, p.Undecided, nonEmpty(p.Differs), p.Case, replyA, replyB, nonEmpty(p.Uses[0]), nonEmpty(p.Uses[1]),
				p.Trial, positive(p.Step), positive(p.Call), positive(p.Use), p.Pairs, p.A*len(db.runs[i].Plan.Variants)+p.B)
		}
	}
	return c, err
}

func (db *DB) forkPartingRows() (*computed, error) {
	c := newComputed().with(duckdb.TYPE_VARCHAR, "differs", "case_id").with(duckdb.TYPE_BIGINT, "trial", "step", "call", "tool_use")
	err := db.measure()
	for i, result := range db.measured {
		for _, p := range result.Forks {
			c.add(db.runs[i], p.Pair, p.Differs, p.Case, p.Trial, p.Step, positive(p.Call), positive(p.Use))
		}
	}
	return c, err
}

func (db *DB) toolStepRows() (*computed, error) {
	c := newComputed().with(duckdb.TYPE_BIGINT, "step", "tool_pairs")
	err := db.measure()
	for i, result := range db.measured {
		for at, pairs := range result.ToolSteps {
			c.add(db.runs[i], at.Pair, at.Step, pairs)
		}
	}
	return c, err
}
