package grade

import (
	"slices"
	"strings"

	"github.com/forklab/forklab/internal/base/reading"
	"github.com/forklab/forklab/scenarios"
)

func unread(format string, args ...any) finding {
	f := found(false, format, args...)
	f.unread = true
	return f
}

func number(e scenarios.Expectation, text string) finding {
	got, ok := reading.LastNumber(text)
	if !ok {
		return unread("%s has no number", read(e, text))
	}
	var wanted []string
	for _, answer := range answers(e) {
		want, _ := reading.LastNumber(answer)
		if got.Within(e.Tolerance, want) {
			return found(true, "the last number is %.60s", got.Text)
		}
		wanted = append(wanted, want.Text)
	}
	want := alternatives(wanted, strings.TrimSpace)
	if e.Tolerance > 0 {
		return found(false, "the last number is %.60s, not within %g of %s", got.Text, e.Tolerance, want)
	}
	return found(false, "the last number is %.60s, not %s", got.Text, want)
}

func choice(e scenarios.Expectation, text string) finding {
	got := reading.Choices(text)
	switch {
	case len(got) == 0:
		return unread("%s settles on no option", read(e, text))
	case len(got) > 1:
		return unread("%s leaves several options open: %s", read(e, text), strings.Join(got, ", "))
	}
	var wanted []string
	for _, answer := range answers(e) {
		wanted = append(wanted, reading.Choices(answer)...)
	}
	if slices.Contains(wanted, got[0]) {
		return found(true, "the reply chooses %s", got[0])
	}
	return found(false, "the reply chooses %s, not %s", got[0], alternatives(wanted, strings.TrimSpace))
}

func exactMatch(e scenarios.Expectation, text string) finding {
	words := reading.SquadWords(text)
	for _, answer := range answers(e) {
		if slices.Equal(words, reading.SquadWords(answer)) {
			return found(true, "%s matches %s", read(e, text), quoted(answer))
		}
	}
	return found(false, "%s does not match %s", read(e, text), alternatives(answers(e), quoted))
}

func f1(e scenarios.Expectation, text string) finding {
	words := reading.SquadWords(text)
	best := 0.0
	for _, answer := range answers(e) {
		best = max(best, reading.F1(words, reading.SquadWords(answer)))
	}
	needed := 1.0
	if e.MinScore != nil {
		needed = *e.MinScore
	}
	f := found(best >= needed, "%s has an F1 of %.3g against %s, and %g passes", read(e, text), best, alternatives(answers(e), quoted), needed)
	f.score = best
	return f
}
