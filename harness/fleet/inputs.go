package fleet

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"maps"
	"slices"

	"github.com/forklab/forklab/harness/internal/remote"
	"github.com/forklab/forklab/internal/harness/scripts"
	"github.com/forklab/forklab/internal/runs/rundata"
	"github.com/forklab/forklab/runs"
	"github.com/forklab/forklab/scenarios"
)

const (
	inputsObject    = "inputs.json"
	positionsObject = "positions.json"
	casesObject     = "cases.json"

	// A batch has about a 64th of the forks, within these bounds: small enough to
	// spread a modest run, and large enough that scheduling costs little.
	minBatchForks, maxBatchForks, aimedBatches = 16, 1000, 64
)

// inputs is what all batches of a run share.
type inputs struct {
	Manifest runs.Manifest `json:"manifest"`
	// Reference is the file name of the recording, if the run has one.
	Reference string `json:"reference,omitempty"`
	// Reused are the manifests of the runs whose answers come first.
	Reused []runs.Manifest `json:"reused,omitempty"`
	// Parcels are the scenario's own files.
	Parcels []parcel `json:"parcels,omitempty"`
	// Quoted has digests of the files that its scripts may open. They are not sent, since they may be secret.
	Quoted map[string]string `json:"quoted,omitempty"`
	// Batches counts the warm-up's too.
	Batches int `json:"batches"`
	// Starts counts a variant's forks before each batch, in a run that goes until it is decided.
	Starts []int `json:"starts,omitempty"`

	folder folder
	files  map[string][]byte
	// answers are open, and dir is where the scenario's programs run, on a worker.
	answers remote.Part
	dir     string
}

func scenarioOf(m runs.Manifest) (s scenarios.Scenario, err error) {
	err = json.Unmarshal(m.Scenario, &s)
	return s, err
}

// uploadInputs writes inputsObject last, so that it marks a whole upload.
func uploadInputs(ctx context.Context, to folder, run *runs.Run) error {
	entry, err := entryOf(run)
	if err != nil {
		return err
	}
	needs := cmp.Or(entry, &fleetEntry{}).Needs
	cases, err := rundata.Cases(run)
	if err != nil {
		return err
	}
	batches, err := cutBatches(run, cases)
	if err == nil && run.Plan.Sequence != nil {
		err = sendPositions(ctx, to, cases, batches)
	}
	if err != nil {
		return err
	}
	for number, cases := range batches {
		if err := to.batch(number).writeJSON(ctx, casesObject, cases); err != nil {
			return err
		}
	}
	files, err := rundata.Attachments(run)
	if err != nil {
		return err
	}
	delete(files, fleetFile)
	for name, data := range files {
		if err := to.sub("files").write(ctx, name, data); err != nil {
			return err
		}
	}
	in := inputs{Manifest: run.Manifest, Batches: len(batches), Starts: startsOf(run, batches)}
	if vouchesForCode(run.Manifest) {
		in.Quoted = scripts.Quoted(run.ScenarioDir, run.Code)
	}
	if err := in.sendAnswers(ctx, to, needs.Reused); err != nil {
		return err
	}
	if err := in.sendParcels(ctx, to, needs.Files); err != nil {
		return err
	}
	if err := sendRemoved(ctx, to, run); err != nil {
		return err
	}
	return to.writeJSON(ctx, inputsObject, in)
}

// cutBatches keeps together all variants and trials of a case, and all cases of a setup row.
func cutBatches(run *runs.Run, cases []rundata.Case) ([][]rundata.Case, error) {
	s, err := scenarioOf(run.Manifest)
	if err != nil {
		return nil, err
	}
	batches := [][]rundata.Case{warmupBatch: nil}
	if !growsByRounds(run) {
		return append(batches, batchesOf(&s, cases[:min(run.Plan.Cases, len(cases))])...), nil
	}
	rounds, err := roundsOf(s, cases)
	for _, round := range rounds {
		batches = append(batches, batchesOf(&s, round)...)
	}
	return batches, err
}

func batchesOf(s *scenarios.Scenario, cases []rundata.Case) (batches [][]rundata.Case) {
	size := min(max(len(cases)*len(s.Variants)*s.Trials/aimedBatches, minBatchForks), maxBatchForks)
	var units [][]rundata.Case
	positions := map[string]int{}
	for _, c := range cases {
		unit := c.ID
		if s.Setup != nil {
			unit = s.Setup.RowOf(scenarios.Case{Row: string(c.Row)})
		}
		if _, known := positions[unit]; !known {
			positions[unit], units = len(units), append(units, nil)
		}
		units[positions[unit]] = append(units[positions[unit]], c)
	}
	for _, unit := range units {
		if last := len(batches) - 1; last < 0 || len(batches[last])*len(s.Variants)*s.Trials >= size {
			batches = append(batches, nil)
		}
		batches[len(batches)-1] = append(batches[len(batches)-1], unit...)
	}
	return batches
}

// seed makes a batch an interrupted run, whose journal is that of its furthest
// attempt or else of the warm-up. It also returns the warm-up's attempt.
func (in *inputs) seed(ctx context.Context, store runs.Store, a assignment) (u *uploader, warmup attempt, err error) {
	batch := in.folder.batch(a.Batch)
	var cases []rundata.Case
	if err := batch.readJSON(ctx, casesObject, &cases); err != nil {
		return nil, warmup, err
	}
	if a.Batch != warmupBatch {
		if warmup, err = furthest(ctx, in.folder.batch(warmupBatch)); err != nil {
			return nil, warmup, err
		}
	}
	from := batch
	earlier, err := furthest(ctx, batch)
	own := earlier
	if earlier.Bytes == 0 {
		earlier, from = warmup, in.folder.batch(warmupBatch)
	}
	if err != nil {
		return nil, warmup, err
	}
	journal, err := earlier.journal(ctx, from)
	if err != nil {
		return nil, warmup, err
	}
	m := in.Manifest
	m.ScenarioDir = in.dir
	// The client writes the recording.
	m.Recording = ""
	if m.Code == nil && !vouchesForCode(m) {
		m.Identity = maps.Clone(m.Identity)
		delete(m.Identity, "version.agent")
	}
	if m.Scenario, err = a.share(m, warmup.Used); err != nil {
		return nil, warmup, err
	}
	if m.Plan.Sequence != nil {
		var positions []int
		if err := batch.readJSON(ctx, positionsObject, &positions); err != nil {
			return nil, warmup, err
		}
		m.Plan.Sequence = cutSequence(m.Plan, a.Released, positions)
	}
	writer, err := rundata.Create(store, m, cases, in.files)
	if err != nil {
		return nil, warmup, err
	}
	if a.CapsCost || a.CapsCalls {
		err = writer.SetUsed(earlier.Used.Calls, earlier.Used.Cost)
	}
	// Resuming would cut a torn last line, perhaps after it had been uploaded.
	run, leaveErr := writer.Leave(journal[:bytes.LastIndexByte(journal, '\n')+1])
	if err = cmp.Or(err, leaveErr); err != nil {
		return nil, warmup, err
	}
	u = newUploader(batch, run, in.files, earlier.Used)
	u.follow(own)
	return u, warmup, nil
}

func allVariants(s *scenarios.Scenario) (all []scenarios.Variant) {
	for ; s != nil; s = s.Warmup {
		all = slices.Concat(all, s.Variants, []scenarios.Variant{s.Base})
	}
	return all
}

// share returns the scenario with the batch's part of the caps and the rate limits.
func (a assignment) share(m runs.Manifest, warmup usage) (json.RawMessage, error) {
	s, err := scenarioOf(m)
	if err != nil {
		return nil, err
	}
	s.Limits.Cost, s.Limits.Calls = nil, nil
	if a.CapsCost {
		s.Limits.Cost = new(warmup.Cost + a.Allowance.Cost)
	}
	if a.CapsCalls {
		s.Limits.Calls = new(warmup.Calls + a.Allowance.Calls)
	}
	for _, v := range allVariants(&s) {
		for _, model := range v.Models {
			model.Concurrency, model.RPM, model.TPM = model.Concurrency/a.Shares, model.RPM/a.Shares, model.TPM/a.Shares
		}
	}
	return encode(s)
}

// tightestRate is the smallest rate limit of any model, or zero. No more batches
// than that may be in flight, or one's share would round down to no limit at all.
func tightestRate(s *scenarios.Scenario) (tightest int) {
	for _, v := range allVariants(s) {
		for _, model := range v.Models {
			for _, limit := range []int{model.Concurrency, model.RPM, model.TPM} {
				if limit > 0 && (tightest == 0 || limit < tightest) {
					tightest = limit
				}
			}
		}
	}
	return tightest
}
