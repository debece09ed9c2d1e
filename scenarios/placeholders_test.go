package scenarios

import (
	"encoding/json"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/forklab/forklab/internal/base/tree"
)

func FuzzPlaceholders(f *testing.F) {
	f.Add(`{{a}} \{{a}} {{ A.b.0 }}`, `{"b": ["{{a}}"]}`)
	f.Add(`{{{a..}}}{{a.0.İ}}\\{{`, `"[{\"İ\": \"\\\"\"}]"`)
	f.Add("{{a.#}} {{a.@this}} {{a.99999999999999999999}} {{trial}}", `[1, null]`)
	f.Fuzz(func(t *testing.T, template, cell string) {
		defer templates.Clear()
		if !utf8.ValidString(template+" "+cell) || !json.Valid([]byte(cell)) || tree.CheckJSON(cell) != nil {
			return
		}
		c := Case{Row: `{"a":` + string(tree.FromJSON([]byte(cell), "", 0).JSON()) + `}`}
		var names []string
		value := func(name string) string {
			names = append(names, name)
			found := c.cell(name)
			if !found.Exists() && c.missing(name).What == "" {
				t.Errorf("no message for %q", name)
			}
			if found.Exists() && !json.Valid([]byte(found.Raw)) {
				t.Errorf("%q is %q, which is no whole value", name, found.Raw)
			}
			return cellText(found)
		}
		filled := fill(template, value)
		if needs := columnsNeeded([]Stimulus{{Text: template}}, nil); len(needs) != len(names) {
			t.Errorf("%d placeholders are checked, and %d filled", len(needs), len(names))
		}
		if got := fill("<{{x}}>", func(string) string { return template }); got != "<"+template+">" {
			t.Errorf("a cell was read again: %q", got)
		}
		if !strings.Contains(template, "{{") && filled != template {
			t.Errorf("text without a placeholder became %q", filled)
		}
		quoted, _ := json.Marshal([]string{template})
		var inJSON []string
		if err := json.Unmarshal(fillJSON(quoted, value), &inJSON); err != nil || len(inJSON) != 1 || inJSON[0] != filled {
			t.Errorf("in JSON it gives %q, %v, and as text %q", inJSON, err, filled)
		}
	})
}
