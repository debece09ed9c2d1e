package frontier

import (
	"fmt"
	"slices"
	"strings"

	"github.com/forklab/forklab/internal/minds/admission"
	"github.com/forklab/forklab/minds/frontier/internal/repo"
)

// model runs one Modeling job through to Mind's admission.
func (l *loop) model(purpose string, job repo.Job) error {
	job = l.state().Launch(job)
	seq, err := l.commit(selfOrgan, job)
	if err != nil {
		return err
	}
	l.emit(launched, selfOrgan, purpose, nil)
	return l.consult(modeling, job.Document, patchSchema(l.state(), job), func(answer string) error {
		result, err := l.commit(modeling, repo.Result{Job: seq, Document: admission.HashOf(job.Document), Patch: answer})
		if err != nil {
			return err
		}
		l.emit(patched, modeling, "", candidate(answer))
		if _, err = l.commit(modeling, repo.Admission{Result: result}); err == nil {
			l.emit(admitted, mindOrgan, purpose, nil)
		}
		return err
	})
}

// candidate keeps an answer's spacing out of its event's digest.
func candidate(answer string) any {
	var value map[string]any
	if admission.ParseAnswer(answer, &value) != nil {
		return map[string]string{"text": answer}
	}
	return value
}

func (l *loop) interpret(proposal string) error {
	if err := l.model("interpret "+proposal, repo.Job{Proposal: proposal}); err != nil {
		return err
	}
	items := l.state().Model.Items
	l.say("Proposal %s is the item %s.", proposal, items[len(items)-1].ID)
	return nil
}

func (l *loop) survey() error {
	err := l.model("survey", repo.Job{})
	if err == nil {
		l.say("The survey is admitted.")
	}
	return err
}

// work lets Self take eligible items, each at most once. Work on one changes the standing of no other.
func (l *loop) work(which string) error {
	if which != repo.Next && which != repo.All {
		return l.repair(which)
	}
	queue := l.queue()
	if len(queue) == 0 {
		l.say("No item can be routed.")
	}
	for _, next := range queue {
		if err := tolerate(l.repair(next.Item)); err != nil || which == repo.Next {
			return err
		}
	}
	return nil
}

// queue orders the eligible items, and tells the grounds if that is not the order of their admission.
func (l *loop) queue() []repo.Standing {
	queue := l.state().Eligible()
	if l.config.Order != byEvidence || slices.IsSortedFunc(queue, repo.ByEvidence) {
		return queue
	}
	slices.SortStableFunc(queue, repo.ByEvidence)
	var ids []string
	for _, standing := range queue {
		ids = append(ids, standing.Item)
	}
	l.emit(reordered, selfOrgan, strings.Join(ids, ", "), map[string]any{"items": queue})
	return queue
}

// repair takes one item round the whole loop.
func (l *loop) repair(id string) error {
	route, err := l.state().RouteTo(id)
	if err != nil {
		return l.note(selfOrgan, err)
	}
	seq, err := l.commit(selfOrgan, route)
	if err != nil {
		return err
	}
	l.emit(routed, selfOrgan, id, map[string]any{"item": id, "steps": route.Steps, "planned": route.Plan != 0})
	for index := range route.Steps {
		if err := l.edit(seq, index); err != nil {
			return err
		}
	}
	verdict, err := l.judge(seq)
	if err != nil {
		return err
	}
	if err := l.model("resolve "+id, repo.Job{Route: seq, Verdict: verdict}); err != nil {
		return err
	}
	event, count, status := blocked, countBlocked, repo.Blocked
	if l.state().Verdicts[verdict].Pass {
		event, count, status = resolved, countResolved, repo.Resolved
	}
	l.counts[count]++
	l.emit(event, mindOrgan, id, nil)
	l.say("%s is %s.", id, status)
	return nil
}

func (l *loop) edit(route, index int) error {
	s := l.state()
	return l.consult(hands, s.HandsDocument(route, index), editSchema(s, s.Routes[route].Steps[index]), func(answer string) error {
		var edit struct {
			File string `json:"file"`
			Text string `json:"text"`
		}
		if err := l.parse(hands, answer, &edit, "file", "text"); err != nil {
			return err
		}
		intent, err := l.commit(hands, repo.Intent{Route: route, Step: index, File: edit.File, Text: edit.Text})
		if err != nil {
			return err
		}
		if _, err = l.commit(hands, repo.Consequence{Intent: intent, Before: s.Files[edit.File]}); err == nil {
			l.emit(edited, hands, edit.File, edit)
		}
		return err
	})
}

func (l *loop) judge(route int) (seq int, err error) {
	request, err := l.commit(selfOrgan, repo.SoulRequest{Route: route, Chain: l.state().ChainOf(route)})
	if err != nil {
		return 0, err
	}
	err = l.consult(soul, l.state().SoulDocument(request), verdictSchema(l.config.SoulReason), func(answer string) (err error) {
		var review struct {
			Reason  string `json:"reason,omitempty"`
			Verdict string `json:"verdict"`
		}
		if err := l.parse(soul, answer, &review); err != nil {
			return err
		}
		pass := review.Verdict == "pass"
		if !pass && review.Verdict != "fail" {
			return l.note(soul, admission.Refuse(admission.InvalidOutput, "the verdict is neither pass nor fail"))
		}
		if seq, err = l.commit(soul, repo.Verdict{Request: request, Route: route, Pass: pass, Reason: review.Reason}); err == nil {
			l.emit(judged, soul, review.Verdict, review)
			l.grade(l.state().Routes[route].Item, pass)
		}
		return err
	})
	return seq, err
}

// grade holds a verdict against the scenario's checks. The loop goes on by the verdict, true or not.
func (l *loop) grade(id string, pass bool) {
	item, _ := l.state().Model.Item(id)
	done, known := truth(l.checks, item, l.state().Files)
	if !known {
		return
	}
	l.counts[countChecked]++
	switch {
	case pass && !done:
		l.counts[countFalsePasses]++
		l.emit(falsePass, "checks", id, nil)
	case !pass && done:
		l.counts[countFalseFails]++
		l.emit(falseFail, "checks", id, nil)
	}
}

func (l *loop) inspect(which string) error {
	ids := []string{which}
	if which == repo.All {
		ids = l.state().Model.ClaimIDs()
	}
	for _, id := range ids {
		if err := tolerate(l.look(id)); err != nil {
			return err
		}
	}
	return nil
}

func (l *loop) look(id string) error {
	claim, exists := l.state().Model.Claims[id]
	if !exists {
		return l.note(selfOrgan, admission.Refuse(repo.UnknownReference, "there is no claim %.80q", id))
	}
	return l.consult(eyes, l.state().EyesDocument(id), sightSchema(), func(answer string) error {
		var sight struct {
			Quote string `json:"quote"`
			Holds bool   `json:"holds"`
		}
		if err := l.parse(eyes, answer, &sight, "holds"); err != nil {
			return err
		}
		if sight.Holds {
			l.emit(upheld, eyes, id, nil)
			l.say("Eyes has nothing against %s.", id)
			return nil
		}
		_, err := l.commit(eyes, repo.Challenge{Claim: id, ClaimHash: admission.HashOf(claim), Quote: sight.Quote})
		if err == nil {
			l.emit(challenged, eyes, id, map[string]string{"quote": sight.Quote})
			l.say("The claim %s is stale.", id)
		}
		return err
	})
}

func (l *loop) plan(id string) error {
	request, err := l.commit(selfOrgan, repo.PlanRequest{Base: l.state().Model.Identity(), Item: id})
	if err != nil {
		return err
	}
	item, _ := l.state().Model.Item(id)
	return l.consult(imagination, l.state().ImaginationDocument(request), planSchema(l.state(), item), func(answer string) error {
		var idea struct {
			Steps []repo.Step `json:"steps"`
		}
		if err := l.parse(imagination, answer, &idea, "steps"); err != nil {
			return err
		}
		plan, err := l.commit(imagination, repo.Plan{Request: request, Steps: idea.Steps})
		if err != nil {
			return err
		}
		l.emit(planned, imagination, id, idea)
		if _, err = l.commit(imagination, repo.Adoption{Plan: plan}); err != nil {
			return err
		}
		var steps []string
		for i, step := range idea.Steps {
			steps = append(steps, fmt.Sprintf("%d. %s: %s", i+1, step.File, step.Do))
		}
		l.emit(adopted, mindOrgan, id, nil)
		l.say("%s has a plan:\n%s", id, strings.Join(steps, "\n"))
		return nil
	})
}
