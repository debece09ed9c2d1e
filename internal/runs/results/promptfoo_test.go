package results

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
)

// promptfooLines have the fields that are read from promptfoo 0.126, for two providers and two repeats.
func promptfooLines(marksRepeats bool) (lines []string) {
	tests := []string{
		`"vars":{"q":"a"},"testCase":{"threshold":0.7},"score":0.75,"success":true,"failureReason":0,"namedScores":{"right":1,"length":9}`,
		`"vars":{"q":"a"},"testCase":{},"score":0,"success":false,"failureReason":1,"error":"Expected red","gradingResult":{},"namedScores":{"right":0}`,
		`"vars":{"q":"b"},"score":0,"success":false,"failureReason":2,"error":"server down"`,
		`"vars":{"q":"c"},"score":0,"success":false,"failureReason":1,"gradingResult":{"componentResults":[{"reason":"no key","metadata":{"graderError":true}}]}`,
	}
	for index := range 2 * len(tests) {
		for column := range 2 {
			line := fmt.Sprintf(`{"testIdx":%d,"promptIdx":%d,"provider":{"id":"echo","label":""},"prompt":{"label":"{{q}}"},%s`, index, column, tests[index/2])
			if marksRepeats {
				line += fmt.Sprintf(`,"repeatGroupId":"test-%d-vars-0"`, index/2)
			}
			lines = append(lines, line+"}")
		}
	}
	return lines
}

func promptfooJSON(lines []string) []byte {
	return []byte(`{"results":{"version":3,"results":[` + strings.Join(lines, ",") + `]}}`)
}

func TestPromptfooResultsReadAlikeInAnyOrderAndForm(t *testing.T) {
	const grader = "the grader failed: no key"
	want := []string{"0.75 true", "0.75 true", "0 false", "0 false", "server down", "server down", grader, grader}
	random := rand.New(rand.NewPCG(1, 1))
	for i := range 10 {
		lines := promptfooLines(i%2 == 0)
		random.Shuffle(len(lines), func(a, b int) { lines[a], lines[b] = lines[b], lines[a] })
		for name, data := range map[string][]byte{"out.json": promptfooJSON(lines), "out.jsonl": []byte(strings.Join(lines, "\n"))} {
			path := save(t, name, data)
			wantEqual(t, outcomes(t, "echo-2", "", path), want)
			s, _ := Load([]string{path}, "")
			wantEqual(t, []any{s.Variants, len(s.Cases), s.Trials, s.Metrics}, []any{[]string{"echo", "echo-2"}, 4, 2, []string{"right"}})
		}
	}
}

func TestOneOfPromptfoosMetricsCanBeTheScore(t *testing.T) {
	path := save(t, "out.json", promptfooJSON(promptfooLines(true)))
	for _, scorer := range []string{"pass", "right"} {
		wantEqual(t, outcomes(t, "echo", scorer, path)[1:3], []string{"1 true", "0 false"})
	}
	for scorer, want := range map[string]string{"length": "not from 0 to 1", "rihgt": `did you mean "right"?`} {
		if _, err := Load([]string{path}, scorer); !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}

func TestTwoPromptfooFilesPairByTheirTests(t *testing.T) {
	lines := promptfooLines(true)
	s, err := Load([]string{save(t, "old.json", promptfooJSON(lines)), save(t, "new.json", promptfooJSON(lines[8:]))}, "")
	if err != nil || len(s.Cases) != 4 || !slices.Equal(s.Variants, []string{"old/echo", "old/echo-2", "new/echo", "new/echo-2"}) {
		t.Errorf("got %+v, %v", s, err)
	}
}
