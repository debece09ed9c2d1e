package harness

import (
	"slices"
	"testing"

	"github.com/forklab/forklab/internal/recorder/wire"
)

func TestAStepReadsTheSameWhicheverCallEndsLast(t *testing.T) {
	all := answers{
		{Reply: wire.Reply{Outcome: wire.OK, Text: "whole", ToolCalls: []wire.ToolCall{{Name: "second"}}}, requestSize: 20},
		{Reply: wire.Reply{Outcome: wire.Truncated, Text: "half a", ToolCalls: []wire.ToolCall{{Name: "first"}}}, requestSize: 10},
	}
	for range 2 {
		for reply, want := range map[string]string{"whole": "", "own words": "", "It said: half a": wire.Truncated, " ": wire.Truncated} {
			if got := all.shortfall(reply); got != want {
				t.Errorf("the reply %q is %q, want %q", reply, got, want)
			}
		}
		if actions := slices.Clone(all).toolCalls(); actions[0].Name != "first" || actions[1].Name != "second" {
			t.Errorf("got %v", actions)
		}
		slices.Reverse(all)
	}
}
