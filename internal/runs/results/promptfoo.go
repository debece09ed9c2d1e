package results

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/forklab/forklab/internal/base/canon"
	"github.com/forklab/forklab/internal/base/problem"
)

const (
	// promptfooVersion is the version of promptfoo's results that is known here.
	promptfooVersion = 3
	// promptfooError is the failureReason of a result whose provider failed. A failed assertion has 1.
	promptfooError = 2
	// passScorer stands for promptfoo's verdict in place of its score.
	passScorer = "pass"
)

// promptfooResult is one cell of promptfoo's grid: a test under a provider and a prompt.
type promptfooResult struct {
	Row
	column, test int64
	// provider and prompt name the column.
	provider, prompt string
	// name is the test's, and identity is the same for its repeats only.
	name, identity string
}

// isPromptfooResult knows a line of promptfoo's .jsonl output.
func isPromptfooResult(value gjson.Result) bool {
	return value.Get("promptIdx").Exists() && value.Get("testIdx").Exists() && !value.Get("variant").Exists()
}

func (r *reader) readPromptfooJSON(text string) error {
	if err := r.checkJSON(text); err != nil {
		return err
	}
	if version := gjson.Get(text, "results.version").Int(); version != promptfooVersion {
		return problem.Problem{
			File: r.path, What: fmt.Sprintf("promptfoo's results have format version %d, and this build reads %d", version, promptfooVersion),
			Mend: "upgrade whichever of promptfoo and forklab is the older",
		}
	}
	r.name = textOf(gjson.Get(text, "config.description"))
	return r.readPromptfoo(gjson.Get(text, "results.results").Array())
}

func (r *reader) readPromptfooLines(text string) error {
	var values []gjson.Result
	for line := range strings.Lines(text) {
		if strings.TrimSpace(line) == "" {
			continue
		}
		if err := r.checkJSON(line); err != nil {
			return err
		}
		values = append(values, gjson.Parse(line))
	}
	return r.readPromptfoo(values)
}

func (r *reader) readPromptfoo(values []gjson.Result) error {
	var all []promptfooResult
	scorers := map[string]bool{passScorer: true}
	for _, value := range values {
		if !isPromptfooResult(value) {
			return problem.Problem{File: r.path, What: "a result has no testIdx or promptIdx", Mend: "give a file that `promptfoo eval -o` wrote"}
		}
		fields := value.Map()
		result := parsePromptfoo(fields)
		result.File = r.path
		for name := range fields["namedScores"].Map() {
			scorers[name] = true
		}
		r.scorePromptfoo(&result, fields)
		all = append(all, result)
	}
	if r.scorer != "" && !scorers[r.scorer] {
		return problem.Problem{File: r.path, What: fmt.Sprintf("the results have no metric %q", r.scorer), Mend: problem.Choose(r.scorer, slices.Sorted(maps.Keys(scorers)))}
	}
	// Results are written as they end, which is in no order.
	slices.SortStableFunc(all, func(a, b promptfooResult) int {
		return cmp.Or(cmp.Compare(a.test, b.test), cmp.Compare(a.column, b.column))
	})
	nameColumns(all)
	nameTests(all)
	for _, result := range all {
		result.Scores = slices.DeleteFunc(result.Scores, func(s Score) bool { return slices.Contains(r.leftOut, s.Name) })
		r.rows = append(r.rows, result.Row)
	}
	r.isLog = true
	return nil
}

func parsePromptfoo(fields map[string]gjson.Result) promptfooResult {
	result := promptfooResult{
		Row:      Row{Input: textOf(fields["prompt"].Get("raw"))},
		column:   fields["promptIdx"].Int(),
		test:     fields["testIdx"].Int(),
		provider: cmp.Or(textOf(fields["provider"].Get("label")), textOf(fields["provider"].Get("id"))),
		prompt:   textOf(fields["prompt"].Get("label")),
	}
	if output := fields["response"].Get("output"); output.Exists() {
		result.Reply = new(textOf(output))
	}
	test := fields["testCase"]
	result.addColumns(test.Get("metadata"))
	var inputs []string
	for name, value := range fields["vars"].ForEach {
		// promptfoo adds these as it runs.
		if !strings.HasPrefix(name.Str, "_") && !strings.HasPrefix(name.Str, "sessionId") {
			inputs = append(inputs, name.Raw+gjson.Get(value.Raw, "@ugly").Raw)
			result.addColumn(name.Str, value)
		}
	}
	slices.Sort(inputs)
	description := textOf(test.Get("description"))
	result.name = canon.Digest(append(inputs, description)...)[:12]
	if description != "" {
		result.Columns["description"] = description
	}
	switch group := fields["repeatGroupId"]; {
	case group.Exists():
		result.identity = group.Raw
	case len(inputs) == 0:
		result.identity = fields["testIdx"].Raw
	default:
		// Older releases do not mark repeats, which are then tests that are alike in all.
		result.identity = canon.Hash(result.name, test.Get("assert").Raw, test.Get("options").Raw, test.Get("metadata").Raw, test.Get("threshold").Raw)
	}
	return result
}

// scorePromptfoo keeps promptfoo's own score and verdict, since weights and thresholds went into them.
func (r *reader) scorePromptfoo(result *promptfooResult, fields map[string]gjson.Result) {
	result.Error = promptfooFailure(fields)
	if result.Error != "" {
		return
	}
	passed := fields["success"].Bool()
	named := fields["namedScores"].Map()
	score := fields["score"]
	switch chosen, isNamed := named[r.scorer]; {
	case r.scorer == passScorer:
		score = gjson.Parse(strconv.FormatBool(passed))
	case r.scorer != "" && !isNamed:
		result.Error = "the test has no metric " + r.scorer
		return
	case r.scorer != "":
		score = chosen
		passed = chosen.Num == 1
	}
	if score.Type == gjson.Null {
		result.Error = "the result has no score"
		return
	}
	if !isFraction(score) && !slices.Contains(r.lacking, "score") {
		r.lacking = append(r.lacking, "score")
		r.wrong(0, "use `--scorer pass` for pass and fail alone", fmt.Sprintf("the test %d has the score %.40s, which is not from 0 to 1", result.test, score.Raw))
	}
	result.Verdict = &Verdict{Score: min(score.Float(), 1), Passed: passed}
	if r.scorer != "" {
		return
	}
	for _, name := range slices.Sorted(maps.Keys(named)) {
		if !isFraction(named[name]) && !slices.Contains(r.leftOut, name) {
			r.leftOut = append(r.leftOut, name)
			r.note("The metric %q is left out, since its values are not all from 0 to 1.", name)
		}
		result.Scores = append(result.Scores, Score{strings.Clone(name), min(named[name].Float(), 1)})
	}
}

func isFraction(value gjson.Result) bool {
	// A weighted mean of ones may be rounded to just above 1.
	const rounding = 1e-9
	return value.IsBool() || value.Type == gjson.Number && value.Num >= 0 && value.Num <= 1+rounding
}

// promptfooFailure tells an error from a wrong answer: promptfoo fills `error` for both.
func promptfooFailure(fields map[string]gjson.Result) string {
	message := textOf(fields["error"])
	grading := fields["gradingResult"]
	if fields["failureReason"].Int() == promptfooError || message != "" && grading.Type == gjson.Null && fields["failureReason"].Int() == 0 {
		return cmp.Or(message, "the provider failed")
	}
	for _, part := range append(grading.Get("componentResults").Array(), grading) {
		if part.Get("metadata.graderError").Bool() {
			return "the grader failed: " + textOf(part.Get("reason"))
		}
	}
	return ""
}

// unique numbers a name from its second use on.
func unique(name string, uses map[string]int) string {
	uses[name]++
	if uses[name] == 1 {
		return name
	}
	return name + "-" + strconv.Itoa(uses[name])
}

// nameColumns makes a variant of each provider and prompt, the first being the baseline.
func nameColumns(all []promptfooResult) {
	const maxLabel = 40
	columns := map[int64]promptfooResult{}
	for _, result := range all {
		columns[result.column] = result
	}
	order := slices.Sorted(maps.Keys(columns))
	var prompts []string
	for _, column := range order {
		if !slices.Contains(prompts, columns[column].prompt) {
			prompts = append(prompts, columns[column].prompt)
		}
	}
	names := map[int64]string{}
	uses := map[string]int{}
	for _, column := range order {
		name := columns[column].provider
		// A prompt without a label has its whole text for one.
		switch prompt := columns[column].prompt; {
		case len(prompts) == 1:
		case len(prompt) > maxLabel || strings.ContainsAny(prompt, "{\n"):
			name += "/prompt-" + strconv.Itoa(slices.Index(prompts, prompt)+1)
		default:
			name += "/" + prompt
		}
		names[column] = unique(name, uses)
	}
	for i := range all {
		all[i].Variant = names[all[i].column]
	}
}

// nameTests makes a case of each test, and trials of its repeats, which promptfoo numbers as tests of their own.
func nameTests(all []promptfooResult) {
	type place struct {
		id    string
		trial int
	}
	places := map[int64]place{}
	ids := map[string]string{}
	uses := map[string]int{}
	repeats := map[string]int{}
	for _, result := range all {
		if _, placed := places[result.test]; placed {
			continue
		}
		if ids[result.identity] == "" {
			ids[result.identity] = unique(result.name, uses)
		}
		id := ids[result.identity]
		repeats[id]++
		places[result.test] = place{id, repeats[id]}
	}
	for i := range all {
		at := places[all[i].test]
		all[i].Case = at.id
		all[i].Trial = strconv.Itoa(at.trial)
		all[i].Planned = repeats[at.id]
	}
}
