package wire

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
)

func TestAGatheredMentionIsInOnePieceWhereverItWasCut(t *testing.T) {
	const path = "/tmp/fork-1"
	texts := [2]string{`/tmp` + path + path + ` "é" /tmp/for`, `k-1 {"file":"` + path + `/a"}`}
	formats := map[string]string{
		"chat":      `data: {"choices":[{"index":%d,"delta":{"content":%q}}]}` + "\n\n",
		"chat tool": `data:{"choices":[{"index":0,"delta":{"tool_calls":[{"index":%d,"function":{"arguments":%q}}]}}]}` + "\r\n\r\n",
		"messages":  "event: content_block_delta\n" + `data: {"type":"content_block_delta","index":%d,"delta":{"type":"text_delta","text":%q}}` + "\n\n",
		"responses": `data: {"type":"response.output_text.delta","output_index":%d,"delta":%q}` + "\n\n",
	}
	random := rand.New(rand.NewPCG(1, 2))
	for api, format := range formats {
		for range 100 {
			var stream []byte
			var order []int
			for rest := [2][]rune{[]rune(texts[0]), []rune(texts[1])}; len(rest[0])+len(rest[1]) > 0; {
				i := random.IntN(2)
				n := min(random.IntN(15), len(rest[i]))
				stream, rest[i], order = fmt.Appendf(stream, format, i, string(rest[i][:n])), rest[i][n:], append(order, i)
			}
			gathered := Gather(stream, path)
			events := slices.Collect(Events(gathered))
			if len(events) != len(order) || strings.Count(string(gathered), path) != 3 {
				t.Fatalf("%s:\n%s\nbecame\n%s", api, stream, gathered)
			}
			var joined [2]string
			for n, event := range events {
				var i int
				var text string
				if _, err := fmt.Sscanf(string(event), strings.TrimSpace(format), &i, &text); err != nil || i != order[n] {
					t.Fatalf("%s: the event %s is changed (%v)", api, event, err)
				}
				joined[i] += text
			}
			if joined != texts {
				t.Fatalf("%s: the deltas join up to %q", api, joined)
			}
			if other := Gather(stream, "/tmp/fork-2"); string(other) != string(stream) {
				t.Fatalf("%s: a stream with no mention became\n%s", api, other)
			}
		}
	}
}
