package dispatch

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/forklab/forklab/internal/recorder/apis/anthropic"
	"github.com/forklab/forklab/internal/recorder/apis/openai"
	"github.com/forklab/forklab/internal/recorder/provider"
	"github.com/forklab/forklab/internal/testing/mockmodel"
	"github.com/forklab/forklab/internal/testing/vendors"
)

// inNewFork makes one call as a fork that has made no other.
func inNewFork(t *testing.T, r *Recorder, model *provider.Model, path, messages string) Result {
	t.Helper()
	body := fmt.Appendf(nil, `{"max_tokens":9,"messages":[{"role":"user","content":"a"}%s]}`, messages)
	result, err := r.Group("case", 1).Fork("").Call(t.Context(), Request{Model: model, Path: path, Body: body})
	if err != nil {
		t.Fatal(err)
	}
	return result
}

func TestReasoningFromAWarmUpGoesOnlyToItsAuthor(t *testing.T) {
	t.Setenv("MOCK_KEY", vendors.Key)
	mock := &vendors.Server{}
	server := httptest.NewServer(mock)
	defer server.Close()
	r, err := New(Options{})
	if err != nil {
		t.Fatal(err)
	}
	ask := func(id, messages string) Result {
		return inNewFork(t, r, &provider.Model{API: "anthropic", BaseURL: server.URL, KeyEnv: "MOCK_KEY", ID: id}, anthropic.MessagesPath, messages)
	}
	history := fmt.Sprintf(`,{"role":"assistant","content":%s},{"role":"user","content":"b"}`, gjson.GetBytes(ask("author", "").Body, "content").Raw)
	ask("other", history)
	ask("author", history)
	if visits := mock.Visits(); len(visits) != 3 || visits[1].Foreign != nil || visits[2].Returned != 1 {
		t.Errorf("the models saw %+v", visits)
	}
}

func TestACitationThatTranslationLosesIsCounted(t *testing.T) {
	server := mockmodel.Handle(func(w http.ResponseWriter, _ mockmodel.Request) {
		fmt.Fprint(w, `{"content":[{"type":"text","text":"So.","citations":[{"type":"web_search_result_location"}]}],"stop_reason":"end_turn"}`)
	})
	defer server.Close()
	r, err := New(Options{})
	if err != nil {
		t.Fatal(err)
	}
	result := inNewFork(t, r, &provider.Model{API: "anthropic", BaseURL: server.URL, ID: "m"}, openai.ChatPath, "")
	if result.Reply.Text != "So." || !slices.Equal(result.Translation.Dropped, []string{"citations in a reply"}) {
		t.Errorf("got %q, with %+v", result.Reply.Text, result.Translation)
	}
}

func TestAClientIsToldOfAThreadThatItCannotContinue(t *testing.T) {
	server := mockmodel.Handle(func(w http.ResponseWriter, _ mockmodel.Request) {
		w.WriteHeader(http.StatusConflict)
		fmt.Fprint(w, `{"type":"error","error":{"message":"no","details":{"error_code":"thread_already_continued"}}}`)
	})
	defer server.Close()
	r, err := New(Options{})
	if err != nil {
		t.Fatal(err)
	}
	body := []byte(`{"thread":{"type":"continue","previous_message_id":"msg_1"},"messages":[{"role":"user","content":"and then?"}]}`)
	for api, code := range map[string]string{"anthropic": "thread_already_continued", "openai": "thread_not_found"} {
		model := &provider.Model{API: api, BaseURL: server.URL, ID: api}
		result, err := r.Group("case", 1).Fork("").Call(t.Context(), Request{Model: model, Path: anthropic.MessagesPath, Body: body})
		if err != nil || gjson.GetBytes(result.Body, "error.details.error_code").Str != code {
			t.Errorf("a model of %s gave %s (%v)", api, result.Body, err)
		}
	}
	if n := len(server.Requests()); n != 1 {
		t.Errorf("there were %d requests", n)
	}
}
