package scenarios_test

import (
	"encoding/base64"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/forklab/forklab/internal/base/tree"
	"github.com/forklab/forklab/minds"
	"github.com/forklab/forklab/minds/chat"
	"github.com/forklab/forklab/scenarios"
)

const png = "\x89PNG\r\n\x1a\n and enough after it to be an image"

func systemOf(s *scenarios.Scenario, variant int) string {
	return gjson.GetBytes(s.Settings(s.Variants[variant], s.Cases[0], 2).Config, "system").Str
}

func wantNote(t *testing.T, s *scenarios.Scenario, text string) {
	t.Helper()
	if !strings.Contains(strings.Join(s.Notes, "\n"), text) {
		t.Errorf("no note has %q: %q", text, s.Notes)
	}
}

func TestAFileStandsForAText(t *testing.T) {
	s := mustLoad(t, oneModel+`cases: [{q: Why}]
personality: {file: p/a.md}
stimuli:
  - observe: {file: p/a.md}
  - say: {file: p/a.md}
    expect: [{judge: {file: p/a.md}}, {not: {judge: {rubric: {file: p/a.md}, sees: tools}}}]
  - say: {text: {file: p/a.md}}
  - converse: {system: {file: p/a.md}}
matrix: {config.system: [{file: p/a.md}, {file: p/b.md}, plain]}`, "p/a.md", "\uFEFF{{q}}\r\n\\{{q}} {{trial}}\r\n", "p/b.md", "B")
	const filled = "Why\n{{q}} 2"
	wantEqual(t, scriptTexts(t, s), []string{filled, filled, filled, filled})
	script, _ := s.Script(s.Cases[0], 2)
	wantEqual(t, []string{script.Stimuli[1].Expect[0].Text, script.Stimuli[1].Expect[1].Of[0].Text}, []string{filled, filled})
	wantEqual(t, []string{systemOf(s, 0), systemOf(s, 1), systemOf(s, 2)}, []string{filled, "B", "plain"})
	wantEqual(t, gjson.ParseBytes(s.Settings(s.Variants[0], s.Cases[0], 2).Personality).Str, filled)
	wantEqual(t, []string{s.Variants[0].Name, s.Variants[2].Name}, []string{"system=p/a.md", "system=plain"})
}

func TestAPromptInPlaceKeepsAllButItsColumns(t *testing.T) {
	const rest = `{{other}} \{{other}} \{{q}} {{"a": 1}}`
	s := mustLoad(t, oneModel+"cases: [{q: '{{seed}}'}]\nstimuli: [say: hi]\nconfig: {system: '{{q}} {{seed}} "+rest+"'}")
	wantEqual(t, systemOf(s, 0), "{{seed}} 0 "+rest)
	wantNote(t, s, "warning: {{other}} in config.system is no column")

	s = mustLoad(t, oneModel+"stimuli: [say: hi]\nconfig: {system: '"+rest+"'}")
	wantEqual(t, gjson.GetBytes(s.Variants[0].Config, "system").Str, rest)
	wantEqual(t, s.Filled, []string(nil))
}

func TestAFileURLGetsAWarning(t *testing.T) {
	s := mustLoad(t, oneModel+"cases: [{q: 'file://q.txt'}]\nconfig: {system: 'file://p.txt'}\nstimuli: [say: '{{q}}']")
	wantEqual(t, systemOf(s, 0), "file://p.txt")
	wantNote(t, s, "s.yaml:3: warning: \"file://p.txt\" goes to the model as those very words; for the file's text, write `{file: p.txt}`")
	wantNote(t, s, "s.yaml:4: warning: a text that starts with file://")
}

func TestStoredSettingsNameNoFile(t *testing.T) {
	path := filepath.Join(t.TempDir(), "own.txt")
	if err := os.WriteFile(path, []byte("private"), 0o644); err != nil {
		t.Fatal(err)
	}
	settings := tree.FromJSON([]byte(`{"personality":{"file":"`+path+`"}}`), "", 0)
	_, err := scenarios.LoadMind("", settings, scenarios.Resolver{Kind: func(scenarios.Mind, string) (minds.Kind, error) { return chat.Kind(), nil }})
	if err == nil || !strings.Contains(err.Error(), "personality cannot be a map") {
		t.Errorf("got %v", err)
	}
}

func TestEveryFormOfAnImageIsTheSameImage(t *testing.T) {
	encoded := base64.StdEncoding.EncodeToString([]byte(png))
	s := mustLoad(t, oneModel+strings.ReplaceAll(`cases:
  - {p: in/a.jpg}
  - {p: B64}
  - {p: "data:image/jpeg;base64,B64"}
  - {p: {bytes: B64, path: gone.png}}
  - {p: {bytes: null, path: in/a.jpg}}
  - {p: '["in/a.jpg", null]'}
stimuli: [say: {text: Look, image: "{{p}}"}]`, "B64", encoded), "in/a.jpg", png)
	for _, c := range s.Cases {
		script, _ := s.Script(c, 1)
		wantEqual(t, script.Stimuli[0].Images, []minds.Image{{MediaType: "image/png", Data: encoded, Offset: 4}})
	}
}

func TestMistakesInPromptsImagesAndHistories(t *testing.T) {
	outside := filepath.Join(t.TempDir(), "outside.png")
	if err := os.WriteFile(outside, []byte(png), 0o644); err != nil {
		t.Fatal(err)
	}
	const (
		say    = "\nstimuli: [say: hi]"
		ask    = "{role: user, content: hi}"
		call   = "{role: assistant, tool_calls: [{id: a, function: {name: f}}]}"
		logged = "\nstimuli: [history: h, say: '']"
	)
	for scenario, want := range map[string]string{
		"config: {system: {file: gone.md}}" + say:                                         "s.yaml:2: gone.md: cannot read the file",
		"config: {system: {file: empty.md}}" + say:                                        "the file is empty",
		"config: {system: {file: in}}" + say:                                              "no plain file",
		"config: {system: {file: '{{q}}.md'}}" + say:                                      "not in its path",
		"config: {system: {file: p.md}}\ncases: [{qq: 1}]" + say:                          "unknown placeholder {{q}} in p.md",
		"config: {system: '{{q}}'}\ncases: [{q: 1}, {r: 2}]" + say:                        `this case has no "q"`,
		"config: {system: '{{q}}'}\ncases: [{q: 1}]\nsetup: {stimuli: [say: a]}" + say:    "a setup runs once for many cases",
		"config: {system: '{{q}}'}\ncases: [{q: 1}]\nsnapshot: {from: w.yaml}" + say:      "the warm-up runs once for all cases",
		"config: {tools: [{name: f, result: '{{q}}'}]}\ncases: [{q: 1}]" + say:            "placeholders are not filled",
		"cases: [{l: [{say: {file: p.md}}]}]\nstimuli: [each: l]":                         `unknown key "file" in say`,
		"cases: [{p: " + outside + "}]\nstimuli: [say: {image: '{{p}}'}]":                 "not inside the folder",
		"cases: [{l: [{say: {image: " + outside + "}}]}]\nstimuli: [each: l]":             "not inside the folder",
		"cases: [{p: ../a.png}]\nstimuli: [say: {image: 'in/{{p}}'}]":                     "not inside the folder in",
		"cases: [{p: ''}]\nstimuli: [say: {image: '{{p}}'}]":                              "neither a text nor an image",
		"stimuli: [say: {image: gone.png}]":                                               "does not exist",
		"stimuli: [say: {image: p.md}]":                                                   "is no PNG, JPEG, GIF or WebP",
		"stimuli: [say: {image: large.png}]":                                              "larger than the limit of 20 MiB",
		"stimuli: [say: {image: 'data:image/png;base64,%%'}]":                             "not valid base64",
		"stimuli: [say: {image: '{{trial}}.png'}]":                                        "cannot differ by {{trial}}",
		"cases: [{h: hello}]" + logged:                                                    "it is no list of messages",
		"cases: [{h: \"[{'role': 'user'}]\"}]" + logged:                                   "is a Python list",
		"cases: [{h: [{from: human, value: hi}]}]" + logged:                               "in message 1, there is no `role`",
		"cases: [{h: [{role: user, text: hi}]}]" + logged:                                 "there is no `content`",
		"cases: [{h: [{role: user, content: [{type: input_audio}]}]}]" + logged:           `"input_audio" cannot be carried`,
		"cases: [{h: [" + ask + ", " + call + ", " + ask + "]}]" + logged:                 `message 2 calls the tool "f", and no result follows`,
		"cases: [{h: [" + ask + ", {role: tool, tool_call_id: a, content: x}]}]" + logged: "message 2 is the result of a tool call",
		"cases: [{h: [" + ask + ", {role: assistant, content: x}]}]" + logged:             "before_reply: last",
		"stimuli: [history: {messages: [" + ask + "], before_reply: 2}]":                  "too few for before_reply",
		"stimuli: [{history: [" + ask + "], expect: {contains: x}}]":                      "a history is taken in without a call",
	} {
		large := ""
		if strings.Contains(scenario, "large") {
			large = png + strings.Repeat("x", 20<<20)
		}
		_, err := tryLoad(t, oneModel+scenario, "p.md", "{{q}}", "empty.md", "\n", "a.png", png, "in/b.png", png, "w.yaml", say, "large.png", large)
		if err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "\n") {
			t.Errorf("%s\ngot  %v\nwant %s", scenario, err, want)
		}
	}
}
