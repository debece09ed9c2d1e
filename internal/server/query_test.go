package server

import (
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/chromedp/chromedp/kb"
	"github.com/tidwall/gjson"

	"github.com/forklab/forklab/internal/testing/browser"
)

func (l *testLab) ask(status int, sql string) gjson.Result {
	l.t.Helper()
	body, err := json.Marshal(queryRequest{SQL: sql})
	l.check(err)
	return l.post(status, "/query", string(body))
}

func TestQueryPivots(t *testing.T) {
	t.Parallel()
	l := newLab(t)
	run := l.run(filepath.Join(l.Root, "study.yaml"))
	const pivot = "PIVOT (SELECT case_id, variant, score FROM forks) ON variant USING avg(score)"
	answer := l.ask(200, pivot+" ORDER BY case_id; -- wide")
	l.want(answer, "[columns.#.name,items.0,runs]", `[["case_id","loud","quiet"],{"case_id":"a/b","loud":1.0,"quiet":0.0},["`+run.ID+`"]]`)
	l.want(l.ask(200, "WITH wide AS ("+pivot+") SELECT count(*) AS n, ';' AS mark FROM wide WHERE loud > quiet"), "items", `[{"n":2,"mark":";"}]`)
	l.want(l.ask(200, "DESCRIBE forks"), "columns.0.name", "column_name")

	written := filepath.Join(l.Root, "written.csv")
	copyTo := "COPY (" + pivot + ") TO '" + written + "'"
	for sql, want := range map[string]string{
		"PIVOT read_text('" + filepath.Join(l.Root, "study.yaml") + "') ON content": "disabled",
		copyTo:                          "one SELECT",
		"CREATE TABLE wide AS " + pivot: "one SELECT",
		"CHECKPOINT":                    "one SELECT",
		// Only DuckDB ends a comment at a carriage return.
		"SELECT 1 --\r; " + copyTo:                  "one SELECT",
		"SELECT 1 --\r); " + copyTo + "; SELECT (1": "Parser Error",
	} {
		l.wantError(l.ask(400, sql), want)
	}
	if _, err := os.Stat(written); err == nil {
		t.Error("a query wrote a file")
	}
}

func TestQueryErrorsPointAtTheTextAsTyped(t *testing.T) {
	t.Parallel()
	l := newLab(t)
	l.run(filepath.Join(l.Root, "study.yaml"))
	for _, c := range []struct{ sql, line, at string }{
		{"SELECT variang FROM forks", "LINE 1: SELECT variang FROM forks", "variang"},
		{"-- all\nSELECT *\nFROM forks WHERE AND 1;", "LINE 3: FROM forks WHERE AND 1", "AND"},
		{"-- why\r\n/* and\nhow */" + strings.Repeat("\n", 7) + "  SELECT variang FROM forks", "LINE 10: SELECT variang FROM forks", "variang"},
		{"SELECT *\nFROM forkz", "LINE 2: FROM forkz", "forkz"},
		{"SELECT case_id::INT FROM forks", "LINE 1: SELECT case_id::INT FROM forks", "::"},
	} {
		l.wantError(l.ask(400, c.sql), c.line+"\n"+strings.Repeat(" ", strings.Index(c.line, c.at))+"^")
	}
}

func TestSQLPage(t *testing.T) {
	t.Parallel()
	l, tab := newLab(t), browser.Open(t)
	first := l.run(filepath.Join(l.Root, "study.yaml"))
	latest := l.run(filepath.Join(l.Root, "study.yaml"))
	run := func(sql string) {
		tab.Fill("textarea", sql)
		tab.Click("button", "Run")
	}
	tab.Go(l.url + "/#token=" + token)
	tab.Click(".top a", "SQL")
	run("FROM forks WHERE false")
	tab.See(".note", "No rows.")
	tab.See(".queried", latest.ID)

	tab.Fill("[aria-label='Runs to query']", first.ID)
	run("SELECT 'row ' || n, random() FROM range(300) r(n)")
	tab.See(".queried", first.ID)
	tab.Until(`!document.body.innerText.includes("No rows.")`)
	tab.Eval(`document.querySelector("form").addEventListener("submit", () => (window.ranAgain = true))`)
	tab.Eval(`document.querySelector("[aria-label=Page]").select()`)
	tab.Press("3" + kb.Enter)
	tab.See("td", "row 100")
	tab.Until(`!window.ranAgain`)

	tab.Go(l.url + "/#/sql")
	run("PIVOT (SELECT run, variant FROM forks) ON variant")
	tab.See("tbody tr", first.ID+"66")
	tab.Until(`location.hash.endsWith("run=` + first.ID + `")`)
	tab.Look("sql-pivot")

	run("-- by fork\nSELECT variant, case_id, trial, status, score,\n  passed, label, trial + 1 AS next, variang FROM forks")
	tab.See(".warning pre", "LINE 3:")
	tab.Look("sql-error")

	tab.Emulate(390, "screen", "dark")
	run("SELECT variant, case_id, trial, status, score, passed, lable FROM forks")
	tab.See(".warning pre", "lable")
	tab.Until(`((caret) => caret.width > 0 && caret.right < innerWidth)(document.querySelector(".caret b").getBoundingClientRect())`)
}
