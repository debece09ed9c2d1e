package proxy

import (
	"context"
	"fmt"
	"path/filepath"
	"time"

	"github.com/forklab/forklab/internal/base/problem"
	"github.com/forklab/forklab/internal/base/tree"
	"github.com/forklab/forklab/internal/recorder/dispatch"
	"github.com/forklab/forklab/internal/recorder/loopback"
	"github.com/forklab/forklab/internal/recorder/provider"
	"github.com/forklab/forklab/internal/recorder/tape"
	"github.com/forklab/forklab/internal/recorder/toolbox"
)

// tools are those of a tools file. The program has one session with each.
type tools struct {
	specs toolbox.Specs
	box   *toolbox.Box
	kit   toolbox.Kit
}

func readTools(path string) (toolbox.Specs, error) {
	if path == "" {
		return nil, nil
	}
	var problems problem.List
	specs := toolbox.Parse(&tree.Node{Kind: tree.Text, Text: path}, &problems)
	if len(problems) == 0 && len(specs) == 0 {
		return nil, fmt.Errorf("%s declares no tool; add one, such as `shop: {command: [python3, shop.py]}`", path)
	}
	specs.UseEnvFiles(provider.EnvFilesIn(filepath.Dir(path)))
	return specs, problems.Err()
}

func (p *Proxy) offerTools() {
	withheld := p.models.keyVariables()
	for _, model := range p.models {
		withheld = append(withheld, model.Variables()...)
	}
	list := p.recorder.Lister(func(result dispatch.Result, err error) {
		p.mutex.Lock()
		defer p.mutex.Unlock()
		p.tally.noteListing(result, err, time.Now())
	})
	p.tools.box = toolbox.New(p.tools.specs, filepath.Dir(p.options.Tools), withheld, list)
	p.tools.kit = p.tools.box.Kit(nil)
	p.Offer(p.tools.box)
}

func (p *Proxy) useTool(ctx context.Context, request loopback.Request) (dispatch.Result, error) {
	return p.fork.Call(ctx, dispatch.Request{
		Scope: tape.ToolScope, Name: request.Role, Path: toolbox.Path, Body: request.Body, Header: request.Header, Masks: p.masks,
		Ignored: p.options.Ignored, Tool: p.tools.kit[request.Role], Sole: true,
	})
}

func (p *Proxy) usesInDoubt() (uses []string, err error) {
	pending, err := p.pending.Read()
	if err != nil {
		return nil, err
	}
	defer pending.Close()
	for _, key := range pending.Keys() {
		if key.IsModels() {
			continue
		}
		if answer, _, _ := pending.Answer(key); answer.Status != tape.Intended {
			continue
		}
		request, err := pending.Request(key.Hash)
		if err != nil {
			return nil, err
		}
		use := toolbox.Read(request.Model, request.Body, nil)
		uses = append(uses, fmt.Sprintf("%s %.200s", use.Name, use.Arguments))
	}
	return uses, nil
}
