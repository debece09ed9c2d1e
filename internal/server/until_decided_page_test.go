package server

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/forklab/forklab/harness"
	"github.com/forklab/forklab/internal/testing/browser"
	"github.com/forklab/forklab/runs"
)

// earlyStop is a study in which each loud variant is soon better than quiet, and same takes longer to be equivalent.
func (l *testLab) earlyStop(variants ...string) *runs.Run {
	scenario := `models: models.yaml
llm_roles: {default: echo}
trials: 2
stimuli: [{say: "{{id}}", expect: [{matches: "^[^a-z]+$"}]}]
variants: {quiet: {}, loud: &loud {llm_roles: {default: upper}}, same: {config: {system: Repeat.}}, loud2: *loud, loud3: *loud}
cases:
`
	for i := range 120 {
		scenario += fmt.Sprintf("  - id: c%03d\n", i)
	}
	path := filepath.Join(l.Root, "early.yaml")
	l.check(os.WriteFile(path, []byte(scenario), 0o644))
	loaded, err := l.Lab.Load(path)
	l.check(err)
	run, err := l.Lab.Run(l.t.Context(), loaded, harness.Options{UntilDecided: true, Margin: 0.2, Variants: variants})
	l.check(err)
	return run
}

func TestThePagesOfAnEarlyStopHaveOnlyFiguresThatHold(t *testing.T) {
	l, tab := newLab(t), browser.Open(t)
	run := l.earlyStop("quiet", "loud", "same")
	text, data := l.report(run, "text"), gjson.Parse(l.report(run, "json"))
	loud := run.Plan.Sequence.Variants[1]
	if data.Get("ranking").Exists() || 2*run.Plan.Cases <= loud.Released || run.Plan.Cases == 120 {
		t.Fatalf("it has a ranking, or its variants did not stop early and apart:\n%s", text)
	}
	tab.Go(l.url + "/#token=" + token)
	tab.See("td", "early")
	for name, address := range map[string]string{"early-file": l.reportFile(run), "early-served": l.url + "/#/experiments/" + run.ID} {
		tab.Go(address)
		tab.See(".lead", "loud is better than quiet")
		tab.See(".finding", fmt.Sprintf("Stopping early saved %d of 720 forks", 720-run.Totals.Planned))
		wantSentences(t, tab, text)
		wantNoFixedSizeFigure(t, tab)
		wantSequentialVerdicts(t, tab, text)
		if got := shownRow(t, tab, ".summary tr", "loud")[:2]; !slices.Equal(got, []string{"100.0%", "100.0%"}) {
			t.Errorf("loud's pass rate and pass^2 are %q", got)
		}
		cost := fmt.Sprintf("%.4f", 100*data.Get("usage.#(variant==loud).cost").Float()/float64(loud.Released))
		tab.See("circle", "loud: cost per 100 forks $"+strings.TrimRight(cost, "0"))
		tab.Look(name)

		tab.Fill(".differences select", "loud")
		tab.See(".differences tr:last-child", "not tested")
		tab.See(".cases .pager", fmt.Sprintf("of %d cases", run.Plan.Cases))
	}
	tab.Go(l.reportFile(run))
	tab.Print("early")

	// loud never reached the last case, so the baseline opens beside the variant that did.
	last := l.get(200, "/experiments/"+run.ID+"/cases?limit=1000").Get("items.@reverse.0.id").Str
	tab.Fill(".cases input[type=search]", last)
	tab.Until(`document.querySelectorAll(".mark").length === 4`)
	tab.Click(".mark", "")
	tab.See("dialog .heads", "same")

	run = l.earlyStop()
	tab.Go(l.reportFile(run))
	tab.See(".lead", "Against quiet, by score: 3 variants are better; same is equivalent.")
	tab.See(".finding", "Stopping early saved")
	wantNoFixedSizeFigure(t, tab)
	wantSequentialVerdicts(t, tab, l.report(run, "text"))
}

func wantNoFixedSizeFigure(t *testing.T, tab *browser.Tab) {
	claims := regexp.MustCompile(`(?i)\b(best|highest|tied|Holm|than noise|within noise|noise unknown|NaN|undefined|null)\b|p [=<]`)
	if found := claims.FindAllString(tab.Eval("document.body.innerText"), -1); found != nil {
		t.Errorf("the page says %q", found)
	}
	if n := tab.Eval(`[...document.querySelectorAll(".range")].filter((range) => !range.closest(".differences, .distances")).length`); n != "0" {
		t.Errorf("%s means have an interval", n)
	}
}

func wantSequentialVerdicts(t *testing.T, tab *browser.Tab, text string) {
	sentence := regexp.MustCompile(`(?m)^(\w+) is (\w+) \w+ quiet.*: (\S+) points \(95% interval (.+); (\d+) of 120 cases`)
	verdicts := sentence.FindAllStringSubmatch(text, -1)
	if len(verdicts) < 2 || !strings.Contains(text, "same is equivalent") {
		t.Fatalf("too few verdicts in:\n%s", text)
	}
	tab.See(".differences", "The band is a margin of 20 points")
	if tab.Eval(`[...document.querySelectorAll(".differences .range")].some((range) => getComputedStyle(range).backgroundColor === "rgba(0, 0, 0, 0)")`) != "false" {
		t.Error("an interval has no colour")
	}
	for _, v := range verdicts {
		if got, want := shownRow(t, tab, ".differences tr", v[1]), []string{v[3], v[4], v[5], v[2]}; !slices.Equal(got, want) {
			t.Errorf("the page has %q for %s, and the terminal %q", got, v[1], want)
		}
	}
}
