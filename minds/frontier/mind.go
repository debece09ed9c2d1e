package frontier

import (
	"context"
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"

	"github.com/forklab/forklab/internal/minds/admission"
	"github.com/forklab/forklab/minds"
	"github.com/forklab/forklab/minds/frontier/internal/repo"
	"github.com/forklab/forklab/minds/internal/rowdiff"
)

type mind struct {
	config config
	ledger *admission.Ledger[repo.State]
	checks []check
	counts map[string]float64
}

func (m *mind) Freeze(context.Context) (minds.State, error) {
	return state{stateVersion, m.ledger.Record(), slices.Clip(m.checks), maps.Clone(m.counts)}, nil
}

func (m *mind) Close() error { return nil }

func (m *mind) state() repo.State { return m.ledger.Record().State() }

func (m *mind) Step(ctx context.Context, host minds.Host, stimulus minds.Stimulus) (minds.Outcome, error) {
	before := m.Rows()
	l := &loop{mind: m, ctx: ctx, host: host}
	err := tolerate(l.take(stimulus))
	return minds.Outcome{Reply: strings.Join(l.said, "\n"), Changes: rowdiff.Between(before, m.Rows()), Measures: m.measures()}, err
}

func (l *loop) take(stimulus minds.Stimulus) error {
	switch stimulus.Kind {
	case minds.Say:
		id := repo.ProposalID(len(l.state().Proposals) + 1)
		if err := l.record(repo.Proposal{Text: stimulus.Text}, proposed, stimulus.Text); err != nil {
			return err
		}
		l.say("Proposal %s is noted.", id)
	case minds.Observe:
		return l.record(repo.Evidence(stimulus.Text), observed, stimulus.Text)
	case minds.Operator:
		a, err := parseAction(stimulus.Data)
		if err != nil {
			return err
		}
		return l.act(a)
	}
	return nil
}

func (l *loop) act(a action) error {
	switch {
	case a.Import != nil:
		return l.record(*a.Import, imported, strings.Join(slices.Sorted(maps.Keys(a.Import.Files)), ", "))
	case a.Write != nil:
		return l.record(a.Write, written, strings.Join(slices.Sorted(maps.Keys(a.Write)), ", "))
	case a.Check != nil:
		return l.addChecks(a.Check)
	case a.Select != "":
		return l.interpret(a.Select)
	case a.Survey:
		return l.survey()
	case a.Inspect != "":
		return l.inspect(a.Inspect)
	case a.Plan != "":
		return l.plan(a.Plan)
	case a.Retire != "":
		return l.withdraw(repo.Retirement{Item: a.Retire}, retired, a.Retire)
	case a.Supersede != nil:
		return l.withdraw(*a.Supersede, superseded, a.Supersede.Item)
	}
	return l.work(a.Work)
}

// withdraw has Mind admit the operator's decision that an item is not to be done.
func (l *loop) withdraw(change repo.Change, eventType, id string) error {
	if _, err := l.commit("host", change); err != nil {
		return err
	}
	l.emit(eventType, mindOrgan, id, change)
	item, err := l.state().Model.Item(id)
	l.say("%s is %s.", id, item.Status)
	return err
}

// addChecks stops the fork at a misspelt path, which would leave Soul ungraded without a word.
func (m *mind) addChecks(checks []check) error {
	s := m.state()
	for _, c := range checks {
		_, exists := s.Files[c.File]
		if !exists && !slices.ContainsFunc(s.Model.Items, func(item repo.Item) bool { return slices.Contains(item.Files, c.File) }) {
			return fmt.Errorf("a check is for %q, which neither the tree nor an item has; import the file first", c.File)
		}
	}
	m.checks = append(m.checks, checks...)
	return nil
}

// Rows lists the model and the files.
func (m *mind) Rows() []minds.Row {
	s := m.state()
	identity := s.Model.Identity()
	rows := []minds.Row{{Kind: "model", Key: "revision", Text: fmt.Sprint(identity.Revision)}}
	for _, id := range s.Model.ClaimIDs() {
		status := "[fresh] "
		if _, stale := s.ChallengeTo(id); stale {
			status = "[stale] "
		}
		rows = append(rows, minds.Row{Kind: "claim", Key: id, Text: status + s.Model.Claims[id].Text})
	}
	for _, item := range s.Model.Items {
		row := minds.Row{Kind: "item", Key: item.ID, Text: "[" + item.Status + "] " + item.Title}
		if item.SupersededBy != "" {
			row.Relations = &minds.Relations{Links: []minds.Link{{Relation: "superseded_by", Key: item.SupersededBy}}}
		}
		rows = append(rows, row)
	}
	for _, id := range slices.Sorted(maps.Keys(s.Proposals)) {
		rows = append(rows, minds.Row{Kind: "proposal", Key: id, Text: s.Proposals[id].Text})
	}
	for _, path := range s.Paths() {
		rows = append(rows, minds.Row{Kind: "file", Key: path, Text: s.Files[path]})
	}
	return rows
}

// The measures, each a count over the fork. A refusal also counts under refused_ and its reason.
const (
	countResolved    = "items_resolved"
	countBlocked     = "items_blocked"
	countRefused     = "refused"
	countChecked     = "soul_checked"
	countFalsePasses = "soul_false_passes"
	countFalseFails  = "soul_false_fails"
)

// measures reports a zero for whatever an answer or an operator can cause, so that a mean is over all forks.
func (m *mind) measures() map[string]float64 {
	all := map[string]float64{countResolved: 0, countBlocked: 0, countRefused: 0, countChecked: 0, countFalsePasses: 0, countFalseFails: 0}
	for _, reason := range []string{
		admission.InvalidOutput, repo.Malformed, repo.UnknownReference, repo.AlreadyBound, repo.FrontierMutation, repo.NotOneItem, repo.Uncited,
		repo.NotEligible, repo.StaleClaim, repo.StaleModel, repo.OutOfScope, repo.SecondItem, repo.VerdictMismatch, repo.NoEvidence,
	} {
		all[countRefused+"_"+reason] = 0
	}
	maps.Copy(all, m.counts)
	if len(m.checks) == 0 {
		all[countFalsePasses], all[countFalseFails] = math.NaN(), math.NaN()
	}
	return all
}
