package present

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"

	"github.com/forklab/forklab/internal/runs/moves"
	"github.com/forklab/forklab/internal/runs/rundata"
	"github.com/forklab/forklab/runs"
)

type forkDiff struct {
	Run string        `json:"run"`
	A   *rundata.Fork `json:"a"`
	B   *rundata.Fork `json:"b"`
	// FirstStep is the first that both forks took and whose digests differ.
	FirstStep *int `json:"first_step"`
	// PartedAt is where they first differ once their tool uses count too.
	PartedAt *moves.Point `json:"parted_at"`

	byShape bool
}

// Diff writes two forks of one case, step by step. The variants default to the
// first two, b's trial to a's, and the case and trial to the first in which they part.
func Diff(out io.Writer, run *runs.Run, a, b rundata.ForkID, style Style) error {
	variants := run.Plan.Variants
	a.Phase, b.Phase, a.Variant = rundata.Main, rundata.Main, cmp.Or(a.Variant, variants[0].Name)
	b.Variant = cmp.Or(b.Variant, variants[min(1, len(variants)-1)].Name)
	if a.Variant == b.Variant && (b.Trial == 0 || b.Trial == cmp.Or(a.Trial, 1)) {
		return errors.New("that would compare a fork with itself; name two variants, or give --other-trial")
	}
	finder, err := newForkFinder(run)
	if err != nil {
		return err
	}
	defer finder.journal.Close()
	diff, err := finder.firstParting(a, b)
	if err != nil {
		return err
	}
	if err := cmp.Or(finder.journal.AddTexts(diff.A), finder.journal.AddTexts(diff.B)); err != nil {
		return err
	}
	return write(out, style, diff, diff.document(run.Name))
}

func (f *forkFinder) firstParting(a, b rundata.ForkID) (chosen forkDiff, err error) {
	ids, err := f.matching(a)
	if err != nil {
		return chosen, err
	}
	if _, err := f.matching(b); err != nil {
		return chosen, err
	}
	for _, id := range ids {
		diff := forkDiff{Run: f.run.ID, byShape: moves.ByShape(f.run)}
		if diff.A, err = f.journal.Transcript(id); err != nil {
			return chosen, err
		}
		if diff.B, err = f.journal.Transcript(rundata.ForkID{Phase: rundata.Main, Variant: b.Variant, Case: id.Case, Trial: cmp.Or(b.Trial, id.Trial)}); err != nil {
			return chosen, err
		}
		if diff.B == nil || diff.B.ForkID == id {
			continue
		}
		diff.findParting()
		if diff.PartedAt != nil {
			return diff, nil
		}
		chosen = cmp.Or(chosen, diff)
	}
	if chosen.A == nil {
		err = fmt.Errorf("in the run %s, no case has ended in both variants", f.run.ID)
	}
	return chosen, err
}

func takenSteps(fork *rundata.Fork) map[int]rundata.Step {
	steps := map[int]rundata.Step{}
	for _, step := range fork.Steps {
		if step.Digest != "" {
			steps[step.Step] = step
		}
	}
	return steps
}

// part takes the two forks' records of one step. One that either did not take does not differ.
func (f forkDiff) part(a, b rundata.Step) (moves.Point, bool) {
	if a.Digest == "" || b.Digest == "" {
		return moves.Point{}, false
	}
	return moves.Part(a.Step, moves.Of(f.A, a.Step, f.byShape), moves.Of(f.B, b.Step, f.byShape), a.Digest != b.Digest)
}

func (f *forkDiff) findParting() {
	others := takenSteps(f.B)
	for _, step := range f.A.Steps {
		point, differs := f.part(step, others[step.Step])
		if !differs {
			continue
		}
		f.PartedAt = cmp.Or(f.PartedAt, &point)
		if step.Digest != others[step.Step].Digest {
			f.FirstStep = &step.Step
			return
		}
	}
}

func (f forkDiff) document(scenario string) (d document) {
	aName, bName := f.A.Variant, f.B.Variant
	if f.A.Trial != f.B.Trial {
		aName, bName = fmt.Sprintf("%s, trial %d", aName, f.A.Trial), fmt.Sprintf("%s, trial %d", bName, f.B.Trial)
	}
	d.add(heading(fmt.Sprintf("%s: %s against %s", scenario, forkName(f.A.ForkID), bName)))
	d.add(quotation{aName, forkResult(f.A) + driftClause(f.A) + suffix(": ", f.A.Error)}, quotation{bName, forkResult(f.B) + driftClause(f.B) + suffix(": ", f.B.Error)})
	aSteps, bSteps := takenSteps(f.A), takenSteps(f.B)
	brief := &shortener{}
	all := maps.Clone(bSteps)
	maps.Copy(all, aSteps)
	for _, number := range slices.Sorted(maps.Keys(all)) {
		step, a, b := all[number], aSteps[number], bSteps[number]
		_, differs := f.part(a, b)
		switch {
		case a.Digest == "" || b.Digest == "":
			d.add(heading(stepTitle(step)+": only in "+map[bool]string{true: bName, false: aName}[a.Digest == ""]), quotation{step.Kind, step.Input})
		case !differs:
			d.add(heading(stepTitle(step)+": the same"), quotation{step.Kind, step.Input})
		default:
			title := ": different"
			if number == f.PartedAt.Step {
				title = ": they part here" + suffix(", in ", moveInFull(*f.PartedAt))
			}
			d.add(heading(stepTitle(step) + title))
			describeInput(&d, aName, bName, a, b)
		}
		f.describeMoves(&d, [2]string{aName, bName}, number, brief)
		if differs {
			f.describeOutcome(&d, aName, bName, a, b)
		}
		if step.Reply != "" && (a.Digest == "" || b.Digest == "" || a.Reply == b.Reply) {
			d.add(quotation{"reply", step.Reply})
		}
		d.add(slices.Concat(expectationBlocks(f.A, number, aName), expectationBlocks(f.B, number, bName))...)
	}
	if overall := slices.Concat(expectationBlocks(f.A, 0, aName), expectationBlocks(f.B, 0, bName)); len(overall) > 0 {
		d.add(heading("Over the whole fork"))
		d.add(overall...)
	}
	f.describeFiles(&d, [2]string{aName, bName}, brief)
	brief.explain(&d)
	return d
}

func suffix(separator, text string) string {
	if text == "" {
		return ""
	}
	return separator + text
}

func describeInput(d *document, aName, bName string, a, b rundata.Step) {
	if a.Input == b.Input {
		d.add(quotation{a.Kind, a.Input})
	} else {
		d.add(comparison{aName + " hears", a.Input, bName + " hears", b.Input})
	}
}

func (f forkDiff) describeOutcome(d *document, aName, bName string, a, b rundata.Step) {
	if aActions, bActions := actionsText(f.A, a), actionsText(f.B, b); aActions != bActions {
		d.add(comparison{aName + " asks for", aActions, bName + " asks for", bActions})
	}
	if a.Reply != b.Reply {
		d.add(comparison{aName, a.Reply, bName, b.Reply})
		return
	}
	d.add(slices.Concat(unmatchedEvents(aName, a, b), unmatchedEvents(bName, b, a))...)
}

func actionsText(fork *rundata.Fork, step rundata.Step) string {
	var actions []string
	for _, action := range otherActions(fork, step) {
		actions = append(actions, action.Name+suffix(" ", action.Arguments))
	}
	return strings.Join(actions, "; ")
}

func unmatchedEvents(name string, step, other rundata.Step) (blocks []block) {
	unmatched := map[string]int{}
	for _, event := range other.Events {
		unmatched[event.Digest]++
	}
	for _, event := range step.Events {
		if unmatched[event.Digest]--; unmatched[event.Digest] < 0 {
			blocks = append(blocks, quotation{"only in " + name, event.Type + suffix(" ", shorten(event.Summary, maxChanged))})
		}
	}
	return blocks
}
