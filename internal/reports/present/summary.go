package present

import (
	"cmp"
	"context"
	"sync"

	"github.com/forklab/forklab/analysis"
	"github.com/forklab/forklab/internal/base/canon"
	"github.com/forklab/forklab/runs"
)

// largeRun is the number of forks from which a second database saves more time than it takes to open.
const largeRun = 2000

// summary is a run's report as data, and the form of `report --format json`.
type summary struct {
	Run             string             `json:"run"`
	Scenario        string             `json:"scenario"`
	Hypothesis      string             `json:"hypothesis,omitempty"`
	Status          string             `json:"status"`
	Totals          runs.Totals        `json:"totals"`
	Reproducibility string             `json:"reproducibility,omitempty"`
	Compatibility   string             `json:"compatibility,omitempty"`
	IdentityChanges []canon.Difference `json:"identity_changes,omitempty"`
	Deterministic   bool               `json:"deterministic,omitempty"`
	Scores          []scoreRow         `json:"scores"`
	PassRates       []scoreRow         `json:"pass_rates"`
	PassK           []passKRow         `json:"pass_k"`
	Slices          []sliceRow         `json:"slices,omitempty"`
	ModelGraded     []string           `json:"model_graded"`
	Comparisons     []comparisonRow    `json:"comparisons"`
	Divergence      []divergenceRow    `json:"divergence"`
	FirstSteps      []firstStepRow     `json:"first_steps"`
	Agreement       []agreementRow     `json:"agreement"`
	Overlap         []overlapRow       `json:"overlap"`
	Settings        []settingRow       `json:"settings"`
	Unused          []unusedRow        `json:"unused_overrides"`
	Usage           []usageRow         `json:"usage"`
	Silent          []silentRow        `json:"silent_steps"`
	Failures        []failureRow       `json:"failures"`
	Labels          []labelRow         `json:"labels"`
	Mismatches      []mismatchRow      `json:"mismatches"`
	Rescored        []rescoredRow      `json:"rescored"`
	Protocol        *protocolReport    `json:"protocol,omitempty"`
	Against         *contrast          `json:"against,omitempty"`

	run             *runs.Run
	scoreIsPassRate bool
	bystanders      []bystanderRow
	unprepared      []unpreparedRow
	// lostAnswers is true if a request was sent and then given up, so that its provider may bill for it.
	lostAnswers bool
}

type scoreRow struct {
	Variant string   `json:"variant"`
	Metric  string   `json:"metric,omitempty"`
	Planned int      `json:"planned"`
	Scored  int      `json:"scored"`
	Errored int      `json:"errored"`
	Mean    *float64 `json:"mean"`
	SE      *float64 `json:"se"`
	Lo      *float64 `json:"lo"`
	Hi      *float64 `json:"hi"`
	N       int      `json:"n"`
	AtLeast *float64 `json:"at_least"`
	AtMost  *float64 `json:"at_most"`
}

type passKRow struct {
	Variant string   `json:"variant"`
	K       int      `json:"k"`
	All     *float64 `json:"pass_all"`
	Any     *float64 `json:"pass_any"`
	Cases   int      `json:"cases"`
}

type overlapRow struct {
	A        string   `json:"a"`
	B        string   `json:"b"`
	Kind     string   `json:"kind"`
	Jaccard  *float64 `json:"jaccard"`
	ScoreGap *float64 `json:"score_gap"`
}

type usageRow struct {
	Variant    string   `json:"variant"`
	Phase      string   `json:"phase"`
	Live       int64    `json:"live"`
	Recorded   int64    `json:"recorded"`
	Shared     int64    `json:"shared"`
	Truncated  int      `json:"truncated"`
	Empty      int      `json:"empty"`
	Refused    int      `json:"refused"`
	Input      *int64   `json:"input_tokens"`
	CacheRead  *int64   `json:"cache_read_tokens"`
	CacheWrite *int64   `json:"cache_write_tokens"`
	Output     *int64   `json:"output_tokens"`
	Cost       *float64 `json:"cost"`
	Spent      *float64 `json:"spent"`
}

type failureRow struct {
	Status string `json:"status"`
	Forks  int    `json:"forks"`
	Error  string `json:"error"`
}

// failuresQuery gives the three commonest messages of each type of failure, and one row for the rest.
const failuresQuery = `
WITH messages AS (
	SELECT status, failure, error, count(*) AS size, least(row_number() OVER (PARTITION BY status, failure ORDER BY size DESC, error), 4) AS place
	FROM forks WHERE status <> 'done' GROUP BY status, failure, error
)
SELECT status, sum(size)::BIGINT AS forks, if(count(*) > 1, count(*) || ' other messages, such as: ', '') || min(error) AS error
FROM messages GROUP BY status, failure, place ORDER BY place = 4, forks DESC, error`

type labelRow struct {
	Label string `json:"label"`
	Steps int    `json:"steps"`
}

type mismatchRow struct {
	Phase        string `json:"phase"`
	Variant      string `json:"variant"`
	Case         string `json:"case_id"`
	Trial        int    `json:"trial"`
	Step         int    `json:"step"`
	Label        string `json:"label"`
	Reason       string `json:"reason"`
	Path         string `json:"path"`
	Recorded     string `json:"recorded"`
	Replayed     string `json:"replayed"`
	OnlyRecorded string `json:"only_recorded"`
	OnlyReplayed string `json:"only_replayed"`
	Components   string `json:"components"`
	Forks        int    `json:"forks"`
}

const mismatchesQuery = `
SELECT *, count(*) OVER cause AS forks FROM mismatches
WINDOW cause AS (PARTITION BY label, reason, path)
QUALIFY row_number() OVER (cause ORDER BY phase DESC, step, case_id, trial, variant) = 1
ORDER BY phase DESC, step, case_id, trial, variant LIMIT 3`

func summarise(ctx context.Context, db *analysis.DB, run *runs.Run, style Style) (*summary, error) {
	s := &summary{
		Run: run.ID, Scenario: run.Name, Hypothesis: run.Hypothesis, Status: run.Status, Totals: run.Totals,
		Reproducibility: run.Reproducibility, Compatibility: run.Compatibility, IdentityChanges: run.IdentityChanges, run: run,
	}
	q := &querier{ctx: ctx, db: db, err: fitThreads(ctx, db, run)}
	// The text of a check is its labels, and JSON has everything.
	isData := style.Format == "json"
	if isData || !s.isLabelled() || style.By != "" {
		s.loadResults(q, isData)
	}
	if style.By != "" && q.err == nil {
		s.Slices, q.err = scoresBy(ctx, db, run, style.By)
	}
	s.Rescored = load[rescoredRow](q, run.Totals.Label != "" && (isData || s.isLabelled()), rescoredQuery)
	s.Failures = load[failureRow](q, run.Totals.Done < run.Totals.Planned, failuresQuery)
	s.Labels = load[labelRow](q, run.Totals.Label != "", "FROM labels")
	s.Mismatches = load[mismatchRow](q, run.Totals.Label != "" && run.Totals.Label != runs.Exact, mismatchesQuery)
	return s, q.err
}

func (s *summary) isLabelled() bool { return s.run.Command == "check" || s.run.Command == "replay" }

// loadResults reads the forks' scores and their calls and steps side by side, as the two share no large table.
func (s *summary) loadResults(q *querier, isData bool) {
	other := &querier{ctx: q.ctx, db: q.db}
	var routes []routeRow
	var loading sync.WaitGroup
	// A run that has not ended would have to derive its tables again for a second database.
	if s.run.Ended() && s.Totals.Planned >= largeRun {
		loading.Go(func() {
			if other.db, other.err = analysis.Open(q.ctx, s.run); other.err == nil {
				defer other.db.Close()
				routes = s.loadBehaviour(other, isData)
			}
		})
	} else {
		routes = s.loadBehaviour(other, isData)
	}
	plan := s.run.Plan
	paired, repeated, scored := len(plan.Variants) > 1, plan.Trials > 1, s.Totals.Scored > 0
	s.Scores = load[scoreRow](q, true, "FROM scores")
	s.loadPassRates(q)
	s.PassK = load[passKRow](q, isData || repeated && scored, "FROM pass_k WHERE ? OR k = ?", isData, plan.Trials)
	s.Comparisons = load[comparisonRow](q, paired && scored, "FROM comparisons")
	s.unprepared = load[unpreparedRow](q, !isData, unpreparedQuery)
	s.Agreement = load[agreementRow](q, repeated, "FROM agreement")
	s.Overlap = load[overlapRow](q, paired && isData, "FROM overlap")
	loading.Wait()
	q.err = cmp.Or(q.err, other.err)
	s.Settings, s.Unused = differingSettings(plan.Variants), s.unusedOverrides(routes)
	s.loadModelGraded(q, routes)
	s.loadProtocol(q)
	s.Deterministic = s.isDeterministic()
}

func (s *summary) loadBehaviour(q *querier, isData bool) []routeRow {
	baseline, paired := s.run.Plan.Variants[0].Name, len(s.run.Plan.Variants) > 1
	s.Usage = load[usageRow](q, true, "FROM usage ORDER BY phase DESC, variant")
	s.Divergence = load[divergenceRow](q, paired, "FROM divergence WHERE ? OR a = ?", isData, baseline)
	s.FirstSteps = load[firstStepRow](q, paired || isData, "FROM first_steps WHERE ? OR a IN (?, b)", isData, baseline)
	s.Silent = load[silentRow](q, true, silentQuery)
	s.bystanders = load[bystanderRow](q, true, bystandersQuery)
	s.lostAnswers = len(load[struct{}](q, true, "SELECT 1 FROM call_totals WHERE source = 'live' AND outcome IN ('timeout', 'stopped') LIMIT 1")) > 0
	return load[routeRow](q, true, "SELECT DISTINCT variant, role, model FROM call_totals")
}

// querier runs queries until one fails.
type querier struct {
	ctx context.Context
	db  *analysis.DB
	err error
}

func load[T any](q *querier, wanted bool, query string, args ...any) []T {
	rows := []T{}
	if wanted && q.err == nil {
		rows, q.err = analysis.Select[T](q.ctx, q.db, query, args...)
	}
	return rows
}
