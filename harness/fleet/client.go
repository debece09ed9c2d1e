package fleet

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"net/url"
	"path/filepath"
	"time"

	"github.com/google/renameio/v2"
	"go.temporal.io/sdk/client"
	"gocloud.dev/gcerrors"

	"github.com/forklab/forklab/harness"
	"github.com/forklab/forklab/harness/internal/remote"
	"github.com/forklab/forklab/internal/runs/rundata"
	"github.com/forklab/forklab/runs"
)

const (
	// fleetFile, in a run's folder, says where the run was submitted.
	fleetFile    = "fleet.json"
	fleetVersion = 2

	defaultWindow = 256
	// limitedWindow is the default where models have rate limits, which the batches in flight divide.
	limitedWindow = 4
)

// heartbeatTimeout is how long a worker may be silent before its batch goes to another.
var heartbeatTimeout = 30 * time.Second

// ErrLeft is returned when the client's context ends. The workers go on, and Resume joins them again.
var ErrLeft = errors.New("left the run to its workers")

// Options adjust how a run is spread.
type Options struct {
	harness.ResumeOptions
	// Batches is the most batches in flight across the fleet.
	Batches int
}

type fleetEntry struct {
	Version int `json:"version"`
	// Prefixed says that the path of an s3:// bucket counts. The first release passed over it.
	Prefixed bool `json:"prefixed,omitempty"`
	Fleet
	remote.Needs
}

// Of returns the fleet that a run was submitted to, or nil for a local run.
func Of(run *runs.Run) (*Fleet, error) {
	entry, err := entryOf(run)
	if entry == nil {
		return nil, err
	}
	return &entry.Fleet, err
}

func entryOf(run *runs.Run) (*fleetEntry, error) {
	data, err := rundata.ReadFile(run, fleetFile)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	var entry fleetEntry
	if err == nil {
		err = json.Unmarshal(data, &entry)
	}
	if entry.Version > fleetVersion {
		err = &runs.TooNewError{Path: filepath.Join(run.Dir, fleetFile), Version: entry.Version, Known: fleetVersion}
	}
	if u, parseErr := url.Parse(entry.Bucket); parseErr == nil && u.Scheme == "s3" && !entry.Prefixed {
		u.Path = ""
		entry.Bucket = u.String()
	}
	return &entry, err
}

// carrier takes a run from the harness to the workers, and back.
type carrier struct {
	fleet      Fleet
	connection *connection
	options    Options
}

func (c carrier) Begin(ctx context.Context, run *runs.Run, needs remote.Needs) (*runs.Run, error) {
	entry, _ := encode(fleetEntry{Version: fleetVersion, Prefixed: true, Fleet: c.fleet, Needs: needs})
	if err := renameio.WriteFile(filepath.Join(run.Dir, fleetFile), entry, 0o644, renameio.WithTempDir(run.Dir)); err != nil {
		return nil, err
	}
	return c.GoOn(ctx, run)
}

func (c carrier) GoOn(ctx context.Context, run *runs.Run) (*runs.Run, error) {
	return c.fleet.carryOut(ctx, c.connection, run, c.options)
}

func (f Fleet) carryOut(ctx context.Context, c *connection, run *runs.Run, options Options) (*runs.Run, error) {
	// As on one machine, only a resume tries failed forks again, and not each later round.
	for stands := attempt.isFinal; ; stands = func(a attempt) bool { return a.Done } {
		gathered, err := f.carryOutRound(ctx, c, run, options, stands)
		// A run that goes until it is decided may have grown by a round.
		if err != nil || gathered.Totals.Planned == run.Totals.Planned {
			return gathered, err
		}
		run = gathered
	}
}

func (f Fleet) carryOutRound(ctx context.Context, c *connection, run *runs.Run, options Options, stands func(attempt) bool) (*runs.Run, error) {
	from := runFolder(c.bucket, run.ID)
	in, stopReason, err := f.await(ctx, c, from, run, options, stands)
	if ctx.Err() != nil {
		return nil, fmt.Errorf("%w; `forklab resume %s` joins it again", ErrLeft, run.ID)
	}
	if err != nil {
		return nil, &harness.BrokenError{Run: run.ID, Err: err}
	}
	return f.Lab.Gather(run, stopReason, func(w *rundata.Writer) error { return gather(ctx, from, w, in.released(run)) })
}

func (f Fleet) await(ctx context.Context, c *connection, from folder, run *runs.Run, options Options, stands func(attempt) bool) (in inputs, stopReason string, err error) {
	if err = from.readJSON(ctx, inputsObject, &in); gcerrors.Code(err) == gcerrors.NotFound {
		if run.Totals.Done > 0 {
			return in, "", fmt.Errorf("the bucket %s no longer has the run; delete %s to finish it on this machine", f.Bucket, filepath.Join(run.Dir, fleetFile))
		}
		if err = uploadInputs(ctx, from, run); err == nil {
			err = from.readJSON(ctx, inputsObject, &in)
		}
	}
	if err != nil {
		return in, "", err
	}
	s, err := newSchedule(run, options)
	if err == nil {
		err = s.survey(ctx, from, in.released(run), stands)
	}
	if err != nil || len(s.Todo) == 0 {
		return in, "", err
	}
	// If the workflow is still going, this returns it and starts nothing.
	execution, err := c.temporal.ExecuteWorkflow(ctx, client.StartWorkflowOptions{ID: "forklab-" + run.ID, TaskQueue: f.queue()}, workflowName, s)
	if err != nil {
		return in, "", err
	}
	f.note("the run %s is the workflow %s; Ctrl-C leaves it running", run.ID, execution.GetID())
	stopReason, err = f.watch(ctx, c.temporal, execution.GetID(), run, options.Progress)
	return in, stopReason, err
}

// newSchedule also notes raised caps in the run, for Gather to store.
func newSchedule(run *runs.Run, options Options) (*schedule, error) {
	s, err := scenarioOf(run.Manifest)
	if err != nil {
		return nil, err
	}
	s.Limits.Cost, s.Limits.Calls = cmp.Or(options.MaxCost, s.Limits.Cost), cmp.Or(options.MaxCalls, s.Limits.Calls)
	window := cmp.Or(options.Batches, defaultWindow)
	if tightest := tightestRate(&s); tightest > 0 {
		window = min(cmp.Or(options.Batches, limitedWindow), tightest)
	}
	run.Scenario, err = encode(s)
	return &schedule{
		Run: run.ID, Window: window, Heartbeat: heartbeatTimeout, RetryErrors: options.RetryErrors,
		MaxCost: s.Limits.Cost, MaxCalls: s.Limits.Calls, Started: map[int]usage{}, Released: releasedForks(run),
	}, err
}

// survey learns from the bucket what is done and what has been used. A batch runs again unless its attempt stands.
func (s *schedule) survey(ctx context.Context, run folder, batches int, stands func(attempt) bool) error {
	var warmup attempt
	for number := range batches {
		a, err := furthest(ctx, run.batch(number))
		if err != nil {
			return err
		}
		r := a.report(warmup)
		if a.Bytes == 0 {
			r = report{}
		}
		if s.Used = s.Used.plus(r.Used); number == warmupBatch {
			warmup = a
		}
		if stands(a) {
			addTotals(&s.Totals, r.Totals)
			continue
		}
		if r.Used != (usage{}) {
			s.Started[number] = r.Used
		}
		if last := len(s.Todo) - 1; last >= 0 && s.Todo[last][1] == number {
			s.Todo[last][1]++
		} else {
			s.Todo = append(s.Todo, [2]int{number, number + 1})
		}
	}
	return nil
}
