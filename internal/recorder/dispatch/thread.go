package dispatch

import (
	"bytes"
	"crypto/rand"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/forklab/forklab/internal/recorder/provider"
	"github.com/forklab/forklab/internal/recorder/wire"
)

// leastThread is the size from which a request's messages are worth remembering.
const leastThread = 2048

// earlierMark stands in a request for the messages that its thread has. No mind can guess it.
var earlierMark = `"` + rand.Text() + `"`

// A thread is a fork's last long request. The next one mostly repeats its messages
// and adds a few, and then only those are checked and made canonical.
type thread struct {
	path, dir string
	model     *provider.Model
	// written is the request up to the end of its last message, and first is where the first begins.
	written []byte
	first   int
	// sent and kept are the messages as the provider gets them, and as they are hashed.
	sent, kept []byte
}

// A form is a request at one stage of its preparation, with the place of its messages if they are known.
type form struct {
	body     []byte
	from, to int
}

func (f form) messages() []byte { return f.body[f.from:f.to] }

// abridge puts the mark in place of the thread's messages, if the request begins as the thread does.
func (t *thread) abridge(r Request) (short []byte, ok bool) {
	if t == nil || t.path != r.Path || t.dir != r.Dir || t.model != r.Model || !r.isThreaded() {
		return nil, false
	}
	rest, ok := bytes.CutPrefix(r.Body, t.written)
	if !ok {
		return nil, false
	}
	return slices.Concat(t.written[:t.first], []byte(earlierMark), rest), true
}

// isThreaded is false where a part of a request may be blanked for what stands in another.
func (r Request) isThreaded() bool {
	return len(r.Body) >= leastThread && r.Tool == nil && r.Masks == nil && r.Ignored == nil
}

// restore puts earlier messages back into an abridged request, and finds its list. With none, it only finds that.
func restore(short []byte, key string, earlier []byte) (whole form, ok bool) {
	list := gjson.GetBytes(short, key)
	if !list.IsArray() || list.Index == 0 {
		return form{body: short}, false
	}
	from, to := list.Index+len("["), list.Index+len(list.Raw)-len("]")
	if earlier == nil {
		return form{short, from, to}, len(bytes.TrimSpace(short[from:to])) > 0
	}
	if !strings.HasPrefix(list.Raw, "["+earlierMark) {
		return form{body: short}, false
	}
	body := slices.Concat(short[:from], earlier, short[from+len(earlierMark):])
	return form{body, from, to + len(body) - len(short)}, true
}

// prepareAfter reports false if the request does not go on from the thread, or is not valid.
func (p *prepared) prepareAfter(t *thread) bool {
	short, ok := t.abridge(p.Request)
	if !ok || !wire.IsObject(short) {
		return false
	}
	sentShort := p.withModel(short)
	keptShort, _ := p.keptAndMatched(short, sentShort)
	sent, hasSent := restore(sentShort, p.endpoint.List, t.sent)
	kept, hasKept := restore(keptShort, p.endpoint.List, t.kept)
	if !hasSent || !hasKept {
		return false
	}
	written, _ := restore(short, p.endpoint.List, t.written[t.first:])
	p.Body = sent.body
	p.hash(kept.body, kept.body)
	p.thread = p.newThread(written, sent, kept)
	return true
}

// startThread is for a request that was prepared whole.
func (p *prepared) startThread(canonical []byte) {
	if !p.isThreaded() || p.endpoint.List == "" {
		return
	}
	// The mind may use its buffer again.
	written, hasWritten := restore(bytes.Clone(p.written), p.endpoint.List, nil)
	sent, hasSent := restore(bytes.Clone(p.Body), p.endpoint.List, nil)
	kept, hasKept := restore(canonical, p.endpoint.List, nil)
	if hasWritten && hasSent && hasKept {
		p.thread = p.newThread(written, sent, kept)
	}
}

func (p *prepared) newThread(written, sent, kept form) *thread {
	// Only an object is known to end where the thread does: a number could go on.
	if !bytes.HasSuffix(bytes.TrimSpace(written.messages()), []byte("}")) {
		return nil
	}
	return &thread{
		path: p.Path, dir: p.Dir, model: p.Model, first: written.from,
		written: bytes.TrimRight(written.body[:written.to], " \t\r\n"), sent: bytes.TrimRight(sent.messages(), " \t\r\n"), kept: kept.messages(),
	}
}
