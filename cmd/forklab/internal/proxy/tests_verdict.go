package proxy

import (
	"fmt"
	"strings"

	"github.com/forklab/forklab/internal/recorder/loopback"
	"github.com/forklab/forklab/internal/recorder/wire"
	"github.com/forklab/forklab/recorder"
)

func (p *Proxy) failureSoFar() (string, error) {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	summary, err := p.tally.summarise(p.old, p.options.Ignored)
	p.judgeRefusals(&summary)
	return p.failureOf(summary, false), err
}

// failureOf says why a test fails whatever it asserts, or nothing. Only a whole one can leave calls over.
func (p *Proxy) failureOf(s Summary, isWhole bool) string {
	const record = "pytest --forklab-calls auto"
	var lines []string
	say := func(format string, args ...any) { lines = append(lines, fmt.Sprintf(format, args...)) }
	path := p.options.Recording
	switch {
	case s.Missed > 0 && p.old == nil:
		say("forklab: a call missed, since this test has no recording; make %s with `%s`", path, record)
	case s.Missed > 0:
		for _, miss := range s.Misses {
			say("forklab: call %d missed the recording: %s", miss.Call, miss.Reason)
			for _, difference := range miss.Differences[:min(len(miss.Differences), 2)] {
				say("%s", difference.Describe())
			}
			if len(miss.Masks) > 0 {
				say("  if that part varies from run to run, write @pytest.mark.forklab(mask=%s)", wire.PlainJSON(miss.Masks))
			}
		}
		say("if the change is meant, record %s again with `%s`", path, record)
	case s.LeftOver > 0 && isWhole && s.Recorded+s.Live == 0:
		say("forklab: the test made none of the calls in %s; if it no longer needs them, delete that file", path)
	case s.LeftOver > 0 && isWhole && p.options.Calls == recorder.Recorded:
		say("forklab: the test left %d of the calls in %s over; if the change is meant, drop them with `%s`", s.LeftOver, path, record)
	}
	for _, refusal := range s.Refusals[:min(len(s.Refusals), maxExplained)] {
		say("forklab: a request was refused: %s", refusal)
	}
	for _, failure := range s.Failures[:min(len(s.Failures), maxExplained)] {
		say("forklab: a call got no answer, so it is not recorded: %s", failure)
	}
	return strings.Join(lines, "\n")
}

func warningsOf(s Summary, isWhole bool) (warnings []string) {
	if isWhole && s.Recorded+s.Live+s.LeftOver == 0 {
		warnings = append(warnings, "forklab: no call of this test reached the recorder; its client must take its address from "+loopback.AddressVariables())
	}
	for _, flaw := range s.OldRules {
		warnings = append(warnings, "forklab: the recording goes by an older rule, under which "+flaw+"; --forklab-calls auto would mend it")
	}
	return warnings
}
