package dispatch

import (
	"context"
	"errors"
	"fmt"
	"math"
	"net/http"
	"time"

	"github.com/forklab/forklab/internal/recorder/tape"
	"github.com/forklab/forklab/internal/recorder/toolbox"
	"github.com/forklab/forklab/recorder"
)

// Lister answers the listings of a run's declared tools. note, if set, is told of each.
func (r *Recorder) Lister(note func(Result, error)) toolbox.Lister {
	everyFork := r.Group("", 0)
	return func(ctx context.Context, tool string, asked []byte, live *toolbox.Session) ([]byte, error) {
		result, err := everyFork.Fork("").Call(ctx, Request{Scope: tape.ListingScope, Name: tool, Path: toolbox.Path, Body: asked, Tool: live})
		if note != nil {
			note(result, err)
		}
		return result.Body, err
	}
}

// Unsaved is a Source of what a killed process left. Its tools have seen the uses there, and maybe those without an answer.
type Unsaved struct{ Source }

// router sends a use of a tool to one upstream, and a call of a model to another.
type router struct{ models, tools upstream }

func (r router) answer(ctx context.Context, p *prepared) (Result, *fault) {
	if p.Tool != nil {
		return r.tools.answer(ctx, p)
	}
	if p.Given != nil {
		return answerAsGiven(p)
	}
	return r.models.answer(ctx, p)
}

// toolUser is the upstream of declared tools. It journals its intent first, so that
// a use which a kill leaves without an answer is not made again unasked.
type toolUser struct{ recorder *Recorder }

func (u toolUser) answer(ctx context.Context, p *prepared) (Result, *fault) {
	mark := func(status int) error {
		if toolbox.IsListing(p.written) {
			return nil
		}
		return u.recorder.journal(p, tape.Answer{Key: p.own, Status: status, ContentType: "application/json", Live: true})
	}
	started := time.Now()
	intended := false
	body, mayHaveActed, err := p.Tool.Use(ctx, p.asked(), func() error {
		intended = true
		if err := mark(tape.Intended); err != nil || toolbox.IsListing(p.written) {
			return err
		}
		return toolbox.SaveJournal(ctx)
	})
	if err == nil {
		latency := math.Round(time.Since(started).Seconds()*1e4) / 10
		answer := tape.Answer{Status: http.StatusOK, ContentType: "application/json", Body: body, LatencyMS: latency, Live: true, Attempts: 1}
		return Result{Answer: answer, Source: recorder.Live}, nil
	}
	var result Result
	if mayHaveActed {
		result.Attempts = 1
	} else if intended {
		// A journal that cannot be written has halted the run.
		_ = mark(tape.Withdrawn)
	}
	if ctx.Err() != nil {
		return result, stopped(context.Cause(ctx))
	}
	failure, _ := errors.AsType[*recorder.Failure](err)
	return result, &fault{Failure: *failure}
}

func (p *prepared) asked() toolbox.Asked {
	return toolbox.Asked{Body: p.written, Hash: p.stored.Hash, Unmatched: p.Header}
}

// admits asks a tool whether a stored answer can stand here. A model's always can.
func (p *prepared) admits(ctx context.Context, answer tape.Answer, wasLive bool) bool {
	return p.Tool == nil || p.Tool.Admit(ctx, p.asked(), p.withDir(answer.Body), wasLive)
}

func inDoubt(p *prepared) *fault {
	use := toolbox.Read(p.Name, p.stored.Body, nil)
	const form = "the tool %q was sent %s %.200s, and its answer never came, so it may have taken effect; once you have looked, `forklab %s --retry-errors` sends it again"
	command := "resume"
	if p.Sole {
		command = "proxy"
	}
	doubt := lasting(recorder.ToolInDoubt, fmt.Sprintf(form, p.Name, use.Name, use.Arguments, command))
	p.Tool.Doubt(&doubt.Failure)
	return doubt
}
