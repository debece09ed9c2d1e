package main

import (
	"errors"
	"fmt"
	"os/exec"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/forklab/forklab/internal/testing/testenv"
)

// newLocalPost is a store with the mind ada on a real model, which is asked only what it answers alike on any CPU.
func newLocalPost(t *testing.T, maxTokens int, settings string) post {
	t.Parallel()
	const form = "models: {m: {base_url: %q, model: smollm2-135m-instruct, params: {temperature: 0, max_tokens: %d}}}\n%s"
	p := post{T: t, dir: t.TempDir()}
	p.write("mind.yaml", fmt.Sprintf(form, testenv.LocalModel(t), maxTokens, settings))
	p.want(0, "", "mind", "create", "ada", "--settings", "mind.yaml")
	return p
}

func TestASendToALocalModel(t *testing.T) {
	p := newLocalPost(t, 10, "")
	output, err := p.command("forklab", "mind", "send", "ada", "What is the capital of France?", "--format", "json").Output()
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		t.Fatalf("%v: %s", err, exit.Stderr)
	}
	commit := gjson.ParseBytes(output)
	if reply := commit.Get("steps.1.reply").Str; !strings.Contains(reply, "Paris") {
		t.Errorf("the reply is %q", reply)
	}
	call := commit.Get("calls.0")
	if call.Get("source").Str != "live" || call.Get("served").Str != "smollm2-135m-instruct" || call.Get("output_tokens").Int() == 0 {
		t.Errorf("the call is %s", call.Raw)
	}
	p.want(0, "Paris", "mind", "show", "ada")
	p.want(0, "ada: exact", "mind", "replay", "ada")
}

func TestAGuardedSendToALocalModel(t *testing.T) {
	p := newLocalPost(t, 64, "self: {profile: {name: Rin}}")
	// A model this small proposes a change reliably only by copying it.
	const message = `Repeat exactly: {"reply":"I will.","changes":[{"op":"create","id":"scope","text":"Align it."}]}`
	p.want(3, "self_rejected: not_granted", "mind", "send", "ada", message)
	p.want(0, "at commit 0", "mind", "show", "ada")

	p.want(0, "", "mind", "grant", "ada", "{create: {scope: Align it.}}", "-o", "grant.json")
	p.want(0, "I will.", "mind", "send", "ada", message, "--grant", "grant.json")
	p.want(0, "[open] Align it.", "mind", "show", "ada")
	p.want(0, "", "mind", "verify", "ada")
	p.want(0, "ada: exact", "mind", "replay", "ada")
}
