package language

import (
	"strings"
	"testing"
)

func TestWords(t *testing.T) {
	for text, want := range map[string]string{
		"It’s -5.5 at db-3, 10:30.":  "it is -5.5 at db-3 10:30",
		"Ann's key can't turn -- ok": "ann key can not turn ok",
		"Купол ЗАКРЫТ…\r\nÉté":       "купол закрыт été",
		" ?! ":                       "",
	} {
		if got := strings.Join(Words(text), " "); got != want {
			t.Errorf("%q: got %q, want %q", text, got, want)
		}
	}
}

func TestLongTextsKeepDistinctKeys(t *testing.T) {
	opening := strings.Repeat("word ", 100)
	if a, b := Key(opening+"one"), Key(opening+"two"); a == b || len(a) > 300 {
		t.Errorf("got %q and %q", a, b)
	}
}
