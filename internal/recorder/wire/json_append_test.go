package wire

import "testing"

func TestAppendJSONWritesWhatJSONDoes(t *testing.T) {
	for c := range 256 {
		text := "a" + string([]byte{byte(c)}) + "b"
		if got, want := string(AppendJSON(nil, text)), string(JSON(text)); got != want {
			t.Errorf("%q: got %s, want %s", text, got, want)
		}
	}
}
