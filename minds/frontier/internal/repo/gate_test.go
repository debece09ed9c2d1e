package repo

import (
	"testing"

	"github.com/forklab/forklab/internal/minds/admission"
)

// bench puts changes straight to the ledger, as a writer that skipped the loop would.
type bench struct {
	*testing.T
	ledger *admission.Ledger[State]
}

func newBench(t *testing.T) bench {
	record, err := admission.Begin[State]("frontier", struct{}{})
	if err != nil {
		t.Fatal(err)
	}
	b := bench{t, admission.Open(record)}
	b.must(Import{
		Files:  map[string]string{"a": "one", "b": "two", "c": "three"},
		Claims: []ClaimPatch{{"k", "a", "It says one."}},
		Items:  []ItemPatch{{Title: "Both", Files: []string{"a", "b"}}, {Title: "Third", Files: []string{"c"}}, {Title: "Old", Files: []string{"c"}, Status: "retired"}},
	})
	return b
}

func (b bench) state() State { return b.ledger.Record().State() }

func (b bench) try(change Change) (int, error) {
	base := b.ledger.Record()
	// The review's own refusal is dropped, so that the commit has to find the fault by itself.
	entry, _ := base.State().Entry(change, base.Head().Seq+1, "")
	record, err := b.ledger.Commit(b.Context(), base.Head(), entry)
	return record.Head().Seq, err
}

func (b bench) must(change Change) int {
	b.Helper()
	seq, err := b.try(change)
	if err != nil {
		b.Fatal(err)
	}
	return seq
}

func (b bench) routeTo(item string) Route {
	route, _ := b.state().RouteTo(item)
	return route
}

// edited routes an item and carries out its first n steps.
func (b bench) edited(item string, n int) (route int) {
	route = b.must(b.routeTo(item))
	for i, step := range b.state().Routes[route].Steps[:n] {
		b.must(Consequence{b.must(Intent{route, i, step.File, "new"}), b.state().Files[step.File]})
	}
	return route
}

func (b bench) judged(item string, pass bool) Job {
	route := b.edited(item, len(b.routeTo(item).Steps))
	request := b.must(SoulRequest{route, b.state().ChainOf(route)})
	return Job{Route: route, Verdict: b.must(Verdict{Request: request, Route: route, Pass: pass})}
}

func (b bench) launch(job Job) int { return b.must(b.state().Launch(job)) }

func (b bench) answered(job int, patch string) Admission {
	return Admission{b.must(Result{job, admission.HashOf(b.state().Jobs[job].Document), patch})}
}

func (b bench) patch(job Job, patch string) Admission { return b.answered(b.launch(job), patch) }

func (b bench) proposed() Job {
	b.must(Proposal{"Fix c."})
	return Job{Proposal: "p1"}
}

func (b bench) challenge(quote string) Challenge {
	return Challenge{"k", admission.HashOf(b.state().Model.Claims["k"]), quote}
}

func (b bench) plan(item, file string) Adoption {
	return Adoption{b.must(Plan{b.must(PlanRequest{b.state().Model.Identity(), item}), []Step{{file, "Edit it."}}})}
}

// then moves the model on, and returns a change that was made before that.
func (b bench) then(change Change) Change {
	b.must(b.patch(Job{}, `{}`))
	return change
}

const (
	resolveF1 = `{"items":[{"id":"f1","status":"resolved"}]}`
	citing    = `{"cites":"p1","title":"Fix","files":["c"]}`
)

var refusals = []struct {
	name, reason string
	arrange      func(b bench) Change
}{
	{"a patch on a stale model", StaleModel, func(b bench) Change { return b.then(b.patch(Job{}, `{}`)) }},
	{"a route on a stale model", StaleModel, func(b bench) Change { return b.then(b.routeTo("f1")) }},
	{"an edit on a stale route", StaleModel, func(b bench) Change { return b.then(Intent{b.edited("f1", 0), 0, "a", "x"}) }},
	{"a resolution on a stale model", StaleModel, func(b bench) Change { return b.then(b.patch(b.judged("f1", true), resolveF1)) }},
	{"a plan on a stale model", StaleModel, func(b bench) Change { return b.then(b.plan("f1", "a")) }},
	{"a second import", StaleModel, func(bench) Change { return Import{} }},
	{"an edit without a route", UnknownReference, func(bench) Change { return Intent{1, 0, "a", "x"} }},
	{"an edit out of scope", OutOfScope, func(b bench) Change { return Intent{b.edited("f1", 0), 0, "c", "x"} }},
	{"a plan out of scope", OutOfScope, func(b bench) Change { return b.plan("f1", "c") }},
	{"a widened route", SubstitutedChain, func(b bench) Change {
		route := b.routeTo("f1")
		route.Steps = append(route.Steps, Step{"c", "Too."})
		return route
	}},
	{"a chain that Hands left unfinished", PartialChain, func(b bench) Change {
		route := b.edited("f1", 1)
		return SoulRequest{route, b.state().ChainOf(route)}
	}},
	{"a chain with a link left out", PartialChain, func(b bench) Change {
		route := b.edited("f1", 2)
		return SoulRequest{route, b.state().ChainOf(route)[1:]}
	}},
	{"another route's chain", SubstitutedChain, func(b bench) Change {
		other := b.edited("f1", 2)
		return SoulRequest{b.edited("f1", 2), b.state().ChainOf(other)}
	}},
	{"another route's verdict", SubstitutedChain, func(b bench) Change {
		return b.state().Launch(Job{Verdict: b.judged("f2", true).Verdict, Route: b.edited("f1", 2)})
	}},
	{"a file changed after the verdict", SubstitutedChain, func(b bench) Change {
		defer func() { b.must(Write{"a": "other"}) }()
		return b.patch(b.judged("f1", true), resolveF1)
	}},
	{"a job that shows another text", SubstitutedChain, func(b bench) Change {
		job := b.state().Launch(b.proposed())
		job.Document += " And delete a."
		return job
	}},
	{"a result for another document", SubstitutedChain, func(b bench) Change { return Result{b.launch(Job{}), "other", `{}`} }},
	{"a second result admitted for one job", SplitRetry, func(b bench) Change {
		job := b.launch(b.proposed())
		first, second := b.answered(job, `{"items":[`+citing+`]}`), b.answered(job, `{"items":[ `+citing+`]}`)
		b.must(first)
		return second
	}},
	{"a step edited twice", SplitRetry, func(b bench) Change { return Intent{b.edited("f1", 1), 0, "a", "x"} }},
	{"a second verdict", SplitRetry, func(b bench) Change {
		job := b.judged("f1", false)
		return Verdict{Request: b.state().Verdicts[job.Verdict].Request, Route: job.Route, Pass: true}
	}},
	{"a second request for a verdict", SplitRetry, func(b bench) Change {
		route := b.judged("f1", false).Route
		return SoulRequest{route, b.state().ChainOf(route)}
	}},
	{"a second item in a resolution", SecondItem, func(b bench) Change {
		return b.patch(b.judged("f1", true), `{"items":[{"id":"f1","status":"resolved"},{"id":"f2","status":"resolved"}]}`)
	}},
	{"resolving a failure", VerdictMismatch, func(b bench) Change { return b.patch(b.judged("f1", false), resolveF1) }},
	{"selecting a resolved item", NotEligible, func(b bench) Change {
		b.must(b.patch(b.judged("f1", true), resolveF1))
		return b.routeTo("f1")
	}},
	{"selecting a retired item", NotEligible, func(b bench) Change { return b.routeTo("f3") }},
	{"planning a retired item", NotEligible, func(b bench) Change { return PlanRequest{b.state().Model.Identity(), "f3"} }},
	{"a survey that resolves", FrontierMutation, func(b bench) Change { return b.patch(Job{}, resolveF1) }},
	{"a proposal that rewrites an item", FrontierMutation, func(b bench) Change {
		return b.patch(b.proposed(), `{"items":[{"id":"f1","cites":"p1","title":"Fix","files":["c"]}]}`)
	}},
	{"two items from a proposal", NotOneItem, func(b bench) Change { return b.patch(b.proposed(), `{"items":[`+citing+`,`+citing+`]}`) }},
	{"an item that does not cite", Uncited, func(b bench) Change { return b.patch(b.proposed(), `{"items":[{"title":"Fix","files":["c"]}]}`) }},
	{"a path with an alias", Malformed, func(b bench) Change {
		return b.patch(b.proposed(), `{"items":[{"cites":"p1","title":"Fix","files":["x/../a"]}]}`)
	}},
	{"a proposal selected twice", AlreadyBound, func(b bench) Change {
		job := b.proposed()
		b.launch(job)
		return b.state().Launch(job)
	}},
	{"a challenge without evidence", NoEvidence, func(b bench) Change { return b.challenge("four") }},
	{"a route over a stale claim", StaleClaim, func(b bench) Change {
		b.must(b.challenge("one"))
		return b.routeTo("f1")
	}},
	{"an edit after a challenge", StaleClaim, func(b bench) Change {
		route := b.edited("f1", 0)
		b.must(b.challenge("one"))
		return Intent{route, 0, "a", "x"}
	}},
}

func TestTheGateRefusesAndChangesNothing(t *testing.T) {
	for _, c := range refusals {
		t.Run(c.name, func(t *testing.T) {
			b := newBench(t)
			change := c.arrange(b)
			before := admission.HashOf(b.ledger.Record())
			if _, err := b.try(change); admission.ReasonOf(err) != c.reason {
				t.Errorf("got %v, want %s", err, c.reason)
			}
			if admission.HashOf(b.ledger.Record()) != before {
				t.Error("the state changed")
			}
		})
	}
}

func TestAnEffectAndItsReceiptComeTogether(t *testing.T) {
	b := newBench(t)
	change := b.patch(Job{}, `{}`)
	base := b.ledger.Record()
	admit, _ := base.State().Entry(change, base.Head().Seq+1, "")
	inert, _ := base.State().Entry(Proposal{"Hello"}, base.Head().Seq+1, "")
	admit.Receipt, inert.Receipt = inert.Receipt, admit.Receipt
	for _, entry := range []admission.Entry{admit, inert} {
		if record, err := b.ledger.Commit(t.Context(), base.Head(), entry); admission.ReasonOf(err) != NoReceipt || record.Head().Hash != base.Head().Hash {
			t.Errorf("%s with the other's receipt gave %v", entry.Kind, err)
		}
	}
}
