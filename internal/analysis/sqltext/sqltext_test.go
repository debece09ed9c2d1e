package sqltext

import (
	"slices"
	"testing"
)

func TestSplit(t *testing.T) {
	for _, c := range []struct {
		sql  string
		want []string
		rest string
	}{
		{"a; b", []string{"a"}, " b"},
		{"a;; -- b;\n", []string{"a"}, ""},
		{`'x;''y' "z;";`, []string{`'x;''y' "z;"`}, ""},
		{`e'\';''\';' ;`, []string{`e'\';''\';' `}, ""},
		{`like'\';b`, []string{`like'\'`}, "b"},
		{"$t$ ; $$ ; $t$; $1;", []string{"$t$ ; $$ ; $t$", " $1"}, ""},
		{"/* a /* ; */ ; */ b;", []string{"/* a /* ; */ ; */ b"}, ""},
		{"/* open;", nil, "/* open;"},
		{"'é\xff;", nil, "'é\xff;"},
	} {
		if got, rest := Split(c.sql); !slices.Equal(got, c.want) || rest != c.rest {
			t.Errorf("Split(%q) = %q, %q; want %q, %q", c.sql, got, rest, c.want, c.rest)
		}
	}
}
