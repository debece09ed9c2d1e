package dispatch

import (
	"fmt"
	"strings"
	"testing"

	"github.com/forklab/forklab/internal/mockmodel"
	"github.com/forklab/forklab/internal/provider"
	"github.com/forklab/forklab/internal/tape"
	"github.com/forklab/forklab/internal/wire"
)

type bodies struct{ strings.Builder }

func (b *bodies) AppendAnswer(request tape.Request, answer tape.Answer) error {
	_, err := fmt.Fprintf(b, "%s %s", request.Body, answer.Body)
	return err
}

func TestASharedAnswerNamesEachForksOwnFolder(t *testing.T) {
	server := mockmodel.Say(mockmodel.Request.LastText)
	defer server.Close()
	var stored bodies
	r, err := New(Options{Journal: &stored})
	if err != nil {
		t.Fatal(err)
	}
	group, model := r.Group("case", 1), &provider.Model{API: wire.OpenAI, BaseURL: server.URL, ID: "m"}
	for _, dir := range []string{"/forks/é1", "/forks/é2"} {
		body := fmt.Appendf(nil, `{"messages":[{"content":%+q}]}`, dir+"/notes")
		result, err := group.Fork("").Call(t.Context(), Request{Model: model, Path: wire.ChatPath, Body: body, Dir: dir})
		if err != nil || !strings.Contains(string(result.Body), dir+"/notes") {
			t.Errorf("%s got %s (%v)", dir, result.Body, err)
		}
	}
	if len(server.Requests()) != 1 || strings.Contains(stored.String(), "/forks") {
		t.Errorf("%d requests stored %s", len(server.Requests()), stored.String())
	}
}
