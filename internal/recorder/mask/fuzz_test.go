package mask

import (
	"bytes"
	"encoding/json"
	"testing"
	"unicode/utf8"

	"github.com/forklab/forklab/internal/base/canon"
)

func FuzzApply(f *testing.F) {
	const body = `{"model":"m-7","user":"u7","a.b":{},"messages":[{"id":1,"content":"at 77 or 7 é"},{"id":[2],"content":""}]}`
	for _, mask := range []string{`$.user`, `$['a.b']`, `$.messages[*].id`, `$..id`, `$..*`, `$.messages[1]`, `7+`, `\b\w`, `(?i)É|or`} {
		f.Add(mask, `\d+ or`, body)
	}
	f.Fuzz(func(t *testing.T, first, second, text string) {
		forward, err := Compile(first, second)
		if err != nil || !utf8.ValidString(text) || json.Unmarshal([]byte(text), new(map[string]any)) != nil {
			return
		}
		body := canon.Append(nil, []byte(text))
		masked, places := forward.Apply(body)
		if !json.Valid(masked) || !utf8.Valid(masked) {
			t.Fatalf("the result is not JSON: %s", masked)
		}
		if places == 0 && !bytes.Equal(masked, body) {
			t.Fatalf("no place is counted, but the result is %s", masked)
		}
		backward, _ := Compile(second, first)
		if other, _ := backward.Apply(body); !bytes.Equal(other, masked) {
			t.Fatalf("the masks' order matters: %s and %s", masked, other)
		}
		changed := 0
		for _, d := range canon.Diff(body, masked) {
			// The recorder puts the model back.
			if d.Path == "model" {
				continue
			}
			changed++
			if !bytes.Contains([]byte(d.Now), []byte(blank)) {
				t.Fatalf("%+v has changed, but is not blanked", d)
			}
		}
		if changed > places {
			t.Fatalf("%d values changed, in %d places", changed, places)
		}
	})
}

func FuzzSuggest(f *testing.F) {
	f.Add("2 passed in 0.03s", "2 passed in 0.12s")
	f.Add("It is 2026-01-02 10:00:01.5, pid=4", "It is 2026-01-02 10:00:02, pid=17")
	f.Add("é /tmp/pytest-7/a.py req_8fK2mQ9xLp", "é /tmp/pytest-8/a.py req_Zt4Vb7nWc1")
	f.Add("the bug in auth.py", "the bug in calc.py")
	f.Fuzz(func(t *testing.T, was, now string) {
		if !utf8.ValidString(was) || !utf8.ValidString(now) {
			return
		}
		masks := Suggest(prompt(was), prompt(now))
		if masks == nil {
			return
		}
		set, err := Compile(masks...)
		if err != nil {
			t.Fatal(err)
		}
		a, _ := set.Apply(prompt(was))
		b, _ := set.Apply(prompt(now))
		if !bytes.Equal(a, b) {
			t.Fatalf("%q leave %s and %s", masks, a, b)
		}
		if masked, places := set.Apply(prompt("Look for the bug in auth.py, or in calendar.")); places > 0 {
			t.Fatalf("%q cover words: %s", masks, masked)
		}
	})
}
