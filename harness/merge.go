package harness

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/forklab/forklab/internal/runs/rundata"
	"github.com/forklab/forklab/recorder"
	"github.com/forklab/forklab/runs"
)

// mergeFailed is the reason for the forks that a merge did not get to.
const mergeFailed = "the merge failed"

// MergeOptions adjust a merge.
type MergeOptions struct {
	// AllowMixedCode joins shards although their agents or scorers differ, and marks the run.
	AllowMixedCode bool
	// Invocation is stored with the run.
	Invocation *runs.Invocation
}

// Merge joins the shards of one plan into a new run in the store.
func (l Lab) Merge(shards ...*runs.Run) (*runs.Run, error) {
	return l.MergeWith(MergeOptions{}, shards...)
}

// MergeWith is Merge with options. If it is cut off, Resume does it again, from the same shards.
func (l Lab) MergeWith(options MergeOptions, shards ...*runs.Run) (*runs.Run, error) {
	parts, err := openShards(shards)
	defer parts.close()
	if err != nil {
		return nil, err
	}
	m, err := l.mergedManifest(parts.shards, options)
	if err != nil {
		return nil, err
	}
	cases, files, err := mergedInputs(parts.shards)
	if err != nil {
		return nil, err
	}
	writer, err := rundata.Create(l.Store, m, cases, files)
	if err != nil {
		return nil, err
	}
	return l.absorb(writer, parts)
}

func (l Lab) mergeAgain(run *runs.Run) (*runs.Run, error) {
	var shards []*runs.Run
	for _, dir := range run.Merging {
		shard, err := runs.Open(dir)
		if err != nil {
			return nil, fmt.Errorf("the run %s is a merge that was cut off, and a shard cannot be read: %w; merge the shards again from where they are now", run.ID, err)
		}
		shards = append(shards, shard)
	}
	parts, err := openShards(shards)
	defer parts.close()
	if err != nil {
		return nil, err
	}
	m, err := l.mergedManifest(parts.shards, MergeOptions{AllowMixedCode: run.MixedCode != nil})
	if err != nil {
		return nil, err
	}
	if m.Definition != run.Definition {
		return nil, fmt.Errorf("the shards of the run %s have been replaced by others; merge those", run.ID)
	}
	markMixed(&run.Manifest, m.MixedCode)
	writer, err := rundata.Restart(run)
	if err != nil {
		return nil, err
	}
	return l.absorb(writer, parts)
}

// shardSet is all shards of a plan, in order, with their journals open.
type shardSet struct {
	shards   []*runs.Run
	journals []*rundata.Log
	warmup   *rundata.Fork
}

// openShards returns a set to close even after an error.
func openShards(shards []*runs.Run) (set *shardSet, err error) {
	set = &shardSet{}
	if err := checkShards(shards); err != nil {
		return set, err
	}
	set.shards = slices.SortedFunc(slices.Values(shards), func(a, b *runs.Run) int { return a.Plan.Shard.Index - b.Plan.Shard.Index })
	for _, shard := range set.shards {
		journal, err := rundata.OpenJournal(shard)
		if err != nil {
			return set, err
		}
		set.journals = append(set.journals, journal)
	}
	set.warmup, err = commonWarmup(set.shards, set.journals)
	return set, err
}

func (s *shardSet) close() {
	for _, journal := range s.journals {
		journal.Close()
	}
}

func (l Lab) mergedManifest(shards []*runs.Run, options MergeOptions) (runs.Manifest, error) {
	first := shards[0]
	m := first.Manifest
	m.Definition = first.Plan.Shard.Definition
	m.Plan.Filtered = first.Plan.Shard.Filtered
	m.Plan.Shard = nil
	m.Totals = runs.Totals{}
	m.Invocation = options.Invocation
	m.Notes = slices.Clone(m.Notes)
	m.MixedCode = slices.Clone(m.MixedCode)
	for _, shard := range shards {
		changes := l.shardChanges(first, shard)
		if len(changes) > 0 && shard != first && !options.AllowMixedCode {
			return m, fmt.Errorf("%w, between %s and %s: %s; run the older shards again with `--reuse`, which pays for no answer twice; `--allow-mixed-code` merges them, and marks the run",
				ErrMixedCode, first.Dir, shard.Dir, strings.Join(changes, ", "))
		}
		markMixed(&m, slices.Concat(shard.MixedCode, changes))
		dir, _ := filepath.Abs(shard.Dir)
		m.Merging = append(m.Merging, dir)
	}
	return m, nil
}

func (l Lab) absorb(writer *rundata.Writer, parts *shardSet) (_ *runs.Run, err error) {
	if parts.warmup != nil {
		err = writer.AppendFork(parts.warmup)
	}
	for _, journal := range parts.journals {
		if err == nil {
			err = writer.Absorb(journal)
		}
	}
	run, finishErr := writer.Finish(mergeFailed, func(m *runs.Manifest) {
		if err == nil {
			m.Merging = nil
		}
		l.judgeReproducibility(m)
	})
	if err := cmp.Or(err, finishErr); err != nil {
		return nil, &BrokenError{writer.ID, err}
	}
	return run, nil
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
