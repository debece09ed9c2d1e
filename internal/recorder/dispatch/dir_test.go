package dispatch

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/forklab/forklab/internal/recorder/apis/openai"
	"github.com/forklab/forklab/internal/recorder/provider"
	"github.com/forklab/forklab/internal/recorder/tape"
	"github.com/forklab/forklab/internal/recorder/wire"
	"github.com/forklab/forklab/internal/testing/mockmodel"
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
	group, model := r.Group("case", 1), &provider.Model{API: "openai", BaseURL: server.URL, ID: "m"}
	for _, dir := range []string{"/forks/é1", "/forks/é2"} {
		body := fmt.Appendf(nil, `{"messages":[{"content":%+q}]}`, dir+"/notes")
		result, err := group.Fork("").Call(t.Context(), Request{Model: model, Path: openai.ChatPath, Body: body, Dir: dir})
		if err != nil || !strings.Contains(string(result.Body), dir+"/notes") {
			t.Errorf("%s got %s (%v)", dir, result.Body, err)
		}
	}
	if len(server.Requests()) != 1 || strings.Contains(stored.String(), "/forks") {
		t.Errorf("%d requests stored %s", len(server.Requests()), stored.String())
	}
}

func TestASharedStreamNamesEachForksOwnFolderThoughItCameInPieces(t *testing.T) {
	server := mockmodel.Handle(func(w http.ResponseWriter, r mockmodel.Request) {
		w.Header().Set("Content-Type", wire.StreamType)
		for _, letter := range r.LastText() {
			fmt.Fprintf(w, `data: {"choices":[{"delta":{"content":"%c"}}]}`+"\n\n", letter)
		}
		fmt.Fprint(w, `data: {"choices":[{"delta":{},"finish_reason":"stop"}]}`+"\n\ndata: [DONE]\n\n")
	})
	defer server.Close()
	r, err := New(Options{Journal: &bodies{}})
	if err != nil {
		t.Fatal(err)
	}
	group, model := r.Group("case", 1), &provider.Model{API: "openai", BaseURL: server.URL, ID: "m"}
	for _, dir := range []string{"/forks/é1", "/forks/é22"} {
		body := fmt.Appendf(nil, `{"messages":[{"content":"open %s/notes"}]}`, dir)
		result, err := group.Fork("").Call(t.Context(), Request{Model: model, Path: openai.ChatPath, Body: body, Dir: dir})
		if seen, _ := openai.Chat.Answer(200, result.Body, nil); err != nil || seen.Text != "open "+dir+"/notes" || strings.Contains(result.Reply.Text, "/forks") {
			t.Errorf("%s got %q, which is stored as %q (%v)", dir, seen.Text, result.Reply.Text, err)
		}
	}
	if n := len(server.Requests()); n != 1 {
		t.Errorf("there were %d requests", n)
	}
}
