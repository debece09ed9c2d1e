package mask

import (
	"fmt"
	"math/rand/v2"
	"testing"
	"time"

	"github.com/forklab/forklab/internal/recorder/apis"
)

func TestAnyTwoDatesMatch(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for _, layout := range []string{
		time.DateOnly, time.DateTime, time.RFC3339Nano, time.RFC1123, time.UnixDate, time.ANSIC, time.Stamp, "Monday, January 2, 2006", "Mon Jan 02 2006",
		"2 January 2006", "1/2/2006", "02.01.2006", "2006/01/02", "January 2, 2006 at 3:04 PM", "2006年1月2日", "2006-01-02 (Monday)",
	} {
		for range 50 {
			day := time.Unix(random.Int64N(4e9), random.Int64N(1e9)).UTC().Format(layout)
			got, places := Ignored{Dates}.Apply(nil, fmt.Appendf(nil, `{"a":"It is %s, in room 12."}`, day))
			if string(got) != `{"a":"It is <masked>, in room 12."}` || places != 1 {
				t.Fatalf("%s gives %s", day, got)
			}
		}
	}
	const plain = `{"a":"May I pay 2026 for 3/4 of v1.2.3 at 10:30?"}`
	if got, _ := (Ignored{Dates}).Apply(nil, []byte(plain)); string(got) != plain {
		t.Errorf("got %s", got)
	}
}

func TestOnlyAResultIsIgnoredInEveryAPI(t *testing.T) {
	for path, request := range map[string]string{
		"/chat/completions":                      `{"messages":[{"role":"user","content":"%[2]s"},{"role":"tool","tool_call_id":"%[3]s","content":"%[1]s"}]}`,
		"/responses":                             `{"input":[{"role":"user","content":"%[2]s"},{"type":"function_call_output","call_id":"%[3]s","output":"%[1]s"}]}`,
		"/messages":                              `{"messages":[{"content":[{"type":"tool_result","tool_use_id":"%[3]s","content":"%[1]s"},{"text":"%[2]s"}]}]}`,
		"/v1beta/models/{model}:generateContent": `{"contents":[{"parts":[{"functionResponse":{"id":"%[3]s","response":{"a":"%[1]s"}}},{"text":"%[2]s"}]}]}`,
		"/model/{model}/converse":                `{"messages":[{"content":[{"toolResult":{"toolUseId":"%[3]s","content":[{"text":"%[1]s"}]}},{"text":"%[2]s"}]}]}`,
	} {
		endpoint, _ := apis.At(path)
		matched := func(result, text, id string) string {
			body, _ := Ignored{ToolResults}.Apply(endpoint, fmt.Appendf(nil, request, result, text, id))
			return string(body)
		}
		if base := matched("a", "b", "c"); matched("x", "b", "c") != base || matched("a", "x", "c") == base || matched("a", "b", "x") == base {
			t.Errorf("%s matches on %s", path, base)
		}
	}
}
