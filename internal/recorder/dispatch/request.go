package dispatch

import (
	"bytes"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"sync/atomic"

	"github.com/forklab/forklab/internal/base/canon"
	"github.com/forklab/forklab/internal/base/rules"
	"github.com/forklab/forklab/internal/recorder/apis"
	"github.com/forklab/forklab/internal/recorder/mask"
	"github.com/forklab/forklab/internal/recorder/provider"
	"github.com/forklab/forklab/internal/recorder/tape"
	"github.com/forklab/forklab/internal/recorder/toolbox"
	"github.com/forklab/forklab/internal/recorder/wire"
)

// Request is one call as a mind wrote it.
type Request struct {
	// Scope keeps apart the calls of the mind, the judge and so on.
	Scope string
	// Name is the scenario's name for Model.
	Name  string
	Model *provider.Model
	Path  string
	Body  []byte
	// Header, Stream and Dir are as in minds.Request.
	Header http.Header
	Stream func(event []byte)
	Dir    string
	// Masks blank parts of the request for its hash. The provider gets them as they are.
	Masks *mask.Set
	// Ignored is left out of the hash too, and is stored as it is.
	Ignored mask.Ignored
	// Injected is a digest of the tools' results that were replaced so far. It counts in a hash that masks might hide them from.
	Injected string
	// Recorded says that the call may not go live, and Given is the reply to it if it does.
	Recorded bool
	Given    *wire.Reply
	// Occurrence, if set and free, says which of the fork's equal requests this is.
	Occurrence int
	// Owners are the variants that the fork runs for, and Kin those that they are copies of.
	Owners, Kin []string
	// Private says that no other variant may have the answer.
	Private bool
	// Sole says that the caller is never forked, so that whatever it uses on a server is its own.
	Sole bool
	// Seat is set in a run that can wait for batches.
	Seat Seat
	// Tool is set, and Model is not, for a declared tool. Name is then the tool's.
	Tool *toolbox.Session
}

// dirMark stands for a fork's folder in stored requests and answers.
const dirMark = "<forklab:dir>"

// prepared is a request with the model's id and params in its Body.
type prepared struct {
	Request
	// written is the body as the mind wrote it, for the endpoint of a dialect.
	written  []byte
	endpoint *wire.Endpoint
	dialect  *wire.Dialect
	rules    *rules.Set
	thoughts *thoughts
	// thread is set if a later request may go on from this one.
	thread *thread
	// uses names something on the server, and used is what the fork's objects know of that.
	objects *objects
	uses    wire.Reference
	used    object
	// joins marks a conversation that is not the fork's own, under a rule that allowed it.
	joins bool

	// key names the call, and own is the key that a live answer is journalled under.
	key, own tape.Key
	stored   tape.Request
	// formerHash is what older files know a request by that quotes a key.
	formerHash string
	// masked counts the places that masks blanked, and unmasked is a digest of the request before that.
	masked   int
	unmasked string
	// worst is the most that an attempt can cost, under a cap.
	worst float64
	// relayed says that the caller has had a part of the answer, and live is the answer as it came.
	relayed *atomic.Bool
	live    []byte
}

func prepare(request Request, inForce *rules.Set, earlier *thread) (*prepared, error) {
	p := &prepared{Request: request, written: request.Body, rules: inForce, relayed: new(atomic.Bool)}
	if request.Tool != nil {
		p.Model = &provider.Model{}
		p.endpoint = &wire.Endpoint{Modelless: true}
		p.dialect = &wire.Dialect{}
	} else if p.endpoint, p.dialect = apis.At(request.Path); p.endpoint == nil {
		return nil, fmt.Errorf("the path %.200s is not one that forklab records", request.Path)
	}
	if request.Stream != nil {
		p.Stream = func(event []byte) {
			p.relayed.Store(true)
			request.Stream(event)
		}
	}
	if p.prepareAfter(earlier) {
		return p, nil
	}
	if !wire.IsObject(p.written) {
		return nil, errors.New("the request's body is not a JSON object")
	}
	p.Body = p.withModel(p.written)
	kept, matched := p.keptAndMatched(p.written, p.Body)
	p.hash(kept, matched)
	p.startThread(kept)
	return p, nil
}

// keptAndMatched are a request's canonical forms: that which is stored, and that which is hashed.
func (p *prepared) keptAndMatched(written, sent []byte) (kept, matched []byte) {
	schemaKeys := slices.Concat(p.dialect.SchemaKeys, p.Model.Dialect().SchemaKeys)
	canonical := func(body []byte) []byte { return canon.Append(make([]byte, 0, len(body)), body, schemaKeys...) }
	kept = sent
	if p.Dir != "" || p.Masks != nil || p.Ignored != nil {
		// Masks cover what the mind wrote, never the params that tell variants apart.
		plain := p.withoutDir(canonical(written))
		masked, blanks := p.Masks.Apply(plain)
		kept = p.withModel(masked)
		rest, ignored := p.Ignored.Apply(p.endpoint, masked)
		if ignored > 0 {
			matched = canonical(p.withModel(rest))
		}
		p.masked = blanks + ignored
		if p.masked > 0 {
			p.unmasked = canon.Digest(string(plain))
		}
	}
	kept = canonical(kept)
	if matched == nil {
		matched = kept
	}
	if p.masked > 0 {
		matched = append(slices.Clip(matched), p.Injected...)
	}
	return kept, matched
}

func (p *prepared) hash(kept, matched []byte) {
	p.stored = tape.Request{Model: p.Name, Path: p.Path, Features: apis.Features(p.Header), Body: wire.Redact(kept, p.Model.Secrets())}
	// The hash is of the request as it is, so that it is the same where the key is not set.
	p.stored.Hash = canon.HashOf(matched, p.Name, p.Path+p.stored.Features)
	if !bytes.Equal(kept, p.stored.Body) {
		p.formerHash = canon.HashOf(p.stored.Body, p.Name, p.Path+p.stored.Features)
	}
}

// withModel keeps params that are in another API's words apart: they count in the hash, and apply after translation.
func (p *prepared) withModel(body []byte) []byte {
	if p.endpoint.Modelless {
		return body
	}
	if p.Model.Dialect().Has(p.endpoint) {
		return p.Model.ApplyTo(p.endpoint, body, p.rules)
	}
	return p.Model.Beside(body)
}

func (p *prepared) dirInJSON() []byte {
	quoted := canon.AppendString(nil, p.Dir)
	return quoted[1 : len(quoted)-1]
}

func (p *prepared) withoutDir(body []byte) []byte {
	if p.Dir == "" {
		return body
	}
	return bytes.ReplaceAll(body, p.dirInJSON(), []byte(dirMark))
}

// withDir makes another fork's answer name this fork's folder where it named its own.
func (p *prepared) withDir(body []byte) []byte {
	if p.Dir == "" {
		return body
	}
	return bytes.ReplaceAll(body, []byte(dirMark), p.dirInJSON())
}

// AsMatched leaves what is ignored out of a stored request, since that cannot be why it missed.
func AsMatched(request tape.Request, ignored mask.Ignored) tape.Request {
	endpoint, _ := apis.At(request.Path)
	request.Body, _ = ignored.Apply(endpoint, request.Body)
	return request
}
