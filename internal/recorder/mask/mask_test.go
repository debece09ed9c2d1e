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
		{"pid=41, 7 apples", "pid=4107, 7 apples", `\bpid=\d+\b`},
		{"Folder: /tmp/tmpa1x_kkqz. Go", "Folder: /tmp/tmpb2qwerty. Go", `/tmp[a-z0-9_]{8}\b`},
		{"2 passed in 0.03s", "2 passed in 0.12s", `\bin \d+\.\d+s\b`},
		{"Ran 2 tests (3 ms)", "Ran 2 tests (3.5 ms)", `\btests \(\d+(\.\d+)? ms\b`},
		{"took 900ms.", "took 1.2s.", `\btook \d+(\.\d+)?[num]?s\b`},
		{"耗时0.03秒", "耗时0.41秒", `耗时\d+\.\d+\b`},
		{"in /tmp/pytest-7/test_a0/x.py", "in /tmp/pytest-12/test_a0/x.py", `\bin /tmp/pytest-\d+/test_a0/x\.py\b`},
		{"on 127.0.0.1:4001", "on 127.0.0.1:52", `\bon \d+\.\d+\.\d+\.\d+:\d+\b`},
		{"<Cart at 0x7f3a10>", "<Cart at 0x7e00b8>", `\bat 0x[0-9a-f]+\b`},
		{"HEAD is at 3fa91bc now", "HEAD is at e0071d2 now", `\bat [0-9a-f]{7}\b`},
		{"see req_8fK2mQ9xLp.", "see req_Zt4Vb7nWc1.", `\bsee req_[0-9A-Za-z]{10}\b`},
		{"session: k3j9x0qa", "session: 7mz2pw1b", `\bsession: [0-9a-z]{8}\b`},
		{"look in k3j9x0qa", "look in 7mz2pw1b", ""},
		{"Folder: /tmp/a1x. Go", "Folder: /tmp/b2. Go", ""},
		{"the bug in auth.py", "the bug in calc.py", ""},
		{"the bug in src/oauth2.py", "the bug in src/base64.py", ""},
		{"call get_user", "call del_user", ""},
		{"call api.getUserName", "call api.setUserName", ""},
		{"exit 0", "exit none", ""},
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
		{`{"messages":[{"content":[{"input":{"order_id":"A1"}}]}]}`, `{"messages":[{"content":[{"input":{"order_id":"B7"}}]}]}`, ""},
		{`{"temperature":0}`, `{"temperature":1}`, ""},
		{`{"model":"a"}`, `{"model":"b"}`, ""},
	} {
		if got := strings.Join(Suggest([]byte(c[0]), []byte(c[1])), " "); got != c[2] {
			t.Errorf("%s and %s: got %q, want %q", c[0], c[1], got, c[2])
		}
	}
}

func TestASuggestedMaskLetsNoWordOrNameThrough(t *testing.T) {
	varying := []string{`[0-9]{1,4}`, `[0-9]\.[0-9]{2}s`, `[0-9a-f]{8}`, `[0-9a-z]{8}`, `[0-9]{2,3}ms`, `run-[0-9]{3}\.log`, `0x[0-9a-f]{6}`, `[a-z]{4}[0-9]\.py`}
	meant := []string{"auth.py", "calc.py", "calendar", "database", "src/main.go", "test_a", "Paris"}
	suggested := 0
	for _, kind := range varying {
		values := rapid.StringMatching(kind)
		for seed := range 40 {
			masks := Suggest(prompt("done in "+values.Example(seed)), prompt("done in "+values.Example(seed+100)))
			set, _ := Compile(masks...)
			suggested += len(masks)
			for _, name := range meant {
				if _, places := set.Apply(prompt("the bug in " + name)); places > 0 {
					t.Fatalf("%q covers %s", masks, name)
				}
			}
		}
	}
	if suggested < 200 {
		t.Errorf("only %d masks were suggested", suggested)
	}
}

func TestReachListsTheRarePlaceFirst(t *testing.T) {
	reach, err := NewReach(`in \d+`)
	if err != nil {
		t.Fatal(err)
	}
	for _, text := range []string{"1 passed in 3 ticks", "2 passed in 4 ticks", "2 passed in 4 ticks", "She was born in 1931, far away"} {
		reach.Add(prompt(text))
	}
	want := []Place{{"was born ", "in 1931", ",", 1}, {"1 passed ", "in 3", " ticks", 2}}
	if got := reach.Places(); !slices.Equal(got, want) {
		t.Errorf("got %+v, want %+v", got, want)
	}
}
