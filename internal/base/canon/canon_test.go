package canon

import (
	"encoding/json"
	"reflect"
	"testing"

	"pgregory.net/rapid"
)

func TestWhichSpellingsAreEqual(t *testing.T) {
	for _, c := range []struct {
		a, b  string
		equal bool
	}{
		{`{"a":1,"b":{"c":2,"d":3}}`, `{ "b": {"d":3,"c":2}, "a": 1 }`, true},
		{`"caf\u00e9 \u003c \/"`, `"café < /"`, true},
		{`"\ud83d\ude00"`, `"😀"`, true},
		{`[1,2]`, `[2,1]`, false},
		{`{"seed":9007199254740992}`, `{"seed":9007199254740993}`, false},
		{`1.0`, `1`, false},
		{`"1"`, `1`, false},
		{`{"a":null}`, `{}`, false},
		{`{"parameters":{"properties":{"reasoning":{},"answer":{}}}}`, `{"parameters":{"properties":{"answer":{},"reasoning":{}}}}`, false},
		{`{"input_schema":{"x":1,"y":2}}`, `{"input_schema":{"y":2,"x":1}}`, false},
		{`{"json_schema":{"properties":{"x":1,"y":2}}}`, `{"json_schema":{"properties":{"y":2,"x":1}}}`, false},
		{`{"json_schema":{"name":"n","schema":{"x":1}}}`, `{"json_schema":{"schema":{"x":1},"name":"n"}}`, true},
	} {
		if got := string(Append(nil, []byte(c.a))) == string(Append(nil, []byte(c.b))); got != c.equal {
			t.Errorf("%s and %s: equal is %v", c.a, c.b, got)
		}
		if differences := Diff([]byte(c.a), []byte(c.b)); (len(differences) == 0) != c.equal {
			t.Errorf("%s and %s: differences are %v", c.a, c.b, differences)
		}
	}
}

// Recordings hold these hashes, so they can never change.
func TestHashesAreStable(t *testing.T) {
	const want = "6d8213019fca9723"
	if got := Digest("small", string(Append(nil, []byte(`{"b":"\t\u0001é","a":[1.50]}`)))); got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func TestFieldsDoNotRunTogether(t *testing.T) {
	if Hash("ab", "c") == Hash("a", "bc") {
		t.Error("two lists of fields have one hash")
	}
}

func TestCanonicalFormKeepsTheValue(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		value := rapid.MapOf(rapid.String(), rapid.SliceOf(rapid.String())).Draw(t, "value")
		data, _ := json.MarshalIndent(value, "", " ")
		canonical := Append(nil, data)
		var back map[string][]string
		if err := json.Unmarshal(canonical, &back); err != nil || !reflect.DeepEqual(back, value) {
			t.Fatalf("%s became %s (%v)", data, canonical, err)
		}
		if again := Append(nil, canonical); string(again) != string(canonical) {
			t.Fatalf("%s became %s", canonical, again)
		}
	})
}

func TestDiffNamesThePath(t *testing.T) {
	got := Diff([]byte(`{"m":[{"c":"a b"}],"x":1}`), []byte(`{"m":[{"c":"a  b"},2]}`))
	want := []Difference{{"m.0.c", "a b", "a  b"}, {"m.1", Absent, "2"}, {"x", "1", Absent}}
	if !reflect.DeepEqual(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}
