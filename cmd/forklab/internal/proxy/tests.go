package proxy

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"net"
	"os"
	"path/filepath"
	"strings"

	"github.com/forklab/forklab/internal/recorder/dispatch"
	"github.com/forklab/forklab/internal/recorder/loopback"
	"github.com/forklab/forklab/internal/recorder/mask"
	"github.com/forklab/forklab/internal/recorder/provider"
	"github.com/forklab/forklab/internal/recorder/toolbox"
	"github.com/forklab/forklab/internal/reports/terminal"
	"github.com/forklab/forklab/recorder"
)

type testRequest struct {
	ID int `json:"id"`
	// Step is start, and then for each test begin, judge and end.
	Step string `json:"step"`

	Recording string       `json:"recording"`
	Calls     string       `json:"calls"`
	Models    string       `json:"models"`
	Tools     string       `json:"tools"`
	Masks     []string     `json:"mask"`
	Ignored   mask.Ignored `json:"ignore"`
	// Whole says that the test ran to its end, and so made all its calls.
	Whole bool `json:"whole"`
}

type testAnswer struct {
	ID int `json:"id"`
	// Variables are to be set, or where null unset.
	Variables map[string]*string `json:"variables"`
	Failure   string             `json:"failure"`
	Warnings  []string           `json:"warnings"`
}

// suite keeps one address and key for all the tests of a process, whose clients may outlive a test.
type suite struct {
	server    *loopback.Server
	inherited []string
	// Either a test has the server, or its calls are passed on until stopPassing.
	test        *Proxy
	stopPassing func()
	// told is the failure that the test has had already.
	told string
}

// ServeTests gives one test after another a Proxy of its own, as a test runner asks in lines of JSON.
func ServeTests(ctx context.Context, requests io.Reader, answers io.Writer) error {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return err
	}
	s := &suite{server: loopback.Serve(listener), inherited: os.Environ()}
	defer s.server.Close()
	// An async client's connection is of no use once its test's event loop has closed.
	s.server.KeepNoConnections()
	// The tests' own loading of this file leaves the throwaway key in place.
	provider.EnvFilesIn(".").Export()
	ctx, giveUp := context.WithCancel(ctx)
	defer giveUp()
	s.passOn(ctx)
	for decoder := json.NewDecoder(requests); err == nil; {
		var request testRequest
		if err = decoder.Decode(&request); err == nil {
			err = json.NewEncoder(answers).Encode(s.answer(ctx, request))
		}
	}
	giveUp()
	if errors.Is(err, io.EOF) {
		err = nil
	}
	if s.test != nil {
		_, unsaved := s.test.Finish(false)
		err = errors.Join(err, unsaved)
	}
	return err
}

func (s *suite) answer(ctx context.Context, request testRequest) (answer testAnswer) {
	var err error
	switch {
	case request.Step == "start":
		answer.Variables = changes(s.inherited, s.server.Environ(s.inherited, nil))
		delete(answer.Variables, toolbox.FunctionsVariable)
	case request.Step == "begin" && s.test == nil:
		answer.Variables, err = s.begin(ctx, request)
	case request.Step == "judge" && s.test != nil:
		s.told, err = s.test.failureSoFar()
		answer.Failure = s.told
	case request.Step == "end" && s.test != nil:
		answer, err = s.end(ctx, request.Whole)
	default:
		err = errors.New("tests must take turns; run them side by side in processes, as pytest-xdist does")
	}
	if err != nil {
		answer.Failure = "forklab: " + err.Error()
	}
	answer.Failure = terminal.Safe(answer.Failure)
	answer.ID = request.ID
	return answer
}

func (s *suite) begin(ctx context.Context, request testRequest) (map[string]*string, error) {
	isOffline := request.Calls == recorder.Recorded
	if err := request.Ignored.Check(); err != nil {
		return nil, err
	}
	if !isOffline {
		if err := os.MkdirAll(filepath.Dir(request.Recording), 0o777); err != nil {
			return nil, err
		}
	}
	s.stopPassing()
	s.server.TakeRefusals()
	test, err := Start(ctx, Options{
		Recording: request.Recording, Calls: request.Calls, Models: request.Models, Tools: request.Tools,
		Masks: request.Masks, Ignored: request.Ignored, Prune: !isOffline, shared: s.server,
	})
	if err != nil {
		s.passOn(ctx)
		return nil, err
	}
	s.test = test
	s.told = ""
	return changes(s.inherited, test.Environment(s.inherited)), nil
}

func (s *suite) end(ctx context.Context, isWhole bool) (answer testAnswer, err error) {
	test := s.test
	s.test = nil
	summary, err := test.Finish(isWhole)
	s.passOn(ctx)
	answer.Failure = test.failureOf(summary, isWhole)
	if answer.Failure == s.told {
		answer.Failure = ""
	}
	answer.Warnings = warningsOf(summary, isWhole)
	return answer, err
}

// passOn serves the tests that have no recording, and whose client was made while the address was set.
func (s *suite) passOn(ctx context.Context) {
	s.server.Offer(nil)
	ctx, giveUp := context.WithCancel(ctx)
	detach := s.server.Attach(ctx, passOn)
	s.stopPassing = func() {
		giveUp()
		detach()
	}
}

// passOn keeps nothing between calls, so that one's failure does not stop the next.
func passOn(ctx context.Context, request loopback.Request) (loopback.Response, error) {
	if request.Path == toolbox.Path {
		return loopback.Response{}, errors.New("a tool's use came after its test had ended")
	}
	unrecorded, err := dispatch.New(dispatch.Options{})
	if err != nil {
		return loopback.Response{}, err
	}
	defer unrecorded.Close()
	p := &Proxy{fork: unrecorded.Group(caseID, 1).Fork("")}
	result, err := p.callModel(ctx, request)
	return loopback.Response{Status: result.Status, ContentType: result.ContentType, Body: result.Body}, err
}

// changes has the variables that differ between two environments, with null for those that are gone.
func changes(before, after []string) map[string]*string {
	changed := map[string]*string{}
	was := map[string]string{}
	for _, entry := range before {
		name, value, _ := strings.Cut(entry, "=")
		changed[name] = nil
		was[name] = value
	}
	for _, entry := range after {
		name, value, _ := strings.Cut(entry, "=")
		if old, had := was[name]; had && old == value {
			delete(changed, name)
		} else {
			changed[name] = &value
		}
	}
	return changed
}
