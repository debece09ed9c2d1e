package main

import (
	"fmt"
	"os"
	"strings"
	"time"

	"github.com/schollz/progressbar/v3"
	"github.com/urfave/cli/v2"

	"github.com/forklab/forklab/cmd/forklab/internal/collector"
	"github.com/forklab/forklab/harness"
	"github.com/forklab/forklab/internal/reports/present"
	"github.com/forklab/forklab/internal/reports/terminal"
	"github.com/forklab/forklab/runs"
)

// lineEvery is how often a log that is not a terminal gets a line of progress.
const lineEvery = 10 * time.Second

// progressVariable holds another interval. The Python package sets it, and draws the lines itself.
const progressVariable = "FORKLAB_PROGRESS_EVERY"

// withProgress calls start with the command's options, and shows how it gets on.
func withProgress(c *cli.Context, name string, start func(harness.Options) (*runs.Run, error)) (*runs.Run, error) {
	defer collector.Hurry()()
	o := options(c)
	describe := func(t runs.Totals) string {
		text := fmt.Sprintf("%s (%d failed, %d live calls)", name, t.Errored, t.LiveCalls)
		if t.InBatches > 0 {
			text += fmt.Sprintf(" waiting for %d in batches; Ctrl-C leaves them for resume", t.InBatches)
		}
		if t.Sequence != nil {
			text = strings.TrimSpace(text + " " + present.Narrowing(t.Sequence))
		}
		return terminal.Line(text)
	}
	if !terminal.Is(os.Stderr) || os.Getenv("CI") != "" {
		every, err := time.ParseDuration(os.Getenv(progressVariable))
		if err != nil {
			every = lineEvery
		}
		last := time.Now()
		o.Progress = func(t runs.Totals) {
			if time.Since(last) >= every {
				last = time.Now()
				notef("%s: %d/%d forks", describe(t), t.Done+t.Errored+t.Stopped, t.Planned)
			}
		}
		return start(o)
	}
	var bar *progressbar.ProgressBar
	o.Progress = func(t runs.Totals) {
		// A full bar has finished for good, though another round may follow.
		if bar == nil || bar.GetMax() != t.Planned {
			bar = progressbar.NewOptions(t.Planned, progressbar.OptionSetWriter(os.Stderr), progressbar.OptionShowCount(),
				progressbar.OptionSetWidth(20), progressbar.OptionClearOnFinish())
		}
		bar.Describe(describe(t))
		_ = bar.Set(t.Done + t.Errored + t.Stopped)
	}
	run, err := start(o)
	if bar != nil {
		_ = bar.Clear()
	}
	return run, err
}
