package present

import (
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"strings"

	"github.com/forklab/forklab/internal/base/picture"
	"github.com/forklab/forklab/internal/runs/rundata"
	"github.com/forklab/forklab/runs"
)

// Detail says what a transcript shows beyond stimuli, replies and expectations.
type Detail struct {
	Events bool
	// Requests adds the body of each call's request and response.
	Requests bool
	// Full leaves long texts whole.
	Full bool
}

type transcript struct {
	Run string `json:"run"`
	*rundata.Fork
	// Exchanges are parallel to Calls.
	Exchanges []exchange `json:"exchanges,omitempty"`
}

type exchange struct {
	Request  json.RawMessage `json:"request"`
	Response string          `json:"response"`
	Notes    []string        `json:"notes,omitempty"`
}

// FirstFork returns the fork that Transcript would write.
func FirstFork(run *runs.Run, id rundata.ForkID) (rundata.ForkID, error) {
	finder, err := newForkFinder(run)
	if err != nil {
		return id, err
	}
	defer finder.journal.Close()
	ids, err := finder.matching(id)
	return at(ids, 0), err
}

// Transcript writes what the first fork that fits id did. An empty field of id fits anything.
func Transcript(out io.Writer, run *runs.Run, id rundata.ForkID, detail Detail, style Style) error {
	finder, err := newForkFinder(run)
	if err != nil {
		return err
	}
	defer finder.journal.Close()
	id.Phase = cmp.Or(id.Phase, rundata.Main)
	ids, err := finder.matching(id)
	if err != nil {
		return err
	}
	t := transcript{Run: run.ID}
	if t.Fork, err = finder.journal.Transcript(ids[0]); err != nil {
		return err
	}
	if err := finder.journal.AddTexts(t.Fork); err != nil {
		return err
	}
	if detail.Requests {
		if t.Exchanges, err = exchanges(run, finder.journal, t.Fork); err != nil {
			return err
		}
	}
	return write(out, style, t, t.document(run.Name, detail))
}

func exchanges(run *runs.Run, journal *rundata.Log, fork *rundata.Fork) ([]exchange, error) {
	all := make([]exchange, len(fork.Calls))
	for i, call := range fork.Calls {
		found, err := ExchangeOf(run, journal, fork, call)
		if err != nil {
			return nil, err
		}
		all[i] = exchange{Response: found.Response, Notes: found.Notes}
		if found.Request != "" {
			all[i].Request = json.RawMessage(found.Request)
		}
	}
	return all, nil
}

func (t transcript) document(scenario string, detail Detail) (d document) {
	brief := &shortener{full: detail.Full}
	d.add(heading(fmt.Sprintf("%s: %s: %s", scenario, forkName(t.ForkID), forkResult(t.Fork)+driftClause(t.Fork))))
	for _, step := range t.Steps {
		title := stepTitle(step)
		for _, note := range []string{step.Outcome, step.Label} {
			if note != "" && note != "ok" && note != runs.Exact {
				title += ", " + note
			}
		}
		d.add(heading(title), quotation{cmp.Or(step.Kind, "removed"), step.Input})
		for _, m := range timeline(t.Fork, step.Step) {
			if m.call != nil && t.IsMinds(*m.call) {
				d.add(t.callBlocks(m.seq)...)
				if m.call.Text != "" {
					d.add(quotation{"text", brief.text(m.call.Text)})
				}
			} else if m.use != nil {
				d.add(useBlocks(m, brief)...)
				d.add(driftBlocks("", m.use)...)
			}
		}
		for _, action := range otherActions(t.Fork, step) {
			d.add(quotation{"asks for", action.Name + " " + action.Arguments})
		}
		if step.Reply != "" {
			d.add(quotation{"reply", step.Reply})
		}
		for i, call := range t.Calls {
			if call.Step == step.Step && !t.IsMinds(call) {
				d.add(t.callBlocks(i + 1)...)
			}
		}
		for _, event := range step.Events {
			if detail.Events {
				d.add(quotation{"event", fmt.Sprintf("%s (%s) %s", event.Type, event.Component, event.Summary)})
			} else if event.Type == step.Outcome && event.Summary != "" {
				d.add(quotation{"reason", event.Summary})
			}
		}
		d.add(expectationBlocks(t.Fork, step.Step, "expect")...)
	}
	if overall := expectationBlocks(t.Fork, 0, "expect"); len(overall) > 0 {
		d.add(heading("Over the whole fork"))
		d.add(overall...)
	}
	describeFiles(&d, t.Fork, brief)
	if t.Error != "" {
		d.add(warning(t.Error))
	}
	brief.explain(&d)
	return d
}

func (t transcript) callBlocks(seq int) []block {
	call := t.Calls[seq-1]
	about := fmt.Sprintf("%s → %s, %s, %s, %s tokens out", call.Role, call.Model, cmp.Or(call.Source, "not sent"), call.Outcome, count(call.Output))
	name := "call"
	if number := t.Numbers()[seq-1]; number > 0 {
		name = fmt.Sprint("call ", number)
	}
	blocks := []block{quotation{name, about}}
	if t.Exchanges == nil {
		return blocks
	}
	e := t.Exchanges[seq-1]
	for _, part := range []quotation{{"note", strings.Join(e.Notes, " ")}, {"request", picture.Labelled(string(e.Request))}, {"response", e.Response}} {
		if part.text != "" {
			blocks = append(blocks, part)
		}
	}
	return blocks
}

func expectationBlocks(fork *rundata.Fork, step int, name string) (blocks []block) {
	for _, e := range fork.Expectations {
		if e.Step == step {
			blocks = append(blocks, quotation{name, expectationText(e)})
		}
	}
	return blocks
}
