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
		"excel-mac.csv":  "question,answer\r\"你好,\nwho?\",007\r\"Say \"\"hi\"\"\",no",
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

func TestALastRowOfTotalsIsPointedOut(t *testing.T) {
	for rows, warns := range map[string]bool{
		"1,q,a\nTotal,1,1\n":     true,
		"1,q,a\n,AVERAGE:,1\n":   true,
		"Total,q,a\n2,q,a\n":     false,
		"1,q,a\n2,What?,total\n": false,
	} {
		notes := fmt.Sprint(mustLoad(t, scenarioFor("c.csv"), "c.csv", "n,question,answer\n"+rows).Notes)
		if strings.Contains(notes, "c.csv:3: warning: the last row starts with") != warns {
			t.Errorf("%q has the notes %s", rows, notes)
		}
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
		{"c.jsonl", `{"question":"q","answer":1,"level":NaN}`, "write null for NaN"},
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

func TestPlaceholdersReachIntoCells(t *testing.T) {
	const row = `{"A.b": "column", "a": {"b": "inner", "Key": "upper", "key": "lower", "Only": 1, "x.y": [{"z": [1, "é"]}], "0": "zero", "*": "star"}, "list": ["p", "q"]}`
	const csv = "A.b,a,list\n" + `column,"{""b"": ""inner"", ""Key"": ""upper"", ""key"": ""lower"", ""Only"": 1, ""x.y"": [{""z"": [1, ""\u00e9""]}], ""0"": ""zero"", ""*"": ""star""}","[""p"", ""q""]"`
	const say = "\nstimuli: [{say: '{{a.B}} {{A.Key}} {{a.key}} {{a.only}} {{a.x.y.0.z}} {{a.0}} {{a.*}} {{ list.1 }}'}]"
	for name, text := range map[string]string{"c.jsonl": row, "c.csv": "A title\n" + csv} {
		wantEqual(t, scriptTexts(t, mustLoad(t, oneModel+"cases: "+name+say, name, text)), []string{`column upper lower 1 [1,"é"] zero star q`})
	}
}

func TestAMissingPathNamesTheRow(t *testing.T) {
	for _, c := range [][3]string{
		{"a.text", `{"a": {"texts": 1}}`, `c.jsonl:2: this case has no "a.text": "a" has no such key; did you mean "texts"?`},
		{"a.TEXT", `{"a": {"text": 1, "Text": 2}}`, `c.jsonl:2: this case has no "a.TEXT"`},
		{"a.text", `{"a": null}`, `"a" is empty`},
		{"a.text", `{"a": "{'text': 1}"}`, "write it as JSON"},
		{"a.1", `{"a": [1]}`, `"a" is a list of 1`},
		{"a.-1", `{"a": [1]}`, `c.jsonl:2: this case has no "a.-1"`},
		{"b.text", `{"a": 1}`, "unknown placeholder {{b.text}}"},
		{"a", `{"a": "` + strings.Repeat("[", 1<<20) + `"}`, "deeper than the limit"},
		{"a" + strings.Repeat("}}{{a", 300), `{"a": "` + strings.Repeat("x", 1<<20) + `"}`, "the limit of 256 MiB"},
	} {
		_, err := tryLoad(t, oneModel+"cases: c.jsonl\nstimuli: [{say: '{{"+c[0]+"}}'}]", "c.jsonl", `{"a": {"text": 1, "1": 1}}`+"\n"+c[1])
		if !strings.Contains(fmt.Sprint(err), c[2]) {
			t.Errorf("%.40s gave: %v\nwant: %s", c[0], err, c[2])
		}
	}
}

const storyTable = `id,QID,story,category,hard,meta,file
x,q1,s1,1.0,True,"{""tags"": [""a"", ""b""]}",a.go
x,q2,s1,2,False,"{""tags"": [""b""]}",b.go
x,q3,s2,01,True,"{""tags"": []}",c.go
x,q3,,3,,,d.go
`

func TestIDClusterAndWhere(t *testing.T) {
	for where, want := range map[string][]string{
		"{Category: [1, 2]}":           {"q1 s1", "q2 s1"},
		"{category: 01}":               {"q3 s2"},
		"{hard: true}":                 {"q1 s1", "q3 s2"},
		"{hard: true, story: [s1, z]}": {"q1 s1"},
		"{meta.tags: b}":               {"q1 s1", "q2 s1"},
	} {
		var got []string
		for _, c := range mustLoad(t, oneModel+"cases: {file: c.csv, id: qid, cluster: Story, where: "+where+"}\nstimuli: [{say: '{{file}}'}]", "c.csv", storyTable).Cases {
			got = append(got, c.ID+" "+c.Cluster)
		}
		wantEqual(t, got, want)
	}
}

func TestMistakesInACaseSource(t *testing.T) {
	for keys, want := range map[string]string{
		"id: qid":                        `c.csv:5: the id "q3" is also on line 4`,
		"id: category, cluster: storu":   `s.yaml:2: the cases have no column "storu"; did you mean "story"?`,
		"id: category, cluster: story":   `c.csv:5: this case's "story" is empty`,
		"id: meta.key":                   `c.csv:2: this case has no "meta.key"`,
		"where: {story: s9}":             "where keeps no row; use values that rows have (story has \"\", \"s1\", \"s2\")",
		"where: {storu: s1}":             `did you mean "story"?`,
		"where: {story: []}":             `where has no value for "story"`,
		"where: {meta: {tags: a}}":       "name a nested one as a.b",
		"wehre: {story: s1}":             `unknown key "wehre" in cases`,
		"sheet: one, where: {story: s1}": "only an .xlsx file has sheets",
	} {
		if _, err := tryLoad(t, oneModel+"cases: {file: c.csv, "+keys+"}\nstimuli: [{say: '{{file}}'}]", "c.csv", storyTable); !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("%s gave: %v\nwant: %s", keys, err, want)
		}
	}
}

func TestALoneCaseMayHaveAColumnNamedFile(t *testing.T) {
	wantEqual(t, scriptTexts(t, mustLoad(t, oneModel+"cases: {file: main.go}\nstimuli: [{say: '{{file}}'}]")), []string{"main.go"})
}

func TestSetupRowsTakeASourceToo(t *testing.T) {
	s := mustLoad(t, oneModel+`setup: {cases: {file: c.csv, id: story, where: {category: 2}}, key: of.Story, stimuli: [{observe: '{{meta.tags.0}}'}]}
cases: [{of: {Story: s1}}]
stimuli: [{say: Well}]`, "c.csv", storyTable)
	script, err := s.SetupScript(s.Setup.Cases[0], 1)
	wantEqual(t, []any{len(s.Setup.Cases), s.Cases[0].Cluster, script.Stimuli[0].Text, err}, []any{1, "s1", "b", nil})
}
