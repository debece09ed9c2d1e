package scenarios_test

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/forklab/forklab/minds"
	"github.com/forklab/forklab/minds/chat"
	"github.com/forklab/forklab/scenarios"
)

const oneModel = "models: {m: openai/id}\n"

// tryLoad loads s.yaml from a new working folder with the given names and contents.
func tryLoad(t *testing.T, scenario string, files ...string) (*scenarios.Scenario, error) {
	t.Helper()
	t.Chdir(t.TempDir())
	files = append(files, "s.yaml", scenario)
	for i := 0; i < len(files); i += 2 {
		if err := errors.Join(os.MkdirAll(filepath.Dir(files[i]), 0o755), os.WriteFile(files[i], []byte(files[i+1]), 0o644)); err != nil {
			t.Fatal(err)
		}
	}
	return scenarios.Load("s.yaml", scenarios.Resolver{
		Kind:     func(scenarios.Mind, string) (minds.Kind, error) { return chat.Kind(), nil },
		Snapshot: func(string) (*minds.Snapshot, error) { return nil, errors.New("not stored") },
	})
}

func mustLoad(t *testing.T, scenario string, files ...string) *scenarios.Scenario {
	t.Helper()
	s, err := tryLoad(t, scenario, files...)
	if err != nil {
		t.Fatal(err)
	}
	return s
}

func scriptTexts(t *testing.T, s *scenarios.Scenario) (texts []string) {
	t.Helper()
	for _, c := range s.Cases {
		script, err := s.Script(c, 2)
		if err != nil {
			t.Fatal(err)
		}
		for _, stimulus := range script.Stimuli {
			texts = append(texts, stimulus.Text)
		}
	}
	return texts
}

func wantEqual(t *testing.T, got, want any) {
	t.Helper()
	if !reflect.DeepEqual(got, want) {
		t.Errorf("got  %q\nwant %q", got, want)
	}
}

func TestAllMistakesAreReportedTogether(t *testing.T) {
	_, err := tryLoad(t, `models:
  small: {model: a, temprature: 1}
  large: openai/b
llm_roles: {default: smal, respnd: large}
cases: [{question: q}]
config: {sytem: Hi}
stimuli:
  - id: probe
    say: "{{questoin}}"
    expect: [{contians: x}, {no_event: replyed}, {word: y}]
  - wait: soon
variants:
  a: {ablations: [memory], omit: [probe]}
  b: {models: {small: {base_url: "http://127.0.0.1:1"}}, llm_roles: {judge: large}}
trails: 3
seed: 1
seed: 2
`)
	want := []string{
		`s.yaml:2: unknown key "temprature" in models.small; use one of api, base_url,`,
		`s.yaml:4: the chat mind has no role "respnd"; did you mean "respond"?`,
		`s.yaml:4: unknown model "smal"; did you mean "small"?`,
		`s.yaml:6: unknown key "sytem" in config; did you mean "system"?`,
		`s.yaml:9: unknown placeholder {{questoin}}: the cases have no such column; did you mean "question"?`,
		`s.yaml:10: the chat mind has no event "replyed"; did you mean "replied"?`,
		`s.yaml:10: unknown key "contians"; did you mean "contains"?`,
		`s.yaml:11: wait is "soon"; write a length of time`,
		`s.yaml:13: the chat mind has no ablation "memory"`,
		`s.yaml:13: the stimulus "probe" has an expectation, so it cannot be omitted`,
		`s.yaml:14: a variant cannot change the base_url of the model "small"`,
		`s.yaml:14: the role "judge" must be the same for every variant`,
		`s.yaml:15: unknown key "trails"; did you mean "trials"?`,
		`s.yaml:17: the key "seed" is also on line 16`,
	}
	if got := strings.Split(fmt.Sprint(err), "\n"); !slices.EqualFunc(got, want, strings.HasPrefix) {
		t.Errorf("got\n%v", err)
	}
}

func TestMistakes(t *testing.T) {
	const say = oneModel + "stimuli:\n  - say: hi\n"
	bomb := "a0: &a0 [x, x, x, x, x, x, x, x, x]\n"
	for i := 1; i < 12; i++ {
		bomb += fmt.Sprintf("a%d: &a%d [%s]\n", i, i, strings.Repeat(fmt.Sprintf("*a%d, ", i-1), 9))
	}
	for scenario, want := range map[string]string{
		"":                                      "s.yaml:1: this is not a scenario",
		"name: x":                               "s.yaml:1: stimuli is missing or empty",
		"stimuli:\n\t- say: hi":                 "s.yaml:2: not valid YAML",
		"stimuli: [{say: hi}]":                  "the chat mind needs a model",
		"a: &a [*a]":                            "contains itself",
		bomb:                                    "aliases expand to more than",
		say + "  - {say: Why?}":                 `s.yaml:4: not valid YAML: did not find expected ',' or '}'; close the bracket`,
		say + "---\nname: x":                    "s.yaml:5: a second YAML document",
		say + "  - say: {{name}}":               `s.yaml:4: YAML reads this as a map, not as text; put quotes`,
		say + "  - {say: a, wait: 1h}":          "s.yaml:4: one stimulus is both say and wait",
		say + "  - say: # a comment":            "s.yaml:4: say has no value",
		say + "  - operator: {a: b}":            "the chat mind takes no operator actions",
		say + "  - route: {default: other}":     `s.yaml:4: unknown model "other"`,
		say + "  - snapshot: ../up":             "s.yaml:4: the snapshot's name",
		say + "    expect: [{contains: ''}]":    "s.yaml:4: contains has nothing to look for",
		say + "    expect: [{matches: '('}]":    "s.yaml:4: matches is not a regular expression",
		say + "    expect: [{state: {}}]":       "s.yaml:4: state does not say what to look for",
		say + "trials: 0":                       `s.yaml:4: trials cannot be "0"; write a whole number from 1`,
		say + "limits: {duration: 10}":          "write a length of time",
		say + "snapshot: gone.json":             "s.yaml:4: gone.json: cannot read the file",
		say + "snapshot: {from: s.yaml}":        "a warm-up cannot have a warm-up",
		say + "cases: [{id: a}, {id: a}]":       `the id "a" is also on line 4`,
		say + "cases: []":                       "there are no cases",
		say + "cases: sheet.xlsx":               "sheet.xlsx: cannot read the file",
		say + "variants: {a: {omit: [x]}}":      `no stimulus has the id "x"`,
		say + "matrix: {confg.system: [a]}":     `did you mean "config"?`,
		say + "matrix: {config.system: [a, a]}": "the same value twice",
		say + "    expect: [{json: false}]":     "s.yaml:4: json cannot be false",
		say + "    expect: [{contains: '{{a}}'}]\ncases:\n- a: x\n- a: ' '":         "s.yaml:7: contains has nothing to look for once this case fills in",
		"models: {m: {model: x, params: {seed: '{{seed}}'}}}\nstimuli: [{say: hi}]": "s.yaml:1: {{seed}} is in models",
		"models: {none: openai/x}\nstimuli: [{say: hi}]":                            `the model name "none" is reserved`,
		"models: {m: {model: '${FORKLAB_UNSET}'}}\nstimuli: [{say: hi}]":            "the variable FORKLAB_UNSET is not set",
		"models: {a: openai/x, b: openai/y}\nstimuli: [{say: hi}]":                  "none is the default",
		"models: {m: {model: x, base_url: 'h:80/v1'}}\nstimuli: [{say: hi}]":        "not an http or https URL",
		"models: {m: {model: x, price: {input: 1}}}\nstimuli: [{say: hi}]":          "half a price",
		"models: {m: {model: x, key_env: sk-CANARY}}\nstimuli: [{say: hi}]":         "not a variable's name",
		"models: {m: {model: x, base_url: 'http://u:CANARY@h'}}\nstimuli: []":       "has a credential in its base_url",
	} {
		_, err := tryLoad(t, scenario)
		if message := fmt.Sprint(err); !strings.Contains(message, want) || strings.Contains(message, "CANARY") {
			t.Errorf("%.200s\ngave: %v\nwant: %s", scenario, err, want)
		}
	}
}

func TestAFaultyModelsFileIsOneMistakeThatNamesItsCause(t *testing.T) {
	for models, want := range map[string]string{
		"```yaml\nm: openai/id\n```\n":                "models.yaml:1: not valid YAML: this line is a Markdown code fence",
		"m: openai/id\n```\n":                         "models.yaml:2: not valid YAML: this line is a Markdown code fence",
		"m:\n\tmodel: id\n":                           "models.yaml:2: not valid YAML: this line is indented with a tab",
		"m:\n  model:\u00a0id\n  api: openai\n":       "models.yaml:2: not valid YAML: this line has a no-break space",
		"m:\n  model: a\u00a0b\n  api: openai: too\n": "models.yaml:3: not valid YAML: mapping values",
	} {
		for _, routes := range []string{"", "llm_roles: {default: m}\n"} {
			_, err := tryLoad(t, routes+"models: models.yaml\nstimuli: [{say: hi}]", "models.yaml", models)
			if message := fmt.Sprint(err); !strings.HasPrefix(message, want) || strings.Contains(message, "\n") {
				t.Errorf("%q\ngave: %v\nwant: %s", models, err, want)
			}
		}
	}
}

func TestPlaceholdersAreFilledOnce(t *testing.T) {
	s := mustLoad(t, oneModel+`seed: 7
cases:
  - {a: "{{b}}", b: [a, b]}
stimuli:
  - say: '{{a}} {{ B }} \{{a}} {{trial}} {{seed}} {{"json": 1}}'
    expect: [{matches: "^{{b}}"}]
`)
	wantEqual(t, scriptTexts(t, s), []string{`{{b}} ["a","b"] {{a}} 2 7 {{"json": 1}}`})
	script, _ := s.Script(s.Cases[0], 1)
	wantEqual(t, script.Stimuli[0].Expect[0].Text, `^\["a","b"\]`)
}

func TestYAMLScalarsStayAsWritten(t *testing.T) {
	s := mustLoad(t, oneModel+`cases: [{a: no}, {a: 007}, {a: 1.10}, {a: 2026-01-02}, {a: "\tthis\nis"}]
stimuli: [{say: "{{a}}"}]`)
	wantEqual(t, scriptTexts(t, s), []string{"no", "007", "1.10", "2026-01-02", "\tthis\nis"})
}

func TestEachListsStimuliWithTheirOwnExpectations(t *testing.T) {
	s := mustLoad(t, oneModel+`cases: [{turns: ["{{x}}", {id: q, say: "Where?", expect: [{word: here, name: place}]}]}]
stimuli: [{id: story, each: turns}, {wait: 1d 2h}]`)
	script, _ := s.Script(s.Cases[0], 1)
	var got []string
	for _, stimulus := range script.Stimuli {
		got = append(got, fmt.Sprint(stimulus.Step, " ", stimulus.ID, " ", stimulus.Kind, " ", stimulus.Text, " ", len(stimulus.Expect), " ", stimulus.Wait))
	}
	wantEqual(t, got, []string{"1 step-1 observe {{x}} 0 0s", "2 q say Where? 1 0s", "3 step-3 wait 1d 2h 0 26h0m0s"})
	wantEqual(t, s.Metrics, []string{"place"})
}

func TestVariantsMergeDeeplyAndMultiply(t *testing.T) {
	t.Setenv("FORKLAB_TEST_TOKENS", "32")
	s := mustLoad(t, `models: shared/models.yaml
llm_roles: {default: qwen2.5}
config: {system: Base., window: 2}
stimuli: [{say: hi}]
variants:
  plain:
  terse: {config: {system: Terse.}, models: {qwen2.5: {params: {max_tokens: null}}}}
matrix: {models.qwen2.5.params.temperature: [0, .5]}
`, "shared/models.yaml", `qwen2.5: &base {model: q, params: {max_tokens: "${FORKLAB_TEST_TOKENS}"}}
other: {<<: *base, model: o}`)
	var got []string
	for _, v := range s.Variants {
		got = append(got, fmt.Sprintf("%s %s %s %s%s", v.Name, v.Config, v.Models["qwen2.5"].Params, v.Models["qwen2.5"].ID, v.Models["other"].ID))
	}
	wantEqual(t, got, []string{
		`plain/temperature=0 {"system":"Base.","window":2} {"max_tokens":32,"temperature":0} qo`,
		`plain/temperature=0.5 {"system":"Base.","window":2} {"max_tokens":32,"temperature":0.5} qo`,
		`terse/temperature=0 {"system":"Terse.","window":2} {"max_tokens":null,"temperature":0} qo`,
		`terse/temperature=0.5 {"system":"Terse.","window":2} {"max_tokens":null,"temperature":0.5} qo`,
	})
}

func TestFindSkipsPartsButNotBrokenScenarios(t *testing.T) {
	mustLoad(t, "models: models.yaml\ncases: rows.yaml\nsnapshot: {from: warm.yaml}\nstimuli: [{say: hi}]",
		"models.yaml", "m: openai/x", "rows.yaml", "- a: 1", "warm.yaml", "stimuli: [{say: hello}]", "compose.yml", "services: {}",
		"typo.yaml", "stimulis: []", "broken.yaml", "a: [", "more/t.yaml", "stimuli: []", ".hidden/u.yaml", "stimuli: []")
	files, subfolders, err := scenarios.Find(".")
	wantEqual(t, []any{files, subfolders, err}, []any{[]string{"broken.yaml", "s.yaml", "typo.yaml"}, []string{"more"}, nil})
}

func TestFindKeepsAWarmupThatNamesItsOwnRecording(t *testing.T) {
	mustLoad(t, oneModel+"snapshot: {from: warm.yaml}\nstimuli: [{say: hi}]", "warm.yaml", "recording: warm.jsonl.zst\nstimuli: [{say: hello}]")
	files, _, err := scenarios.Find(".")
	wantEqual(t, []any{files, err}, []any{[]string{"s.yaml", "warm.yaml"}, nil})
}
