package harness

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/forklab/forklab/internal/runs/rundata"
	"github.com/forklab/forklab/recorder"
	"github.com/forklab/forklab/runs"
)

// Merge joins the shards of one plan into a new run in the store.
func (l Lab) Merge(shards ...*runs.Run) (*runs.Run, error) {
	if err := checkShards(shards); err != nil {
		return nil, err
	}
	shards = slices.SortedFunc(slices.Values(shards), func(a, b *runs.Run) int { return a.Plan.Shard.Index - b.Plan.Shard.Index })
	var journals []*rundata.Log
	for _, shard := range shards {
		journal, err := rundata.OpenJournal(shard)
		if err != nil {
			return nil, err
		}
		defer journal.Close()
		journals = append(journals, journal)
	}
	warmup, err := commonWarmup(shards, journals)
	if err != nil {
		return nil, err
	}
	cases, files, err := mergedInputs(shards)
	if err != nil {
		return nil, err
	}
	m := shards[0].Manifest
	m.Definition, m.Plan.Filtered, m.Plan.Shard, m.Checksums = m.Plan.Shard.Definition, m.Plan.Shard.Filtered, nil, nil
	writer, err := rundata.Create(l.Store, m, cases, files)
	if err != nil {
		return nil, err
	}
	if warmup != nil {
		err = writer.AppendFork(warmup)
	}
	for _, journal := range journals {
		err = cmp.Or(err, writer.Absorb(journal))
	}
	run, finishErr := writer.Finish("the merge failed", l.judgeReproducibility)
	return run, cmp.Or(err, finishErr)
}

func checkShards(shards []*runs.Run) error {
	if len(shards) == 0 {
		return errors.New("there is nothing to merge; name the folders of the shards")
	}
	byIndex := map[int]*runs.Run{}
	for _, run := range shards {
		if run.Plan.Shard == nil {
			return fmt.Errorf("%s is not a shard; merge only runs made with --shard", run.Dir)
		}
		if err := fits(run, shards[0]); err != nil {
			return err
		}
		if other := byIndex[run.Plan.Shard.Index]; other != nil {
			return fmt.Errorf("shard %d/%d is given twice, as %s and %s; leave one out", run.Plan.Shard.Index, run.Plan.Shard.Count, other.Dir, run.Dir)
		}
		byIndex[run.Plan.Shard.Index] = run
	}
	for index, count := 1, shards[0].Plan.Shard.Count; index <= count; index++ {
		if byIndex[index] == nil {
			return fmt.Errorf("shard %d/%d is missing (%d of %d are here); run it, and name its folder too", index, count, len(byIndex), count)
		}
	}
	return nil
}

func fits(run, first *runs.Run) error {
	shard, want := run.Plan.Shard, first.Plan.Shard
	switch {
	case run.Status != runs.Done:
		return fmt.Errorf("shard %d/%d is %s; finish it with `forklab resume %s`", shard.Index, shard.Count, run.Status, run.Dir)
	case shard.Count != want.Count:
		return fmt.Errorf("%s is one of %d shards, and %s one of %d; split them alike", run.Dir, shard.Count, first.Dir, want.Count)
	case run.Checksums[startFile] != first.Checksums[startFile]:
		return fmt.Errorf("%s and %s start from different snapshots; give every shard the same file", run.Dir, first.Dir)
	case shard.Definition != want.Definition:
		return fmt.Errorf("%s and %s have different definitions; give every shard the same scenario, cases and flags", run.Dir, first.Dir)
	case run.Command != first.Command:
		return fmt.Errorf("%s was made by %s, and %s by %s; merge each kind apart", run.Dir, run.Command, first.Dir, first.Command)
	}
	return nil
}

// commonWarmup returns the warm-up that every shard ran, with every call that any of them paid for.
func commonWarmup(shards []*runs.Run, journals []*rundata.Log) (common *rundata.Fork, err error) {
	for i, journal := range journals {
		warmup, err := journal.Warmup()
		switch {
		case err != nil || warmup == nil:
			return nil, err
		case common == nil:
			common = warmup
		case warmup.Digest() != common.Digest():
			return nil, fmt.Errorf("%s and %s start from different snapshots, because their warm-ups ended differently; record the warm-up with `forklab record %s --limit 1`, and run the shards again",
				shards[i].Dir, shards[0].Dir, shards[0].Path)
		default:
			common.Calls = append(common.Calls, filter(warmup.Calls, func(c rundata.Call) bool { return c.Source == recorder.Live })...)
		}
	}
	return common, nil
}

func mergedInputs(shards []*runs.Run) ([]rundata.Case, map[string][]byte, error) {
	placed, setupRows, files := map[int]rundata.Case{}, map[string]rundata.Case{}, map[string][]byte{}
	for _, shard := range shards {
		own, err := rundata.Attachments(shard)
		if err != nil {
			return nil, nil, err
		}
		maps.Copy(files, own)
		cases, err := rundata.Cases(shard)
		if err != nil {
			return nil, nil, err
		}
		var positions []int
		var rows []rundata.Case
		if json.Unmarshal(own[positionsFile], &positions) != nil || len(positions) != len(cases) || own[setupFile] != nil && json.Unmarshal(own[setupFile], &rows) != nil {
			return nil, nil, fmt.Errorf("%s is damaged; run that shard again", shard.Dir)
		}
		for i, c := range cases {
			placed[positions[i]] = c
		}
		for _, row := range rows {
			setupRows[row.ID] = row
		}
	}
	var err error
	if delete(files, positionsFile); files[setupFile] != nil {
		files[setupFile], err = plainJSON(inKeyOrder(setupRows))
	}
	return inKeyOrder(placed), files, err
}

func inKeyOrder[K cmp.Ordered](cases map[K]rundata.Case) (ordered []rundata.Case) {
	for _, key := range slices.Sorted(maps.Keys(cases)) {
		ordered = append(ordered, cases[key])
	}
	return ordered
}
