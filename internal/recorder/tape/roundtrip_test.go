package tape

import (
	"bytes"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/tidwall/gjson"
	"pgregory.net/rapid"

	"github.com/forklab/forklab/internal/base/canon"
)

func requestOf(messages []string) Request {
	body := `{"messages":[` + strings.Join(messages, ",") + `],"model":"m"}`
	return Request{Hash: canon.Hash(body), Model: "m", Path: "/chat/completions", Body: []byte(body)}
}

func readerOf(data []byte) *Reader {
	reader, offset := NewReader(bytes.NewReader(data)), 0
	for line := range bytes.Lines(data) {
		reader.Index(strings.Split(string(line), `"`)[1], gjson.ParseBytes(line), Span{int64(offset), len(line)})
		offset += len(line)
	}
	return reader
}

func TestAnySequenceOfCallsReadsBack(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		var writer Writer
		var data []byte
		var requests []Request
		var answers []Answer
		history := [][]string{nil}
		for n := range rapid.IntRange(1, 12).Draw(t, "calls") {
			base := rapid.SampledFrom(history).Draw(t, "base")
			from := rapid.IntRange(0, len(base)).Draw(t, "from")
			message := rapid.SampledFrom([]string{`"a"`, `"b"`, `{"c":[1]}`, `"\t\n"`})
			messages := slices.Concat(rapid.SliceOfN(message, 0, 1).Draw(t, "head"), base[from:], rapid.SliceOfN(message, 0, 4).Draw(t, "tail"))
			request := requestOf(messages)
			body := rapid.OneOf(rapid.String(), rapid.SampledFrom([]string{`{"a": 1}`, "{\n}", "\tthis\nis"})).Draw(t, "body")
			answer := Answer{Key: Key{Scope: "mind", Case: body, Trial: 1, Hash: request.Hash, N: n + 1}, Status: 200, ContentType: jsonType, Body: []byte(body)}
			data, _ = writer.Append(data, request.Split(), answer)
			history, requests, answers = append(history, messages), append(requests, request), append(answers, answer)
		}
		reader := readerOf(data)
		for i, want := range requests {
			if got, err := reader.Request(want.Hash); err != nil || string(got.Body) != string(want.Body) {
				t.Fatalf("request %s came back as %s (%v)", want.Body, got.Body, err)
			}
			if got, ok, _ := reader.Answer(answers[i].Key); !ok || string(got.Body) != string(answers[i].Body) {
				t.Fatalf("answer %q came back as %q", answers[i].Body, got.Body)
			}
		}
	})
}

func TestSpaceGrowsWithAConversationsLength(t *testing.T) {
	shapes := map[string]func(history []string) []string{
		"whole history":  func(history []string) []string { return history },
		"sliding window": func(history []string) []string { return history[max(len(history)-40, 0):] },
		"changing system prompt": func(history []string) []string {
			return append([]string{fmt.Sprintf(`"turn %d"`, len(history))}, history...)
		},
	}
	for name, shape := range shapes {
		size := func(turns int) int {
			var writer Writer
			var data []byte
			var history []string
			for turn := range turns {
				history = append(history, fmt.Sprintf(`"said %d"`, turn), fmt.Sprintf(`"asked %d"`, turn))
				request := requestOf(shape(history))
				data, _ = writer.Append(data, request.Split(), Answer{Key: Key{Hash: request.Hash}})
			}
			return len(data)
		}
		if short, long := size(40), size(400); long > 11*short {
			t.Errorf("%s: ten times the turns took %d bytes against %d", name, long, short)
		}
	}
}
