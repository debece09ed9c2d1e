package harness_test

import (
	"bytes"
	"errors"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"sync"
	"testing"

	"github.com/forklab/forklab/harness"
	"github.com/forklab/forklab/internal/harness/causes"
	"github.com/forklab/forklab/internal/runs/rundata"
	"github.com/forklab/forklab/internal/testing/mockmodel"
	"github.com/forklab/forklab/runs"
)

func (s *study) wantRefusal(err error, part string) {
	s.Helper()
	if err == nil || !strings.Contains(err.Error(), part) {
		s.Errorf("got the error %v, want one with %q", err, part)
	}
}

// rewritten is killed, with the journal changed.
func (s *study) rewritten(run *runs.Run, change func(journal []byte) []byte) *runs.Run {
	copied := s.killed(run, 0)
	s.must(os.WriteFile(rundata.JournalPath(copied), change(s.journalOf(run)), 0o644))
	return copied
}

var lineSum = regexp.MustCompile(`,"crc":"\w+"`)

func TestAnEditedJournalIsNotResumed(t *testing.T) {
	s := newStudy(t, countingServer())
	run := s.run(loneModel+"trials: 3\nstimuli: [{say: hi, expect: [{contains: never}]}]", harness.Options{Jobs: 1}).Run
	replace := func(old, now string) func([]byte) []byte {
		return func(journal []byte) []byte { return bytes.Replace(journal, []byte(old), []byte(now), 1) }
	}
	asReleased := func(journal []byte) []byte { return lineSum.ReplaceAll(journal, nil) }
	for _, edit := range []func([]byte) []byte{
		replace(`"score":0`, `"score":1`), replace(`"content":"2"`, `"content":"never"`), replace(`"reply":"1"`, `"reply":"x"`),
		func(journal []byte) []byte { return replace(`"score":0`, `"score":1`)(asReleased(journal)) },
		func(journal []byte) []byte { return replace(`"passed":false`, `"passed":true`)(asReleased(journal)) },
		func(journal []byte) []byte { return replace(`"content":"hi"`, `"content":"ho"`)(asReleased(journal)) },
		func(journal []byte) []byte { return bytes.ReplaceAll(journal, []byte(`":`), []byte(`": `)) },
	} {
		_, err := s.Resume(s.Context(), s.rewritten(run, edit), harness.ResumeOptions{})
		s.wantRefusal(err, "was edited")
	}
	s.want("forks of a journal without sums", s.resume(s.rewritten(run, asReleased), harness.ResumeOptions{}).Totals.Done, 3)
}

func TestTheCasesOfAnUnfinishedRunCannotBeEdited(t *testing.T) {
	s := newStudy(t, countingServer())
	run, err := s.Prepare(s.load(loneModel+"cases: [{a: never}]\nstimuli: [{say: hi, expect: [{contains: '{{a}}'}]}]"), harness.Options{})
	s.must(err)
	s.must(os.WriteFile(filepath.Join(run.Dir, "cases.jsonl"), []byte(`{"id":"1","row":{"a":"1"}}`), 0o644))
	_, err = s.Resume(s.Context(), run, harness.ResumeOptions{})
	s.wantRefusal(err, "cases.jsonl is missing or damaged")
}

func TestReuseTakesEveryAnswerAroundAZeroedPage(t *testing.T) {
	const scenario = loneModel + "trials: 40\nstimuli: [{say: 'hi {{trial}}'}]"
	s := newStudy(t, countingServer())
	run := s.run(scenario, harness.Options{Jobs: 1}).Run
	whole := s.journalOf(run)
	lineStart := bytes.LastIndex(whole, []byte(`{"answer"`))
	for _, from := range []int{0, 5000, lineStart - 4096, len(whole) - 6000} {
		damaged := s.rewritten(run, func(journal []byte) []byte {
			clear(journal[from : from+4096])
			return journal
		})
		intact := 0
		for line := range bytes.Lines(whole) {
			if bytes.HasPrefix(line, []byte(`{"answer"`)) && bytes.Contains(s.journalOf(damaged), bytes.TrimSpace(line)) {
				intact++
			}
		}
		_, err := s.Resume(s.Context(), damaged, harness.ResumeOptions{})
		s.wantRefusal(err, "--reuse "+run.ID)
		_, skipped, err := rundata.Salvage(damaged)
		s.must(err)
		s.want("lines skipped", len(skipped), 1)
		s.want("live calls", s.run(scenario, harness.Options{Reuse: damaged}).Totals.LiveCalls, 40-intact)
	}
}

func TestReuseFollowsARunThatWasCutOffWhileItReused(t *testing.T) {
	const scenario = loneModel + "trials: 5\nstimuli: [{say: hi}]"
	s := newStudy(t, countingServer())
	second := s.run(scenario, harness.Options{Reuse: s.run(scenario, harness.Options{}).Run})
	s.run(scenario, harness.Options{Reuse: s.killed(second.Run, 0)})
	s.wantUpstream(5)
}

func TestASecondRecordLosesNoAnswers(t *testing.T) {
	const scenario = loneModel + "recording: shared.jsonl\nvariants: {a: {}, b: {config: {system: b}}}\nstimuli: [{say: hi}]"
	var meanwhile func()
	var once sync.Once
	s := newStudy(t, mockmodel.Say(func(r mockmodel.Request) string {
		if r.Number == 1 {
			once.Do(meanwhile)
		}
		return "ok"
	}))
	own := s.load(scenario)
	twin, err := s.Load(s.write("twin.yaml", scenario))
	s.must(err)
	s.write(".shared.jsonl1234", "what a kill left")
	meanwhile = func() {
		_, err := s.Record(s.Context(), own, harness.Options{Variants: []string{"b"}})
		s.wantRefusal(err, "another process is recording")
		_, err = s.Record(s.Context(), twin, harness.Options{Variants: []string{"b"}})
		s.want("the twin's error", err, nil)
	}
	first, err := s.Record(s.Context(), own, harness.Options{Variants: []string{"a"}})
	s.wantRefusal(err, "record again with `--reuse "+first.ID)
	s.record(scenario, harness.Options{Variants: []string{"a"}, Reuse: first})
	s.want("label", s.check(scenario).Totals.Label, runs.Exact)
	s.wantUpstream(2)
	drafts, _ := filepath.Glob(filepath.Join(s.dir, ".*"))
	s.want("drafts", len(drafts), 0)
}

func TestEachForkHasASnapshotFileOfItsOwn(t *testing.T) {
	const scenario = loneModel + "variants: {gpt-4: {}, gpt-4.5: {}}\ncases: [{id: '1'}, {id: '5.1'}]\nstimuli: [{observe: x}, {snapshot: end}]"
	s := newStudy(t, countingServer())
	var shards []*runs.Run
	for index := range 2 {
		shards = append(shards, s.run(scenario, harness.Options{Shard: harness.Shard{Index: index + 1, Count: 2}}).Run)
	}
	for _, run := range []result{s.run(scenario, harness.Options{}), s.collect(s.Merge(shards...))} {
		entries, err := os.ReadDir(filepath.Join(run.Dir, "snapshots", "end"))
		s.must(err)
		var names []string
		for _, entry := range entries {
			names = append(names, strings.TrimSuffix(entry.Name(), ".snapshot.json"))
		}
		s.want("files", names, []string{"gpt-4.1.1", "gpt-4.5%2E1.1", "gpt-4.5.1.1", "gpt-4.5.5.1.1"})
	}
}

func TestWhySeesAChangeThatAMaskHides(t *testing.T) {
	const extra = "masks: ['\\d{4}']\nvariants: {old: {config: {system: It is 2030.}}, new: {config: {system: It is 2031., window: 9}}}"
	f, _ := askWhy(t, 1, extra, causes.Question{Variant: "new", Against: "old"}, func(request string) bool { return strings.Contains(request, "2030") })
	wantCauses(t, f, causes.Confirmed, "1:config.system")
}

func TestUnderAMaskACandidateSharesTheStepsBeforeItsOmission(t *testing.T) {
	s := newStudy(t, mockmodel.Say(func(r mockmodel.Request) string { return fmt.Sprint(strings.Contains(r.Body.Raw, "poison")) }))
	const scenario = loneModel + "masks: ['\\d{4}']\nconfig: {system: It is %d.}\nstimuli: [{say: first}, {id: bad, observe: poison}, {say: last, expect: [{equals: 'false'}]}]"
	s.record(fmt.Sprintf(scenario, 2030), harness.Options{})
	f, err := s.Why(s.Context(), s.load(fmt.Sprintf(scenario, 2031)), causes.Question{FreshTrials: 6})
	s.must(err)
	wantCauses(t, f, causes.Confirmed, "1:bad")
	firsts := 0
	for _, request := range s.server.Requests() {
		if request.LastText() == "first" {
			firsts++
		}
	}
	s.want("first steps paid for: the recorded trial and the fresh ones", firsts, 1+6)
	stored, err := s.Store.Find(f.Run)
	s.must(err)
	again, err := s.Why(s.Context(), s.load(fmt.Sprintf(scenario, 2032)), causes.Question{FreshTrials: 6, Reuse: stored})
	s.must(err)
	wantCauses(t, again, causes.Confirmed, "1:bad")
	s.want("live calls with --reuse", again.LiveCalls, 0)
}

func TestAMindThatIsCompiledInGoesByTheBuild(t *testing.T) {
	s := newStudy(t, countingServer())
	s.setProbe(emitting("x", 0))
	whole := s.run("mind: probe\ntrials: 2\nstimuli: [{say: hi}]", harness.Options{}).Run
	whole.Identity["build.version"] = "v0.0.1"
	run := s.killed(whole, len(s.journalOf(whole))-1)
	_, err := s.Resume(s.Context(), run, harness.ResumeOptions{})
	s.want("refused", errors.Is(err, harness.ErrMixedCode), true)
	s.want("marks", len(s.resume(run, harness.ResumeOptions{AllowMixedCode: true}).MixedCode), 1)
}

func TestDeepToolArgumentsAreOnlyText(t *testing.T) {
	for _, arguments := range []string{strings.Repeat("[", 12<<20), strings.Repeat("[", 9998) + strings.Repeat("]", 9998)} {
		s := newStudy(t, mockmodel.Handle(func(w http.ResponseWriter, r mockmodel.Request) {
			if r.Number > 1 {
				mockmodel.Reply(w, r, r.LastText())
				return
			}
			fmt.Fprintf(w, `{"choices":[{"message":{"tool_calls":[{"id":"a","function":{"name":"look","arguments":%q}}]}}]}`, arguments)
		}))
		r := s.run(loneModel+"config: {tools: [{name: look, result: seen}]}\nstimuli: [{say: hi}]", harness.Options{})
		s.want("reply", repliesOf(r.only()), "error: the arguments are not valid JSON")
	}
}
