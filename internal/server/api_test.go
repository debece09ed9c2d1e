package server

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/forklab/forklab/harness"
	"github.com/forklab/forklab/internal/runs/rundata"
	"github.com/forklab/forklab/runs"
)

// TestEveryRoute fails for an operation that the OpenAPI document has and no call here has exercised.
func TestEveryRoute(t *testing.T) {
	l := newLab(t)
	l.useExperiments()
	l.useStopAndResume()
	l.useReviews()
	l.useMinds()
	l.useSelf()
	l.useBlame()
	l.get(200, "/openapi.json").Get("paths").ForEach(func(path, methods gjson.Result) bool {
		for method := range methods.Map() {
			if operation := strings.ToUpper(method) + " " + path.Str; !l.answered[operation] {
				t.Errorf("no test calls %s", operation)
			}
		}
		return true
	})
}

func (l *testLab) useExperiments() {
	l.want(l.get(200, "/experiments"), "[items,total]", "[[],0]")
	l.wantError(l.post(404, "/query", `{"sql": "FROM scores"}`), "no run")
	l.want(l.get(200, "/scenarios"), "items.#(scenario==true)#.path", `["slow.yaml","study.yaml"]`)
	l.want(l.get(200, "/scenarios/plan?path=study.yaml"), "[variants,cases,trials,recorded]", `[["quiet","loud"],3,2,false]`)
	l.wantError(l.post(400, "/experiments", `{"scenario": "study.yaml", "variants": ["lod"]}`), "loud")
	l.wantError(l.post(400, "/experiments", `{"scenario": "self.yaml"}`), "stimuli")

	run := l.await(l.post(202, "/experiments", `{"scenario": "study.yaml"}`), "status", "done")
	l.want(l.get(200, run), "totals.[done,passed]", "[12,8]")
	l.want(l.get(200, run+"/report"), "scores.1.[variant,mean]", `["loud",1]`)
	l.want(l.post(200, "/query", `{"sql": "SELECT a || b || step || ':' || (share * pairs)::INT || '/' || pairs AS cell FROM step_differences"}`), "items.#.cell",
		`["quietloud1:0/6","quietloud2:4/6","quietquiet1:0/3","quietquiet2:0/3","loudloud1:0/3","loudloud2:0/3"]`)
	l.want(l.get(200, run+"/report?by=text"), "slices.#", "6")
	if page := l.get(200, run+"/report.html").Raw; !strings.HasPrefix(page, "<!doctype html>") {
		l.t.Errorf("the report's file starts %.50q", page)
	}
	l.want(l.get(200, run+"/cases?filter=disagree&offset=1"), "[total,items.0.id,items.0.forks.#.result]", `[2,"a/b",["failed","failed","passed","passed"]]`)
	l.wantError(l.get(400, run+"/cases?filter=faild"), "failed")
	l.wantError(l.get(400, run+"/cases?limit=0"), "from 1 to 1000")
	l.wantError(l.get(400, run+"/cases?serch=x"), "search")
	l.want(l.get(200, run+"/fork?variant=loud&case=a/b&trial=2"), "steps.1.reply", "FOG AT NOON")
	l.want(l.get(200, run+"/exchange?variant=loud&case=wind&call=2"), "request.@fromstr.messages.2.content", "WIND")
	l.get(404, run+"/fork?case=nowhere")

	answer := l.post(200, "/query?limit=2&offset=1", `{"sql": "SELECT case_id, count(*) AS n FROM forks GROUP BY 1 ORDER BY 1 DESC; -- all"}`)
	l.want(answer, "[items,more,columns.1.type]", `[[{"case_id":"tide","n":4},{"case_id":"a/b","n":4}],false,"BIGINT"]`)
	measures := l.get(200, "/research/measures?limit=1000")
	for name, part := range map[string]string{"divergence": "noise", "calibration_bias": "No evidence of: Calibration"} {
		if definition := measures.Get("items.#(name==" + name + ").definition").Str; !strings.Contains(definition, part) {
			l.t.Errorf("%s is defined as %q", name, definition)
		}
	}

	// Only the step after the branch is paid for, once in each trial.
	before := len(l.mock.Requests())
	branch := l.await(l.post(202, run+"/branch", `{"variant": "quiet", "case": "a/b", "step": 2, "model": "promiser"}`), "status", "done")
	l.want(l.get(200, branch+"/fork?case=a/b&variant=quiet+→+promiser+at+step+2"), "calls.#.[model,source]", `[["echo","recorded"],["promiser","live"]]`)
	l.want(l.get(200, branch+"/report"), "first_steps.#(first_step==2).pairs", "2")
	l.await(l.post(202, branch+"/replay", ""), "[status,totals.label]", `["done","exact"]`)
	l.wantError(l.post(400, run+"/branch", `{"variant": "quiet", "case": "a/b", "step": 3, "model": "upper"}`), "no call")

	export := l.get(200, run+"/export?limit=5")
	l.want(export, "[subjects.total,subjects.items.#,subjects.items.#.error]", "[12,5,[]]")
	first := export.Get("subjects.items.0")
	l.post(201, "/minds/import-archive?name=subject", first.Get("archive").Raw)
	l.post(201, run+"/snapshots", `{"name": "saved", `+first.Get("fork.{variant,case,trial}").Raw[1:])
	l.want(l.get(200, "/minds/subject/compare/saved"), "same_state", "true")
	if calls := len(l.mock.Requests()) - before; calls != 2 {
		l.t.Errorf("the branch, the replay and the export made %d calls, want 2", calls)
	}
	l.want(l.get(200, "/experiments?scenario=study"), "[total,scenarios]", `[1,["study","study-branch"]]`)
}

func (l *testLab) useStopAndResume() {
	run := l.await(l.post(202, "/experiments", `{"scenario": "slow.yaml"}`), "totals.done", "1")
	l.post(409, run+"/resume", "")
	l.want(l.get(200, run+"/report"), "status", "running")
	l.want(l.post(200, run+"/stop", ""), "[status,stoppable]", `["stopped",false]`)
	l.want(l.get(200, run+"/cases"), "items.#.forks.0.result", `["done","stopped"]`)
	close(l.open)
	l.await(l.post(202, run+"/resume", ""), "status", "done")
	l.want(l.get(200, run+"/cases"), "items.#.forks.0.result", `["done","done"]`)
}

func (l *testLab) useMinds() {
	l.post(201, "/minds", `{"name": "ada", "models": "models.yaml", "model": "echo"}`)
	l.post(409, "/minds", `{"name": "ada"}`)
	l.want(l.get(200, "/mind-files"), "models.#.path", `["models.yaml"]`)
	l.wantError(l.post(400, "/minds", `{"nme": "x"}`), "nme")
	l.want(l.post(201, "/minds/ada/stimuli", `{"text": "hello"}`), "steps.@reverse.0.reply", "hello")
	l.post(201, "/minds/ada/snapshots", `{"name": "greeted"}`)
	l.want(l.get(200, "/minds/ada/snapshots"), "items.#.name", `["greeted"]`)
	l.want(l.get(200, "/snapshots"), "total", "2")
	l.want(l.get(200, "/snapshots/greeted"), "origin.mind", "ada")
	l.post(201, "/snapshots/greeted/fork", `{"name": "twin", "model": "upper"}`)
	l.want(l.get(200, "/minds/ada/compare/twin"), "equal", "true")
	l.want(l.post(201, "/minds/twin/stimuli", `{"text": "again"}`), "steps.@reverse.0.reply", "AGAIN")
	l.want(l.get(200, "/minds/ada/compare/twin"), "equal", "false")
	l.want(l.get(200, "/minds/twin/history"), "items.#.mind", `["ada","ada","twin","twin"]`)
	l.want(l.get(200, "/minds/twin"), "origin.snapshot", "greeted")
	l.want(l.get(200, "/minds?offset=2"), "[total,items.#.name]", `[3,["twin"]]`)

	replay := l.post(201, "/minds/twin/replays", "")
	l.want(l.get(200, "/replays/"+replay.Get("id").Raw), "label", "exact")
	l.want(l.get(200, "/minds/twin/replays"), "total", "1")

	l.post(201, "/minds/import-archive?name=copy", l.get(200, "/minds/twin/export").Raw)
	l.want(l.get(200, "/minds/twin/compare/copy"), "equal", "true")
	l.wantError(l.post(400, "/minds/import-archive?name=edited", strings.Replace(l.get(200, "/snapshots/greeted/archive").Raw, "hello", "hullo", 1)), "checksum")
	for _, path := range []string{"/minds/nobody", "/minds/nobody/snapshots", "/minds/nobody/history", "/snapshots/none", "/replays/9", "/replays/x", "/experiments/none", "/nothing"} {
		l.get(404, path)
	}
	l.post(405, "/minds/ada", "")
}

// makePromise leaves the mind "keeper" with one refused attempt and one granted commitment.
func (l *testLab) makePromise() {
	l.post(201, "/minds", `{"name": "keeper", "settings": "self.yaml", "models": "models.yaml", "model": "promiser"}`)
	l.post(422, "/minds/keeper/stimuli", `{"text": "Promise."}`)
	grant, err := l.Lab.Stored().Grant("keeper", []byte(`{"create": {"log": "Keep the log."}}`), "once", false)
	l.check(err)
	l.post(201, "/minds/keeper/stimuli", fmt.Sprintf(`{"text": "Promise now.", "key": "once", "grant": %s}`, grant))
}

func (l *testLab) useSelf() {
	l.makePromise()
	l.want(l.get(200, "/minds/keeper/state?kind=commitment&search=LOG"), "items.#.text", `["[open] Keep the log."]`)
	l.want(l.get(200, "/minds/keeper/receipts"), "items.0.receipt.grant.subject", "keeper")
	l.want(l.get(200, "/minds/ada/receipts"), "total", "0")
	l.want(l.get(200, "/minds/keeper/attempts"), "items.#.outcome", `["self_rejected"]`)
	l.want(l.get(200, "/minds/keeper/verify"), "commits", "2")
}

// The runs here have no tables at all, so a list that opened one would fail.
func TestThousandRunsListFromManifests(t *testing.T) {
	l := newLab(t)
	run := l.run(filepath.Join(l.Root, "study.yaml"))
	manifest, err := os.ReadFile(filepath.Join(run.Dir, "manifest.json"))
	l.check(err)
	for i := range 1000 {
		id := fmt.Sprintf("1999-%04d", i)
		dir, content := filepath.Join(filepath.Dir(run.Dir), id), strings.ReplaceAll(string(manifest), run.ID, id)
		if i == 0 {
			content = "damaged"
		}
		l.check(os.Mkdir(dir, 0o755))
		l.check(os.WriteFile(filepath.Join(dir, "manifest.json"), []byte(content), 0o644))
	}
	l.want(l.get(200, "/experiments?offset=998"), "[total,items.#.id,items.0.totals.done,unreadable.#]", `[1000,["1999-0002","1999-0001"],12,1]`)
}

// Once a run has been opened, a page of it reads no table and does not index the journal again.
func TestTwentyThousandForksPageFromMemory(t *testing.T) {
	l := newLab(t)
	cases := make([]rundata.Case, 10_000)
	for i := range cases {
		cases[i] = rundata.Case{ID: fmt.Sprint(i), Row: []byte("{}")}
	}
	plan := runs.Plan{Variants: []runs.Variant{{Name: "a"}, {Name: "b"}}, Trials: 1, ScoreBy: "case"}
	writer, err := rundata.Create(l.Lab.Store, runs.Manifest{Command: "import", Name: "large", Plan: plan}, cases, nil)
	l.check(err)
	for n := range 2 * len(cases) {
		passed := n%200 != 1
		id := rundata.ForkID{Phase: rundata.Main, Variant: plan.Variants[n%2].Name, Case: cases[n/2].ID, Trial: 1}
		l.check(writer.AppendFork(&rundata.Fork{ForkID: id, Status: runs.Done, Score: new(map[bool]float64{true: 1}[passed]), Passed: &passed}))
	}
	run, err := writer.Finish("", func(*runs.Manifest) {})
	l.check(err)
	address := "/experiments/" + run.ID
	l.want(l.get(200, address+"/report"), "tags.failed", "100")
	l.get(200, address+"/fork?case=0")
	for _, name := range []string{"forks.arrow", "cases.jsonl", "journal.jsonl"} {
		l.check(os.Remove(filepath.Join(run.Dir, name)))
	}
	l.want(l.get(200, address+"/cases?offset=9998"), "[total,items.#.id]", `[10000,["9998","9999"]]`)
	l.want(l.get(200, address+"/cases?filter=failed&search=990"), "items.#.id", `["9900"]`)
	l.want(l.get(200, address+"/fork?case=9900&variant=b"), "passed", "false")
}

func TestRunOfAnotherWriterIsShownAndLeftAlone(t *testing.T) {
	l := newLab(t)
	scenario, err := l.Lab.Load(filepath.Join(l.Root, "slow.yaml"))
	l.check(err)
	ids, ended := make(chan string, 1), make(chan error)
	go func() {
		_, err := l.Lab.Run(t.Context(), scenario, harness.Options{Started: func(id string) { ids <- id }})
		ended <- err
	}()
	run := l.get(200, "/experiments/"+<-ids)
	address := l.await(run, "[status,stoppable,totals.done]", `["running",false,1]`)
	l.post(409, address+"/stop", "")
	l.post(409, address+"/resume", "")
	l.want(l.post(200, "/query", `{"sql": "SELECT count(*) AS n FROM forks WHERE status = 'done'"}`), "[items.0.n,partial.#]", "[1,1]")
	close(l.open)
	l.check(<-ended)
	l.want(l.get(200, address), "[status,totals.done]", `["done",2]`)
}
