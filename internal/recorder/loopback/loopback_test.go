package loopback

import (
	"context"
	"net"
	"net/http"
	"net/http/httptest"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/tidwall/gjson"
)

func listen(t *testing.T, models ...string) *Server {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	s := Serve(listener, models...)
	t.Cleanup(s.Close)
	return s
}

func post(ctx context.Context, s *Server, key, path, body string) *httptest.ResponseRecorder {
	request := httptest.NewRequestWithContext(ctx, http.MethodPost, path, strings.NewReader(body))
	request.Header.Set("X-Api-Key", key)
	w := httptest.NewRecorder()
	s.serve(w, request)
	return w
}

func TestOnlySoundRequestsWithTheKeyReachTheCall(t *testing.T) {
	s, calls := listen(t), 0
	detach := s.Attach(t.Context(), func(context.Context, Request) (Response, error) {
		calls++
		return Response{Status: http.StatusOK}, nil
	})
	for _, c := range []struct {
		key, path, body string
		status          int
	}{
		{"", "/v1/messages", "{}", 401},
		{listen(t).Key, "/v1/messages", "{}", 401},
		{s.Key, "/v1/files", "{}", 404},
		{s.Key, "/v1/messages", "[]", 400},
		{s.Key, "/v1/messages", `{"a":` + strings.Repeat("[", 20000) + strings.Repeat("]", 20000) + "}", 400},
		{s.Key, "/v1/v1/messages?beta=true", "{}", 200},
	} {
		if got := post(t.Context(), s, c.key, c.path, c.body); got.Code != c.status {
			t.Errorf("%s %.20s: got %d, want %d", c.path, c.body, got.Code, c.status)
		}
	}
	detach()
	if got := post(t.Context(), s, s.Key, "/v1/messages", "{}"); got.Code != 400 || calls != 1 {
		t.Errorf("after detach: got %d, with %d calls", got.Code, calls)
	}
}

func TestARetryAfterATimeoutGetsTheAnswerThatCameTooLate(t *testing.T) {
	s, calls := listen(t), 0
	impatient, timeOut := context.WithCancel(t.Context())
	defer s.Attach(t.Context(), func(ctx context.Context, _ Request) (Response, error) {
		if calls++; calls == 1 {
			timeOut()
			<-ctx.Done()
		}
		return Response{Status: http.StatusOK, Body: []byte(strconv.Itoa(calls))}, nil
	})()
	post(impatient, s, s.Key, "/v1/messages", "{}")
	for _, want := range []string{"1", "2"} {
		if got := post(t.Context(), s, s.Key, "/v1/messages", "{}").Body.String(); got != want {
			t.Errorf("got the answer %s, want %s", got, want)
		}
	}
}

func TestEnvironHasNoRealKey(t *testing.T) {
	s := listen(t)
	env := s.Environ([]string{
		"HOME=/h", "OPENAI_API_KEY=secret-secret-1", "ALIAS=Bearer secret-secret-1", "MINE=secret", "ANTHROPIC_AUTH_TOKEN=secret", "OPENAI_BASE_URL=secret", "no_proxy=inside",
	}, []string{"MINE", ""})
	for _, want := range []string{"HOME=/h", "MINE=" + s.Key, "OPENAI_API_KEY=" + s.Key, "OPENAI_BASE_URL=" + s.URL + "/v1", "NO_PROXY=127.0.0.1,inside"} {
		if !slices.Contains(env, want) || strings.Contains(strings.Join(env, " "), "secret") {
			t.Errorf("%q lacks %s, or holds a secret", env, want)
		}
	}
}

func TestModelsAreListedOutsideAStepToHoldersOfTheKey(t *testing.T) {
	list := func(s *Server, key string) *httptest.ResponseRecorder {
		request, w := httptest.NewRequestWithContext(t.Context(), http.MethodGet, "/v1/models", nil), httptest.NewRecorder()
		request.Header.Set("Authorization", "Bearer "+key)
		s.serve(w, request)
		return w
	}
	s, unlisted := listen(t, "large", "small"), listen(t)
	if got := list(s, s.Key); got.Code != 200 || gjson.Get(got.Body.String(), "data.#.id").Raw != `["large","small"]` {
		t.Errorf("got %d %s", got.Code, got.Body)
	}
	if got := list(s, unlisted.Key); got.Code != 401 {
		t.Errorf("with another key: got %d", got.Code)
	}
	if got := list(unlisted, unlisted.Key); got.Code != 404 || !strings.Contains(got.Body.String(), "--models") {
		t.Errorf("with no models: got %d %s", got.Code, got.Body)
	}
}
