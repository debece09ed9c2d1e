package present

import (
	"cmp"
	"slices"
	"sync"

	"github.com/tidwall/gjson"

	"github.com/forklab/forklab/analysis"
	"github.com/forklab/forklab/internal/analysis/glance"
	"github.com/forklab/forklab/internal/analysis/queries"
	"github.com/forklab/forklab/internal/base/canon"
	"github.com/forklab/forklab/internal/runs/rundata"
	"github.com/forklab/forklab/runs"
)

// largeRun is the number of forks from which a second database saves more time than it takes to open.
const largeRun = 2000

func usesTwoDatabases(forks int) bool { return forks >= largeRun && forks < hugeRun }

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
	Notes           []string           `json:"notes,omitempty"`
	OldRules        []string           `json:"old_rules,omitempty"`
	Scores          []scoreRow         `json:"scores"`
	PassRates       []scoreRow         `json:"pass_rates"`
	PassK           []passKRow         `json:"pass_k"`
	Slices          []sliceRow         `json:"slices,omitempty"`
	ModelGraded     []string           `json:"model_graded"`
	Comparisons     []comparisonRow    `json:"comparisons"`
	Ranking         *ranking           `json:"ranking,omitempty"`
	Divergence      []divergenceRow    `json:"divergence"`
	FirstSteps      []firstStepRow     `json:"first_steps"`
	PartingPoints   []pointRow         `json:"parting_points"`
	DeclaredUses    []declaredRow      `json:"declared_uses,omitempty"`
	Agreement       []agreementRow     `json:"agreement"`
	Overlap         []overlapRow       `json:"overlap"`
	Settings        []settingRow       `json:"settings"`
	Unused          []unusedRow        `json:"unused_overrides"`
	Usage           []usageRow         `json:"usage"`
	Durations       []durationRow      `json:"durations"`
	Silent          []silentRow        `json:"silent_steps"`
	Unread          []unreadRow        `json:"unread_replies"`
	Failures        []failureRow       `json:"failures"`
	Labels          []labelRow         `json:"labels"`
	Mismatches      []mismatchRow      `json:"mismatches"`
	Rescored        []rescoredRow      `json:"rescored"`
	Protocol        *protocolReport    `json:"protocol,omitempty"`
	Sequence        *savings           `json:"until_decided,omitempty"`
	Against         *contrast          `json:"against,omitempty"`
	trafficReport
	reviewReport

	run             *runs.Run
	scoreIsPassRate bool
	bystanders      []bystanderRow
	unprepared      []unpreparedRow
	// weightless are the metrics that have only expectations of weight 0.
	weightless []string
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
	DF      *float64 `json:"df"`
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
	Events       string `json:"events,omitempty"`
	Forks        int    `json:"forks"`
}

func summarise(q *querier, run *runs.Run, style Style) (*summary, error) {
	s := &summary{
		Run: run.ID, Scenario: run.Name, Hypothesis: run.Hypothesis, Status: run.Status, Totals: run.Totals,
		Reproducibility: run.Reproducibility, Compatibility: run.Compatibility, IdentityChanges: run.IdentityChanges,
		Notes: run.Notes, OldRules: run.OldRules, run: run,
	}
	// The text of a check is its labels, and JSON has everything.
	isData := style.Format == "json"
	if isData || !s.isLabelled() || style.By != "" {
		s.loadResults(q, isData)
	} else {
		s.loadTraffic(q)
	}
	if style.By != "" && q.err == nil {
		s.Slices, q.err = scoresBy(q.ctx, q.db, run, style.By)
	}
	s.Sequence = s.savings()
	s.loadReviews(q)
	s.Rescored = load[rescoredRow](q, run.Totals.Label != "" && (isData || s.isLabelled()) && glance.MayHaveNewScores(run), queries.Rescored)
	s.DeclaredUses = load[declaredRow](q, rundata.MayStoreToolUses(run), queries.DeclaredUses)
	s.Failures = load[failureRow](q, run.Totals.Done < run.Totals.Planned, queries.Failures)
	s.loadLabels(q)
	s.Mismatches = load[mismatchRow](q, run.Totals.Label != "" && run.Totals.Label != runs.Exact, queries.Mismatches)
	return s, q.err
}

func (s *summary) loadLabels(q *querier) {
	if steps, allExact := glance.ExactSteps(s.run); allExact {
		s.Labels = []labelRow{{runs.Exact, steps}}
		return
	}
	s.Labels = load[labelRow](q, s.Totals.Label != "", queries.All("labels"))
}

func (s *summary) isLabelled() bool { return s.run.Command == "check" || s.run.Command == "replay" }

// loadResults reads the forks' scores and their calls and steps side by side, as the two share no large table.
func (s *summary) loadResults(q *querier, isData bool) {
	other := *q
	var routes []routeRow
	var loading sync.WaitGroup
	// A run that has not ended would have to derive its tables again for a second database.
	if s.run.Ended() && usesTwoDatabases(ranForks(s.run)) {
		loading.Go(func() {
			if other.db, other.err = analysis.Open(q.ctx, s.run); other.err == nil {
				defer other.db.Close()
				routes = s.loadBehaviour(&other, isData)
			}
		})
	} else {
		routes = s.loadBehaviour(q, isData)
	}
	plan := s.run.Plan
	s.Scores = load[scoreRow](q, true, queries.All("scores"))
	s.loadPassRates(q)
	paired, repeated, scored := len(plan.Variants) > 1, plan.Trials > 1, s.judged() > 0
	if isData {
		s.PassK = load[passKRow](q, true, queries.All("pass_k"))
	} else {
		s.PassK = load[passKRow](q, repeated && scored, queries.PassAllTrials)
	}
	s.Comparisons = load[comparisonRow](q, paired && scored, queries.All("comparisons"))
	s.loadGrading(q)
	s.Durations = load[durationRow](q, true, queries.All("durations"))
	s.Agreement = load[agreementRow](q, repeated, queries.All("agreement"))
	s.Overlap = load[overlapRow](q, paired && isData, queries.All("overlap"))
	loading.Wait()
	q.err = cmp.Or(q.err, other.err)
	s.Settings, s.Unused = differingSettings(plan.Variants), s.unusedOverrides(routes)
	s.loadModelGraded(q, routes)
	s.loadProtocol(q)
	s.Deterministic = s.isDeterministic()
	if q.err == nil {
		s.Ranking = s.rank()
	}
}

func (s *summary) loadBehaviour(q *querier, isData bool) []routeRow {
	baseline, paired := s.run.Plan.Variants[0].Name, len(s.run.Plan.Variants) > 1
	s.Usage = load[usageRow](q, true, queries.Usage)
	s.Divergence = load[divergenceRow](q, paired, queries.Divergence, isData, baseline)
	s.FirstSteps = load[firstStepRow](q, isData, queries.FirstSteps, isData, baseline)
	s.PartingPoints = load[pointRow](q, paired || isData, queries.PartingPoints, isData, baseline)
	s.Silent = load[silentRow](q, glance.MayHaveSilentSteps(s.run), queries.Silent)
	routes := load[routeRow](q, true, queries.Routes)
	s.bystanders = load[bystanderRow](q, slices.ContainsFunc(routes, func(r routeRow) bool { return r.Aside }), queries.Bystanders)
	s.lostAnswers = slices.ContainsFunc(routes, func(r routeRow) bool { return r.Lost })
	s.unprepared = load[unpreparedRow](q, !isData && s.mayPrepare(), queries.Unprepared)
	s.loadTraffic(q)
	return routes
}

// mayPrepare is false of a run that is known to have neither a warm-up nor a setup.
func (s *summary) mayPrepare() bool {
	scenario := gjson.ParseBytes(s.run.Scenario)
	return !scenario.Get("stimuli").Exists() || scenario.Get("warmup").Exists() || scenario.Get("setup").Exists()
}
