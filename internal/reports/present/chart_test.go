package present

import (
	"bytes"
	"testing"

	"github.com/forklab/forklab/analysis"
	"github.com/forklab/forklab/internal/testing/browser"
)

func TestTemplateChartsDrawWhatTheResultHas(t *testing.T) {
	tab := browser.Open(t)
	db, err := analysis.Open(t.Context(), madeUpRun(t, 6, ""))
	succeed(t, err)
	defer db.Close()
	template := ""
	for _, b := range [][2]string{
		{"bar x=variant y=mean", "FROM scores"},
		{"bar x=variant y=at_least", "FROM scores"},
		{"bar", "SELECT variant, 100 * mean AS mean, lo, hi FROM scores"},
		{"bar", "FROM (VALUES (repeat('long-name', 20), 11045.83::DOUBLE), ('b', 123456789012.5))"},
		{"line", "FROM (VALUES (DATE '2024-01-30', 1000001), ('2024-01-31', 1000002), ('2024-02-01', NULL), ('2024-02-02', 1000004), ('2024-02-06', 1000003)) t(day, n)"},
		{"line", "FROM (VALUES (20231231, 11045.83), (20240101, 2), (20240102, 3)) t(day, n)"},
		{"scatter", "SELECT TIMESTAMP '2020-03-01 12:30:00' + INTERVAL (400 * i) DAY AS moment, -123456789012 * i AS " + `"a title that is far too long to stand upright beside an axis of this height"` + " FROM range(4) t(i)"},
	} {
		template += "```sql chart=" + b[0] + "\n" + b[1] + "\n```\n\n"
	}
	var filled bytes.Buffer
	succeed(t, Template(t.Context(), &filled, db, saved(t, "charts.md", []byte(template)), Style{Format: "html"}))
	tab.Go("file://" + saved(t, "charts.html", filled.Bytes()))
	tab.See("td", "11045.83")
	tab.See("circle", "day 20231231, n 11045.83")
	tab.See("svg text", "2024-01-01")
	tab.See("svg text", "1000002")
	tab.See(".note", "Not plotted: 1 row")
	tab.Look("template-charts")
	const gaps = `((xs) => xs.slice(1).map((x, i) => Math.round((x - xs[i]) / (xs[1] - xs[0]))))([...figure.querySelectorAll("circle")].map((point) => point.cx.baseVal.value))`
	for expression, want := range map[string]string{
		`[...document.querySelectorAll(".result")].slice(0, 3).map((result) => result.querySelectorAll(".whisker").length)`: "2,0,0",
		`[...document.querySelectorAll("figure")].map((figure) => figure.querySelectorAll("polyline").length)`:              "2,1,0",
		`[...document.querySelectorAll("figure")].map((figure) => ` + gaps + `).join(" ")`:                                  "1,2,4 1,1 1,1,1",
	} {
		if got := tab.Eval(expression); got != want {
			t.Errorf("%s is %s, want %s", expression, got, want)
		}
	}
	for _, width := range []int64{390, 1280} {
		tab.Emulate(width, "screen", "light")
		const clipped = `[...document.querySelectorAll("svg text, .axis span, td.label")].filter((label) => {
			const own = label.getBoundingClientRect(), frame = label.closest("svg, .scroll").getBoundingClientRect();
			return own.left < frame.left - 1 || own.right > frame.right + 1;
		}).map((label) => label.textContent)`
		if got := tab.Eval(clipped); got != "" {
			t.Errorf("at %d pixels, these labels are clipped: %s", width, got)
		}
	}
}
