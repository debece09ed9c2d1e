package ui

import (
	"fmt"
	"testing"

	"github.com/forklab/forklab/internal/testing/browser"
)

func TestPagesRoundAsTheTextReportDoes(t *testing.T) {
	source, err := parts.ReadFile("parts/dom.js")
	if err != nil {
		t.Fatal(err)
	}
	tab := browser.Open(t)
	for _, share := range []float64{0.8125, 0.1875, 0.125, 0.375, 0.15, 1.0 / 3} {
		got := tab.Eval(fmt.Sprintf("(() => { %s; return [percent(%v), decimal(%[2]v)] })()", source, share))
		if want := fmt.Sprintf("%.1f%%,%.2f", 100*share, share); got != want {
			t.Errorf("%v is shown as %s, want %s", share, got, want)
		}
	}
}
