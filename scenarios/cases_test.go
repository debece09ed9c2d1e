package scenarios_test

import (
	"fmt"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"
)

func scenarioFor(file string) string {
	return oneModel + "cases: " + file + "\nstimuli: [{say: '{{question}}', expect: [{word: '{{answer}}'}]}]"
}

func TestTablesReadAlikeHoweverTheyAreSaved(t *testing.T) {
	const clean = "question,answer\n\"你好,\nwho?\",007\n\"Say \"\"hi\"\"\",no\n"
	utf16, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String("question\tanswer\r\n\"你好,\nwho?\"\t007\r\nSay \"hi\"\tno\r\n")
	want := mustLoad(t, scenarioFor("c.csv"), "c.csv", clean)
	wantEqual(t, scriptTexts(t, want), []string{"你好,\nwho?", `Say "hi"`})
	for name, text := range map[string]string{
		"bom-crlf.csv":   "\uFEFF" + strings.ReplaceAll(clean, "\n", "\r\n"),
		"old-mac.csv":    strings.ReplaceAll(clean, "\n", "\r"),
		"no-newline.CSV": strings.TrimSpace(clean),
		"semicolon.csv":  "sep=;\nquestion;answer\n\"你好,\nwho?\";007\nSay \"hi\";no\n",
		"utf16.tsv":      utf16,
		"titled.csv":     "My \"best\" questions,,\n,,\n\n Answer , QUESTION ,\n007, \"你好,\nwho?\",\n,,\nno,\"Say \"\"hi\"\"\",\n\n",
		"indexed.csv":    ",question,answer\n0,\"你好,\nwho?\",007\n1,Say \"hi\",no\n",
		"bom.jsonl":      "\uFEFF" + `{"Question":"你好,\nwho?","answer":"007"}` + "\r\n\r\n" + `{"question":"Say \"hi\"","answer":"no"}`,
		"list.json":      `[{"question":"你好,\nwho?","answer":"007"}, {"question":"Say \"hi\"","answer":"no"}]`,
		"bom.yaml":       "\uFEFF- question: |-\r\n    你好,\r\n    who?\r\n  answer: 007\r\n- {question: 'Say \"hi\"', answer: no}\r\n",
	} {
		t.Run(name, func(t *testing.T) {
			got := mustLoad(t, scenarioFor(name), name, text)
			wantEqual(t, scriptTexts(t, got), scriptTexts(t, want))
			wantEqual(t, []string{got.Cases[0].ID, got.Cases[1].ID}, []string{want.Cases[0].ID, want.Cases[1].ID})
		})
	}
}

func TestATableOfOneColumn(t *testing.T) {
	for text, want := range map[string][]string{
		"question\nYes, or no?\nWhy?\n":         {"Yes, or no?", "Why?"},
		"question\n\"Yes, or no?\"\nA; b\n":     {"Yes, or no?", "A; b"},
		"Question\nid,question\n1,Yes or no?\n": {"Yes or no?"},
	} {
		wantEqual(t, scriptTexts(t, mustLoad(t, oneModel+"cases: c.csv\nstimuli: [{say: '{{question}}'}]", "c.csv", text)), want)
	}
}

func TestATableThatCouldBeMisreadIsRefused(t *testing.T) {
	for _, c := range [][3]string{
		{"c.csv", "question,answer\nYes, or no?,yes\n", "c.csv:2: this row has 3 cells"},
		{"c.csv", "question,answer\n\"Open,a\nq,b\n", "c.csv:2: a cell starts with a quote"},
		{"c.csv", "question,answer\nq,a\nquestion,answer\n", "c.csv:3: this row repeats the header"},
		{"c.csv", "question,answer,Answer\nq,a,b\n", `two columns are named "answer"`},
		{"c.csv", "question,answer\nq,a\nq\n", `c.csv:3: this case has no "answer"`},
		{"c.csv", "question,answers\nq,a\n", `s.yaml:3: unknown placeholder {{answer}}: the cases have no such column; did you mean "answers"?`},
		{"c.csv", "question,answer\ncaf\xe9,a\n", "save this file as UTF-8"},
		{"c.csv", "question,answer\n", "there are no cases"},
		{"c.jsonl", "{\"question\":\"q\",\"answer\":1}\n\n{\"question\":\n", "c.jsonl:3: the row that starts here is not valid JSON"},
		{"c.json", `[{"question":"q","answer":1}`, "not valid JSON"},
	} {
		if _, err := tryLoad(t, scenarioFor(c[0]), c[0], c[1]); !strings.Contains(fmt.Sprint(err), c[2]) {
			t.Errorf("%q\ngave: %v\nwant: %s", c[1], err, c[2])
		}
	}
}

func TestRepeatedRowsStayApart(t *testing.T) {
	s := mustLoad(t, scenarioFor("c.csv"), "c.csv", "question,answer,cluster\nq,a,x\nq,a,x\nq,a,x\n")
	first := s.Cases[0].ID
	wantEqual(t, []string{s.Cases[1].ID, s.Cases[2].ID, s.Cases[2].Cluster}, []string{first + "-2", first + "-3", "x"})
}
