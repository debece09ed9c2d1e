package program

import (
	"context"
	"strings"
	"sync"

	"github.com/tidwall/gjson"

	"github.com/forklab/forklab/internal/base/rules"
	"github.com/forklab/forklab/internal/minds/child"
	"github.com/forklab/forklab/internal/recorder/apis"
	"github.com/forklab/forklab/minds"
)

// listener is a host that notes the last text which the program's model writes. Calls
// count in the order that they were made in, and those that have tools come before
// any others: a side call, as for a title, ends when it will.
type listener struct {
	minds.Host

	mutex sync.Mutex
	calls int
	last  said
}

type said struct {
	call     int
	hasTools bool
	text     string
}

func (s said) follows(other said) bool {
	if s.hasTools != other.hasTools {
		return s.hasTools
	}
	return s.call > other.call
}

func (l *listener) Call(ctx context.Context, request minds.Request) (minds.Response, error) {
	l.mutex.Lock()
	l.calls++
	heard := said{call: l.calls}
	l.mutex.Unlock()
	response, err := l.Host.Call(ctx, request)
	endpoint, _ := apis.At(request.Path)
	if err != nil || endpoint == nil || endpoint.Traffic == nil {
		return response, err
	}
	reply, _ := endpoint.Answer(response.Status, response.Body, rules.From(ctx))
	traffic := endpoint.Traffic(gjson.ParseBytes(request.Body))
	heard.text = reply.Text
	heard.hasTools = len(traffic.Offered)+len(traffic.Results) > 0
	l.mutex.Lock()
	defer l.mutex.Unlock()
	// The main line outranks a side call even where it says nothing.
	if strings.TrimSpace(heard.text) != "" && heard.follows(l.last) || heard.hasTools && !l.last.hasTools {
		l.last = heard
	}
	return response, nil
}

func (l *listener) lastText() string {
	l.mutex.Lock()
	defer l.mutex.Unlock()
	if strings.TrimSpace(l.last.text) == "" {
		return ""
	}
	return l.last.text
}

// NoteProbe passes on to the real host.
func (l *listener) NoteProbe(probe string) {
	if host, ok := l.Host.(child.ProbeHost); ok {
		host.NoteProbe(probe)
	}
}
