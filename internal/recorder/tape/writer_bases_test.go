package tape

import (
	"fmt"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/forklab/forklab/internal/base/canon"
)

func TestConversationsThatEndAlikeMakeNoLongChainOfBases(t *testing.T) {
	var w Writer
	depths := map[string]int{}
	for i := range 100 {
		body := fmt.Sprintf(`{"messages":[{"content":"%d"},{"content":"ok"},{"content":"Sure?"}]}`, i)
		request := Request{Hash: canon.Hash(body), Path: "/chat/completions", Body: []byte(body)}
		lines, err := w.AppendRequest(nil, request.Split())
		if err != nil {
			t.Fatal(err)
		}
		depths[request.Hash] = depths[gjson.GetBytes(lines, "..#(request).base").Str] + 1
		if depths[request.Hash] > 25 {
			t.Fatalf("request %d is read through %d lines", i, depths[request.Hash])
		}
	}
}
