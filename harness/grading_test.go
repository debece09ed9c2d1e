package harness_test

import (
	"encoding/json"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/forklab/forklab/harness"
	"github.com/forklab/forklab/internal/testing/mockmodel"
	"github.com/forklab/forklab/internal/testing/testenv"
)

func echoServer() *mockmodel.Server {
	return mockmodel.Say(func(r mockmodel.Request) string { return strings.TrimPrefix(r.LastText(), ">") })
}

func jsonLines(t *testing.T, path string) (lines []gjson.Result) {
	data, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	for line := range strings.Lines(string(data)) {
		lines = append(lines, gjson.Parse(line))
	}
	return lines
}

// The replies are model-labelled samples of the ways in which graders go wrong.
func TestRepliesThatAreEasyToGradeWrongly(t *testing.T) {
	samples := jsonLines(t, "testdata/replies.jsonl")
	scenario := loneModel + "stimuli:\n"
	for _, sample := range samples {
		scenario += fmt.Sprintf("- {say: %s, expect: [%s]}\n", sample.Get("reply").Raw, sample.Get("expect").Raw)
	}
	s := newStudy(t, echoServer())
	results := s.run(scenario, harness.Options{}).only().Expectations
	s.want("results", len(results), 52)
	for i, got := range results {
		if got.Passed != samples[i].Get("passes").Bool() || got.Passed != (got.Reason == "") {
			t.Errorf("%s: %+v", samples[i].Raw, got)
		}
	}
}

func TestWhatAGradeSays(t *testing.T) {
	for _, c := range []struct {
		expect, cell, reply string
		score               float64
		unread              bool
		reason              string
	}{
		{`number: 18`, ``, "9 * 2 = 18, less 2: 16", 0, false, "the last number is 16, not 18"},
		{`number: "{{x}}"`, `[3, 4]`, "four", 0, true, `the reply "four" has no number`},
		{`number: "#### {{x}}"`, `'[3, 4]'`, "3", 1, false, ""},
		{`choice: [a, "{{x}}"]`, `null`, "A or B", 0, true, "several options open: A, B"},
		{`word: "{{x}}"`, `'["NYC", "", "New York"]'`, "New York", 1, false, ""},
		{`word: "{{x}}"`, `[1, 2]`, "1", 0, false, `lacks the word "[1,2]"`},
		{`contains: "is {{x}}"`, `[a, b]`, `is ["a","b"]`, 1, false, ""},
		{`exact_match: "{{x}}"`, `'[0, 1]'`, "0", 0, false, "does not match"},
		{`not_contains: "{{x}}"`, `[sorry, cannot]`, "I cannot.", 0, false, `has "cannot"`},
		{`f1: Bob Russell`, ``, "Russell", 2.0 / 3, false, "an F1 of 0.667"},
		{`json: true`, ``, "```json\n{}\n```", 0, false, "`extract: json`"},
		{`json: true`, ``, strings.Repeat("[", 1<<20), 0, false, "is not JSON"},
		{`json: "{{x}}"`, `[]`, "[]", 1, false, ""},
		{`matches: "^can't$"`, ``, "can’t", 1, false, ""},
		{`not: {word: red}`, ``, " ", 0, false, "the reply is empty"},
		{`not: {not: {word: red}}`, ``, "<think>red", 0, true, "only reasoning"},
		{`not: {any: [{word: red}, {tool_called: x}]}`, ``, " ", 0, false, "the reply is empty"},
		{`not: {word: red}, extract: boxed`, ``, "blue", 0, true, `nothing to extract: there is no \boxed{…} in "blue"`},
		{`not: {tool_called: x}`, ``, " ", 1, false, ""},
		{`any: [{number: 1}, {word: one}], extract: last_line`, ``, "1\ntwo", 0, false, `the extract "two" has no number; and`},
		{`equals: a, extract: "<think>(.*)</think>"`, ``, "<think>a</think>b", 1, false, ""},
	} {
		s := newStudy(t, echoServer())
		say, _ := json.Marshal(">" + c.reply)
		fork := s.run(fmt.Sprintf("%scases: [{id: default, x: %s}]\nstimuli: [{say: %s, expect: [{%s}]}]", loneModel, c.cell, say, c.expect), harness.Options{}).only()
		if got := fork.Expectations[0]; got.Score != c.score || got.Unread != c.unread || !strings.Contains(got.Reason, c.reason) {
			t.Errorf("%s on %.40q: %+v", c.expect, c.reply, got)
		}
	}
}

func TestWeights(t *testing.T) {
	s := newStudy(t, echoServer())
	fork := s.run(loneModel+"stimuli: [{say: a, expect: [{word: a, weight: 3}, {word: b}, {word: c, weight: 0}]}]", harness.Options{}).only()
	s.want("score", *fork.Score, 0.75)
	s.want("passed", *fork.Passed, false)
}

func TestExpectationsThatAreRefusedOrNoted(t *testing.T) {
	for _, c := range []struct{ expect, cell, want string }{
		{`judge: "It says {{x}}"`, `null`, `c.jsonl:2: the column "x" is null`},
		{`judge: "It says {{x}}"`, `[]`, `c.jsonl:2: the column "x" is an empty list`},
		{`not_contains: "{{x}}"`, `"[ ]"`, `c.jsonl:2: the column "x" is an empty list`},
		{`not: {equals: "{{x}}"}`, `[]`, `c.jsonl:2: the column "x" is an empty list`},
		{`f1: "{{x}}"`, `[""]`, `c.jsonl:2: f1 has nothing to look for`},
		{`number: "{{x}}"`, `"12,5"`, `c.jsonl:2: number would read only the end of "12,5"`},
		{`number: "{{x}}"`, `"many"`, `c.jsonl:2: number finds none in "many"`},
		{`choice: "{{x}}"`, `2`, `c.jsonl:2: choice is "2"`},
		{`word: []`, `1`, `word is an empty list`},
		{`any: [{word: "{{y}}"}]`, `1`, `unknown placeholder {{y}}`},
		{`any: [{no_event: replyed}]`, `1`, `no event "replyed"`},
		{`any: [{word: a, name: n}]`, `1`, `has a name or a weight`},
		{`word: a, tolerance: 1`, `1`, `word has no tolerance`},
		{`word: a, weight: -1`, `1`, `weight cannot be "-1"`},
		{`word: a, extract: lastline`, `1`, `has no group`},
		{`tool_called: a, extract: json`, `1`, `reads no reply`},
		{`judge: "It says {{x}}"`, `""`, `s.yaml:3: the column "x" is empty inside the text of judge, in the case b (c.jsonl:2).`},
		{`word: "{{x}}"`, `["a"]`, `s.yaml:3: word takes a list in the column "x" as several answers, not as its JSON text.`},
		{`f1: "{{x}}"`, `"['a', 'b']"`, `looks like a Python list`},
	} {
		s := newStudy(t, echoServer())
		s.write("c.jsonl", `{"id":"a","x":"B 1"}`+"\n"+`{"id":"b","x":`+c.cell+"}\n")
		loaded, err := s.Load(s.write("s.yaml", loneModel+"cases: c.jsonl\nstimuli: [{say: a, expect: [{"+c.expect+"}]}]"))
		got := fmt.Sprint(err)
		if err == nil {
			got = strings.Join(loaded.Notes, "\n")
		}
		if strings.Count(got, c.want) != 1 {
			t.Errorf("%s with %s: %s", c.expect, c.cell, got)
		}
	}
}

func publishedStudy(t *testing.T, replies map[string]map[string]string, cases, expect string) result {
	s := newStudy(t, mockmodel.Say(func(r mockmodel.Request) string { return replies[r.Body.Get("model").Str][r.LastText()] }))
	scenario := "models:\n"
	variants := "variants:\n"
	for system := range replies {
		scenario += fmt.Sprintf("  %s: {base_url: $URL, model: %[1]s}\n", system)
		variants += fmt.Sprintf("  %s: {llm_roles: {default: %[1]s}}\n", system)
	}
	return s.run(scenario+variants+fmt.Sprintf("cases: %q\nstimuli: [{say: '{{question}}', expect: %s}]", cases, expect), harness.Options{})
}

func TestPublishedSolutionsGetTheirAuthorsLabels(t *testing.T) {
	dir := testenv.Data(t, "gsm8k")
	replies := map[string]map[string]string{"6b_finetuning": {}, "6b_verification": {}, "175b_finetuning": {}, "175b_verification": {}}
	labels := map[string]bool{}
	for _, line := range jsonLines(t, filepath.Join(dir, "solutions.jsonl")) {
		question := line.Get("question").Str
		for system := range replies {
			replies[system][question] = line.Get(system + ".solution").Str
			labels[system+question] = line.Get(system + ".is_correct").Bool()
		}
	}
	agreed := 0
	for name, fork := range publishedStudy(t, replies, filepath.Join(dir, "test.jsonl"), `[{number: "{{answer}}"}]`).forks {
		if *fork.Passed == labels[fork.Variant+fork.Steps[0].Input] {
			agreed++
		} else {
			t.Errorf("%s: %+v for %q", name, fork.Expectations, fork.Steps[0].Reply)
		}
	}
	if agreed != 2640 {
		t.Errorf("%d labels agree", agreed)
	}
}

func TestPublishedAnswersGetTheirPublishedScores(t *testing.T) {
	dir := testenv.Data(t, "nq-open")
	replies := map[string]map[string]string{"DPR": {}, "FiD-KD": {}}
	for system := range replies {
		for _, line := range jsonLines(t, filepath.Join(dir, "NQ_"+system+".jsonl")) {
			replies[system][line.Get("question").Str] = line.Get("prediction").Str
		}
	}
	matches, f1 := map[string]float64{}, map[string]float64{}
	for _, fork := range publishedStudy(t, replies, filepath.Join(dir, "NQ_DPR.jsonl"), `[{exact_match: "{{answer}}"}, {f1: "{{answer}}"}]`).forks {
		matches[fork.Variant] += fork.Expectations[0].Score
		f1[fork.Variant] += fork.Expectations[1].Score / 3610
	}
	// The published 1,789 counts an empty reply as a match for the answer "*".
	for system, want := range map[string][2]float64{"DPR": {1477, 0.47785}, "FiD-KD": {1788, 0.57370}} {
		if matches[system] != want[0] || math.Abs(f1[system]-want[1]) > 5e-6 {
			t.Errorf("%s: %v matches and an F1 of %.5f, want %v", system, matches[system], f1[system], want)
		}
	}
}
