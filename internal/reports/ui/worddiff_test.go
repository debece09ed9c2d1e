package ui

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/forklab/forklab/internal/testing/browser"
)

func TestTheWordDiffMarksOnlyWhatChanged(t *testing.T) {
	sources := map[string]string{}
	if err := collect(parts, sources); err != nil {
		t.Fatal(err)
	}
	numbered := func(stem string, n int) string {
		var text strings.Builder
		for i := range n {
			fmt.Fprintf(&text, "%s%d ", stem, i)
		}
		return text.String()
	}
	long, inserted, same := numbered("w", 10_000), numbered("new", 3000), strings.Repeat("row of a ledger, ", 2000)
	tab := browser.Open(t)
	for _, c := range []struct{ name, a, b, want string }{
		{"Chinese", "会议在星期三下午举行", "会议在星期五下午举行", "三|五"},
		{"Japanese", "明日は雨が降るでしょう。", "明日は雪が降るでしょう。", "雨|雪"},
		{"Latin among Chinese", "我用Python写代码", "我用Go写代码", "Python|Go"},
		{"vowel signs", "यह किताब है", "यह कलम है", "किताब|कलम"},
		{"long", "Yes " + long + "end", "No " + strings.Replace(long, "w5000 ", "other ", 1) + "stop", "Yes,w5000,end|No,other,stop"},
		{"long insertion", "Yes " + long + "end", "No " + strings.Replace(long, "w5000 ", inserted+"w5000 ", 1) + "stop", "Yes,end|No," + strings.TrimSpace(inserted) + ",stop"},
		{"repetitive", "Yes " + same + "clear " + same + "end", "No " + same + "owing " + same + "stop", "Yes,clear,end|No,owing,stop"},
		{"only repetitive", "Yes " + same + "end", "No " + same + "stop", "Yes,end|No,stop"},
		{"empty", "", "word", "|word"},
	} {
		texts, _ := json.Marshal([]string{c.a, c.b})
		const marked = `(() => { %s; const texts = %s; return wordDiff(...texts).map((side, i) =>
			side.textContent === texts[i] && [...side.children].map((mark) => mark.textContent.trim())).join("|") })()`
		if got := tab.Eval(fmt.Sprintf(marked, sources[".js"], texts)); got != c.want {
			t.Errorf("%s: marked %.200q, want %.200q", c.name, got, c.want)
		}
	}
}
