package present

import (
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/forklab/forklab/internal/harness/causes"
	"github.com/forklab/forklab/internal/reports/terminal"
)

// Why writes what a search for causes found.
func Why(out io.Writer, f *causes.Finding, style Style) error {
	var d document
	subject := fmt.Sprintf("%s, variant %s, case %s", f.Scenario, f.Variant, f.Case)
	if f.Conclusion != causes.Stopped || f.Candidates > 0 {
		subject += fmt.Sprintf(": passed %d of %s", f.Passed, plural(f.Budget.Trials, "trial"))
	}
	d.add(heading(subject))
	intervention, factors := func(what string) string { return "Omitting " + what }, "stimuli"
	if f.Against != "" {
		intervention, factors = func(what string) string { return "Setting " + what + " as in " + f.Against }, "settings"
	}
	switch {
	case f.Conclusion == causes.Stopped:
		d.warnf("No cause was found before the search stopped: %s.", f.Note)
	case f.Conclusion == causes.TooNoisy && f.Note != "" && len(f.Rejected) == 0:
		d.warnf("The outcome is too noisy to explain: %s. Choose a steadier case with --case, or lower the temperature.", f.Note)
	case f.Conclusion == causes.TooNoisy:
		d.warnf("The outcome is too noisy to explain: what flipped it in the search did not hold on fresh trials. More --trials steady the search, and more --confirm can show a weak effect.")
	case f.Conclusion == causes.NoFlip && f.Note != "":
		d.sayf("Nothing flips: %s.", f.Note)
	case f.Conclusion == causes.NoFlip && f.Budget.Factors == 0:
		d.sayf("Nothing flips: there are no %s to change.", factors)
	case f.Conclusion == causes.NoFlip && f.Budget.Factors == 1:
		d.sayf("Nothing flips the outcome: of the %s, only one can be changed, and it does not.", factors)
	case f.Conclusion == causes.NoFlip:
		d.sayf("Nothing flips the outcome: not all %d %s together, nor a half of them, nor any one alone.", f.Budget.Factors, factors)
	case f.Note != "":
		d.warnf("%s.", strings.ToUpper(f.Note[:1])+f.Note[1:])
	}
	describeCauses(&d, f.Causes, intervention, map[bool]string{true: "Confirmed on %s", false: "Not confirmed; on the search's own %s"}[f.Conclusion == causes.Confirmed])
	describeCauses(&d, f.Rejected, intervention, "Did not hold on %s")
	d.add(heading(fmt.Sprintf("Tried %s with %s", plural(f.Candidates, "candidate"), plural(f.LiveCalls, "live call"))))
	if f.Failed > 0 {
		d.warnf("%s ended in an error, which does not count as a flip.", plural(f.Failed, "candidate"))
	}
	if len(f.Causes) > 0 {
		d.add(command(fmt.Sprintf("forklab diff %s cause-%d --run %s", terminal.Quote(f.Variant), f.Causes[0].Set, f.Run)))
	}
	return write(out, style, f, d)
}

// describeCauses takes a standing with a place for the number of trials.
func describeCauses(d *document, all []causes.Cause, intervention func(string) string, standing string) {
	for len(all) > 0 {
		c := all[0]
		size := slices.IndexFunc(all, func(other causes.Cause) bool { return other.Set != c.Set })
		if size < 0 {
			size = len(all)
		}
		what, trial := "this", "trial"
		if size > 1 {
			what = fmt.Sprintf("these %d together", size)
		}
		if c.Confirmed {
			trial = "fresh trial"
		}
		d.add(heading(fmt.Sprintf("%s takes the passes from %d to %d of %d", intervention(what), c.Passed, c.PassedChanged, c.Trials)))
		for _, member := range all[:size] {
			d.add(quotation{member.Name, shorten(member.Text, 300)})
		}
		d.sayf(standing+": %s points (95%% interval %s; %s).", plural(c.Trials, trial), points(&c.Effect), pointsInterval(&c.Lo, &c.Hi), pClause(&c.P))
		all = all[size:]
	}
}
