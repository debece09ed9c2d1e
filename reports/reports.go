// Package reports writes a run's report, as `forklab report` does.
package reports

import (
	"context"
	"io"

	"github.com/forklab/forklab/internal/reports/present"
	"github.com/forklab/forklab/runs"
)

// Format is the form of a report. Users' and models' text stays text in each.
type Format string

// The formats. HTML is one file that works offline, and Markdown suits a pull request.
const (
	Text     Format = "text"
	Markdown Format = "markdown"
	JSON     Format = "json"
	HTML     Format = "html"
)

// Write writes the report of a run. For a check or a replay, that is its labels.
func Write(ctx context.Context, out io.Writer, run *runs.Run, format Format) error {
	return present.Report(ctx, out, run, present.Style{Format: string(format)})
}
