package mask

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/forklab/forklab/internal/base/canon"
)

func TestApply(t *testing.T) {
	const body = `{"model":"m-7","user":"u7","a.b":{},"messages":[{"id":1,"content":"at 77 or 7"},{"id":[2],"content":"ok"}]}`
	for masks, want := range map[string]string{
		`$.user`:                `user`,
		`$['a.b']`:              `a\.b`,
		`$.messages[*].id`:      `messages.0.id messages.1.id`,
		`$.messages.1.content`:  `messages.1.content`,
		`$..id $.messages[0]`:   `messages.0 messages.1.id`,
		`7+`:                    `messages.0.content user`,
		`$.absent $.user.x m-7`: ``,
	} {
		set, err := Compile(strings.Fields(masks)...)
		if err != nil {
			t.Fatal(err)
		}
		masked, places := set.Apply([]byte(body))
		var changed []string
		for _, d := range canon.Diff([]byte(body), masked) {
			if d.Path != "model" {
				changed = append(changed, d.Path)
			}
		}
		if got := strings.Join(changed, " "); got != want || (places == 0) != (want == "") || !json.Valid(masked) {
			t.Errorf("%s changed %q in %d places, want %q: %s", masks, got, places, want, masked)
		}
	}
}

func TestMasksThatWouldHideTooMuchOrNothingAreRefused(t *testing.T) {
	for _, text := range []string{"", ".*", `\d*`, "$", "$.", "$.*", "$.model", "$.a[", "(", "(?=x)", "\bid"} {
		if _, err := Compile(text); err == nil {
			t.Errorf("%q was taken", text)
		}
	}
}

func prompt(text string) []byte {
	return fmt.Appendf(nil, `{"messages":[{"content":%s}]}`, canon.AppendString(nil, text))
}

func TestOnlyWhatAMaskCoversIsIgnored(t *testing.T) {
	forward, _ := Compile(`#\d+`, `\d+!`)
	backward, _ := Compile(`\d+!`, `#\d+`)
	words := rapid.StringMatching(`[a-c "\\\né🍴]{0,8}`)
	for seed := range 200 {
		a, b := words.Example(seed), words.Example(seed+seed%2)
		was, _ := forward.Apply(prompt(fmt.Sprintf("%s#%d!", a, rapid.Uint().Example(seed))))
		now, _ := backward.Apply(prompt(fmt.Sprintf("%s#%d!", b, rapid.Uint().Example(-seed))))
		if slices.Equal(was, now) != (a == b) {
			t.Fatalf("%s and %s", was, now)
		}
	}
}

func TestSuggest(t *testing.T) {
	for _, c := range [][3]string{
		{"It is 2026-01-02 10:00:01.5 now", "It is 2026-01-02 10:00:02.25 now", distinctive[0].String()},
		{"pid=41, 7 apples", "pid=4107, 7 apples", `pid=[\d.]+`},
		{"Folder: /tmp/a1x. Go", "Folder: /tmp/b2. Go", `Folder: [\w./+-]+`},
		{"Be brief", "Be kind", ""},
		{"Be brief", "Be  brief", ""},
		{"12", "13", ""},
	} {
		if got := strings.Join(Suggest(prompt(c[0]), prompt(c[1])), " "); got != c[2] {
			t.Errorf("%q and %q: got %q, want %q", c[0], c[1], got, c[2])
		}
	}
	for _, c := range [][3]string{
		{`{"metadata":{"trace":"a"}}`, `{"metadata":{"trace":"b"}}`, "$.metadata.trace"},
		{`{"messages":[{"tool_call_id":"a"}]}`, `{"messages":[{"tool_call_id":"b"}]}`, "$.messages[*].tool_call_id"},
		{`{"temperature":0}`, `{"temperature":1}`, ""},
		{`{"model":"a"}`, `{"model":"b"}`, ""},
	} {
		if got := strings.Join(Suggest([]byte(c[0]), []byte(c[1])), " "); got != c[2] {
			t.Errorf("%s and %s: got %q, want %q", c[0], c[1], got, c[2])
		}
	}
}
