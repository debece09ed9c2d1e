package server

import (
	"path/filepath"
	"regexp"
	"testing"

	"github.com/chromedp/chromedp/kb"

	"github.com/forklab/forklab/internal/testing/browser"
)

// unblinding is whatever would tell a reviewer the variant, its model or its grade.
const unblinding = `quiet|loud|echo|upper|score\b|passed|failed|matches`

func (l *testLab) useReviews() {
	run := "/experiments/" + l.run(filepath.Join(l.Root, "study.yaml")).ID
	l.want(l.get(200, run+"/reviews"), "[cases,forks]", "[0,[]]")
	l.want(l.get(200, run+"/report"), "review_agreement", "")
	l.wantError(l.post(400, run+"/reviews", `{"cases": -1}`), "1 or more")
	first := l.post(200, run+"/reviews", `{"cases": 2}`).Get("forks.0.key").Str
	l.want(l.post(200, run+"/reviews", ""), "[cases,has_more,forks.#,forks.0.key]", `[3,false,6,"`+first+`"]`)

	fork := run + "/reviews/" + first
	blind := l.get(200, fork)
	l.want(blind, "transcript.#.label", `["say","reply","say","reply"]`)
	if leak := regexp.MustCompile(unblinding).FindString(blind.Raw); leak != "" {
		l.t.Errorf("the reviewer is told %q in %s", leak, blind.Raw)
	}
	l.get(404, run+"/reviews/fork-0")
	l.wantError(l.post(400, fork, "{}"), "true or false")
	l.post(200, fork, `{"passed": false}`)
	l.want(l.get(200, run+"/reviews"), "forks.#.passed", "[false,null,null,null,null,null]")
	l.want(l.get(200, run+"/report"), "review_agreement.#.n", "[1]")
	l.want(l.post(200, "/query", `{"sql": "SELECT passed FROM reviews"}`), "items.#.passed", "[false]")
	l.post(200, fork, `{"withdraw": true}`)
	l.want(l.get(200, run+"/report"), "review_agreement", "")
}

func TestReviewingByKeyboard(t *testing.T) {
	l, tab := newLab(t), browser.Open(t)
	run := "/experiments/" + l.run(filepath.Join(l.Root, "study.yaml")).ID
	tab.Go(l.url + "/#token=" + token)
	tab.See(".top a", "Experiments")
	tab.Eval(`location.hash = "` + run + `"`)
	tab.Click("button", "Review")
	tab.Fill("[name=cases]", "3")
	tab.Look("review-draw")
	tab.Press(kb.Enter)
	press := func(key, at string) {
		t.Helper()
		tab.See(".toolbar [role=status]", at)
		tab.See(".blind h3", "Transcript")
		tab.Until(`!/` + unblinding + `/.test(document.title + document.querySelector("main").outerHTML)`)
		tab.Press(key)
	}
	press("n", "Fork 1 of 6")
	press(kb.ArrowLeft, "Fork 2 of 6 · 1 reviewed")
	tab.See(".badge", "you said no")
	tab.Look("review")
	press("u", "Fork 1 of 6")
	press("Y", "Fork 1 of 6 · 0 reviewed")
	press(kb.ArrowRight, "Fork 2 of 6 · 1 reviewed")
	press("n", "Fork 3 of 6")
	press("u", "Fork 4 of 6 · 2 reviewed")
	press("y", "Fork 3 of 6 · 1 reviewed")
	tab.See(".toolbar [role=status]", "2 reviewed")

	// Opened afresh, it goes on at the first fork without a verdict.
	tab.Go(l.url + "/#" + run + "/review")
	for _, at := range []string{"2", "3", "4", "5", "6"} {
		press("y", "Fork "+at+" of 6")
	}
	tab.See(".empty", "The whole sample is reviewed")
	tab.Look("review-done")
	tab.Click("a", "See the corrected scores")
	tab.See("section p", "disagree on 2 forks")
	tab.See(".finding p", "By people, loud against quiet is inconclusive")
	tab.Look("report-reviews")
	tab.Click("td button", "tide")
	tab.See("dialog", "the tide turns <b>at</b> six")
	l.want(l.get(200, run+"/report"), "review_agreement.#.[variant,n,false_fail]", `[["quiet",3,2],["loud",3,0]]`)
}
