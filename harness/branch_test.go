package harness_test

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/forklab/forklab/harness"
	"github.com/forklab/forklab/internal/harness/blame"
	"github.com/forklab/forklab/internal/harness/causes"
	"github.com/forklab/forklab/internal/runs/rundata"
	"github.com/forklab/forklab/internal/testing/mockmodel"
	"github.com/forklab/forklab/minds"
	"github.com/forklab/forklab/runs"
)

const twoModels = "models: {m: {base_url: $URL, model: id, retries: 0}, n: {base_url: $URL, model: other}}\nllm_roles: {default: m}\n"

// branch also holds that the new run replays exactly, with the same numbers. It returns the branch's first trial.
func (s *study) branch(from result, at harness.Branch, trials int) (result, *rundata.Fork) {
	s.Helper()
	r := s.collect(s.Branch(s.Context(), from.Run, at, harness.Options{Trials: trials}))
	s.wantExactReplay(r)
	for _, fork := range r.forks {
		if fork.Phase == rundata.Main && fork.Variant == r.Plan.Variants[1].Name && fork.Trial == 1 {
			return r, fork
		}
	}
	s.Fatal("the branch has no fork")
	return r, nil
}

func (s *study) wantExactReplay(r result) {
	s.Helper()
	replayed := s.collect(s.Replay(s.Context(), r.Run, harness.Options{}))
	s.want("the replay's label", replayed.Totals.Label, runs.Exact)
	for name, fork := range r.forks {
		if fork.Phase == rundata.Main {
			s.want("error of "+name, fork.Error, "")
			s.want("replayed numbers of "+name, byNumber(replayed.forks[name], roleAndModel), byNumber(fork, roleAndModel))
		}
	}
}

func byNumber(fork *rundata.Fork, field func(rundata.Call) string) string {
	numbers := fork.Numbers()
	fields := make([]string, slices.Max(append(numbers, 0)))
	for i, number := range numbers {
		if number > 0 {
			fields[number-1] = field(fork.Calls[i])
		}
	}
	return strings.Join(fields, " ")
}

func roleAndModel(call rundata.Call) string  { return call.Role + ":" + call.Model }
func roleAndSource(call rundata.Call) string { return call.Role + ":" + call.Source }

func askAs(ctx context.Context, host minds.Host, role, text string) string {
	answer, _ := minds.Ask(ctx, host, role, minds.Prompt{Messages: []minds.Message{{Role: minds.User, Text: text}}})
	return answer.Text
}

// gathering makes calls that do not depend on each other, in some order, and then one with the answers to a and b.
func gathering(order ...string) probe {
	return func(ctx context.Context, host minds.Host, _ minds.Stimulus) string {
		answers := map[string]string{}
		for _, role := range order {
			answers[role] = askAs(ctx, host, role, role)
		}
		return answers["a"] + "," + answers["b"] + "," + askAs(ctx, host, "sum", answers["a"]+answers["b"])
	}
}

func TestCallsKeepTheirNumbersInAnyOrder(t *testing.T) {
	s := newStudy(t, countingServer())
	const scenario = twoModels + "mind: probe\nstimuli: [say: go]\n"
	s.setProbe(gathering("a", "b", "title"))
	source := s.record(scenario, harness.Options{})
	s.setProbe(gathering("title", "b", "a"))
	s.want("checked", byNumber(s.check(scenario).only(), roleAndModel), "a:m b:m title:m sum:m")

	_, fork := s.branch(source, harness.Branch{Call: 2}, 1)
	s.want("sources", byNumber(fork, roleAndSource), "a:recorded b:live title:live sum:live")
	_, fork = s.branch(source, harness.Branch{Call: 2, Model: "n"}, 1)
	s.want("models", byNumber(fork, roleAndModel), "a:m b:n title:n sum:n")
	edited, fork := s.branch(source, harness.Branch{Call: 2, Reply: "mine"}, 1)
	s.want("edited", byNumber(fork, roleAndModel), "a:m b:(edited) title:m sum:m")
	s.want("reply", repliesOf(fork), "1,mine,12")
	_, fork = s.branch(edited, harness.Branch{Variant: fork.Variant, Call: 4}, 1)
	s.want("a branch's branch", repliesOf(fork), "1,mine,13")
}

func TestASwitchReplaysInAnyOrder(t *testing.T) {
	s := newStudy(t, countingServer())
	const scenario = twoModels + "mind: probe\nstimuli: [say: go]\nvariants: {default: {switch: {call: 2, llm_roles: {default: n}}}}"
	s.setProbe(gathering("a", "b", "title"))
	s.record(scenario, harness.Options{})
	s.setProbe(gathering("title", "b", "a"))
	checked := s.check(scenario)
	s.want("label", checked.Totals.Label, runs.Exact)
	s.want("models", byNumber(checked.only(), roleAndModel), "a:m b:n title:n sum:n")
}

func TestANewCallIsNumberedAfterThoseItFollows(t *testing.T) {
	s := newStudy(t, countingServer())
	s.setProbe(func(ctx context.Context, host minds.Host, _ minds.Stimulus) string {
		if askAs(ctx, host, "plan", "plan") == "1" {
			askAs(ctx, host, "detour", "detour")
		}
		return askAs(ctx, host, "sum", askAs(ctx, host, "look", "look"))
	})
	_, fork := s.branch(s.run(twoModels+"mind: probe\nstimuli: [say: go]", harness.Options{}), harness.Branch{Call: 1}, 1)
	s.want("numbers", byNumber(fork, roleAndModel), "plan:m look:m sum:m")
}

func TestEqualRequestsAreCutByTheirNumbers(t *testing.T) {
	// The first request to arrive is the last to end.
	arrived, ended := make(chan struct{}), make(chan struct{})
	s := newStudy(t, mockmodel.Say(func(r mockmodel.Request) string {
		if r.Number == 1 {
			close(arrived)
			<-ended
		}
		return fmt.Sprint(r.Number)
	}))
	end := sync.OnceFunc(func() { close(ended) })
	s.setProbe(func(ctx context.Context, host minds.Host, _ minds.Stimulus) string {
		first := make(chan string)
		go func() { first <- askAs(ctx, host, "vote", "vote") }()
		<-arrived
		votes := []string{askAs(ctx, host, "vote", "vote")}
		end()
		votes = append(votes, <-first)
		slices.Sort(votes)
		return strings.Join(votes, ",")
	})
	source := s.run(twoModels+"mind: probe\nstimuli: [say: go, say: go, say: go]", harness.Options{})
	_, fork := s.branch(source, harness.Branch{Call: 2, Reply: "mine"}, 1)
	s.want("the votes", fork.Steps[0].Reply, "2,mine")
	_, fork = s.branch(source, harness.Branch{Call: 6, Reply: "mine"}, 8)
	s.want("earlier steps", fork.Steps[0].Reply+"|"+fork.Steps[1].Reply, "1,2|3,4")
	s.wantUpstream(10)
}

func TestABranchStopsWhereTheForkDoesNotRepeat(t *testing.T) {
	s := newStudy(t, countingServer())
	s.setProbe(gathering("a", "b"))
	source := s.run(twoModels+"mind: probe\nstimuli: [say: go, say: again]", harness.Options{})
	for complaint, mind := range map[string]probe{
		`call 2 differs at messages.0.content, which was "b" and is now "c"`: gathering("a", "c"),
		"the mind did not make call 2": func(ctx context.Context, host minds.Host, _ minds.Stimulus) string {
			return askAs(ctx, host, "a", "a")
		},
		"step 1 had the same answers, but its reply": func(ctx context.Context, host minds.Host, stimulus minds.Stimulus) string {
			return gathering("a", "b")(ctx, host, stimulus) + "!"
		},
	} {
		s.setProbe(mind)
		for name, fork := range s.collect(s.Branch(t.Context(), source.Run, harness.Branch{Call: 5}, harness.Options{})).forks {
			if fork.Status != runs.Stopped || !strings.Contains(fork.Error, complaint) {
				t.Errorf("%s: %s: %s", name, fork.Status, fork.Error)
			}
		}
	}
	s.wantUpstream(6)
}

func TestOnlyTheMindsOwnCallsAreNumbered(t *testing.T) {
	for _, independent := range []bool{false, true} {
		s := newStudy(t, mockmodel.Say(func(r mockmodel.Request) string { return fmt.Sprint(r.Number, "\nGRADE: PASS") }))
		s.write("warm.yaml", "stimuli: [say: warm]")
		source := s.run(twoModels+fmt.Sprintln("independent:", independent)+`
snapshot: {from: warm.yaml}
setup: {stimuli: [say: "set {{trial}}"]}
cases: [{id: a}, {id: b}]
stimuli:
  - {say: "trial {{trial}}, seed {{seed}}", expect: [judge: It is fine.]}
  - converse: {system: Play a caller., max_turns: 3}
expect: [judge: All is fine.]
variants: {first: {}, second: {config: {window: 9}}}
trials: 2`, harness.Options{})
		stored := source.forks["second/b/2"]
		paid := len(s.server.Requests())
		r, fork := s.branch(source, harness.Branch{Variant: "second", Case: "b", Trial: 2, Call: 3}, 2)
		var calls []string
		for i, call := range fork.Calls {
			calls = append(calls, fmt.Sprint(fork.Numbers()[i], call.Scope, ":", call.Source))
		}
		s.want("calls", strings.Join(calls, " "),
			"1mind:recorded 0judge:recorded 0user:recorded 2mind:recorded 0user:recorded 3mind:live 0user:live 4mind:live 0judge:live")
		s.wantUpstream(paid + 2*4)
		s.want("the original's copies", []string{repliesOf(r.forks["second/b/1"]), repliesOf(r.forks["second/b/2"])}, []string{repliesOf(stored), repliesOf(stored)})
		s.want("the branch's first input", fork.Steps[0].Input, stored.Steps[0].Input)

		_, err := s.Lab.Run(t.Context(), s.load(twoModels+"stimuli: [say: go]"), harness.Options{Reuse: r.Run})
		s.want("its reuse is refused", strings.Contains(fmt.Sprint(err), "all repeat one fork"), true)
	}
}

func TestBlameShowsTheAnswersToOneRequest(t *testing.T) {
	s := newStudy(t, mockmodel.Say(func(r mockmodel.Request) string {
		if r.Number == 4 {
			return "slip"
		}
		return "good " + r.LastText()
	}))
	s.write("warm.yaml", "stimuli: [say: warm]")
	s.setProbe(func(ctx context.Context, host minds.Host, stimulus minds.Stimulus) string {
		if stimulus.Text != "go" {
			return askAs(ctx, host, "before", stimulus.Text)
		}
		// The title comes last in the stored fork, and first from then on.
		if len(s.server.Requests()) > 2 {
			return gathering("title", "a", "b")(ctx, host, stimulus)
		}
		return gathering("a", "b", "title")(ctx, host, stimulus)
	})
	source := s.run(twoModels+"mind: probe\nsnapshot: {from: warm.yaml}\nsetup: {stimuli: [say: set]}\nstimuli: [{say: go, expect: [not_contains: slip]}]", harness.Options{})
	f, err := s.Blame(t.Context(), source.Run, blame.Question{})
	s.must(err)
	s.want("finding", []any{f.Conclusion, f.Call, f.Lost, f.Saved, f.Errors}, []any{causes.Confirmed, new(2), "slip", "good b", 0})
	s.want("live calls", f.LiveCalls, len(s.server.Requests())-6)
	s.wantExactReplay(s.collect(s.Store.Find(f.Run)))
}
