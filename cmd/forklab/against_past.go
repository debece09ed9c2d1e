package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/urfave/cli/v2"

	"github.com/forklab/forklab/cmd/forklab/internal/gitref"
	"github.com/forklab/forklab/internal/analysis/gate"
	"github.com/forklab/forklab/internal/base/canon"
	"github.com/forklab/forklab/internal/base/problem"
	"github.com/forklab/forklab/internal/base/tree"
	"github.com/forklab/forklab/internal/harness/scripts"
	"github.com/forklab/forklab/internal/runs/rundata"
	"github.com/forklab/forklab/scenarios"
)

// past is the scenarios and recordings at the ref of --against.
type past struct {
	gitref.Mirror
	c *cli.Context
}

func openPast(c *cli.Context) (past, error) {
	dir, err := os.MkdirTemp("", "forklab-ref-")
	return past{gitref.Mirror{Ref: gitref.New(c.String("against")), Dir: dir}, c}, err
}

func (p past) close() { _ = os.RemoveAll(p.Dir) }

// goneScenarios lists those that the ref has in the checked folders, and that are not checked.
func (p past) goneScenarios(args []string, all []*scenarios.Scenario) (gone []string, err error) {
	checked := map[string]bool{}
	for _, s := range all {
		checked[absolute(s.Path)] = true
	}
	unchecked := func(path string) bool { return !checked[absolute(path)] }
	folders := map[string]string{}
	for _, path := range args {
		if info, err := os.Stat(path); err != nil || !info.IsDir() {
			path = filepath.Dir(path)
		}
		folders[absolute(path)] = path
	}
	for _, folder := range slices.Sorted(maps.Values(folders)) {
		// To name all of a folder's scenarios, as a shell's pattern does, is to name the folder.
		if now, _, _ := scenarios.Find(folder); slices.ContainsFunc(now, unchecked) {
			continue
		}
		if err := p.CopyFolder(p.c.Context, folder); err != nil {
			return nil, err
		}
		// Find fails where the ref has no scenario, and then none is gone.
		before, _, _ := scenarios.Find(p.Path(folder))
		for _, copied := range before {
			if path := filepath.Join(folder, filepath.Base(copied)); unchecked(path) {
				gone = append(gone, path)
			}
		}
	}
	return gone, nil
}

// baseline has no Log if the scenario had no recording at the ref.
func (p past) baseline(s *scenarios.Scenario) (gate.Baseline, error) {
	baseline := gate.Baseline{Name: p.Ref.Name}
	text, err := p.Ref.Read(p.c.Context, s.Path)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return baseline, err
	}
	written := tree.ParseYAML(text, s.Path, new(problem.List))
	// The ref's own scenario says where its recording was, so that moving the file loses no baseline.
	paths := []string{s.Recording}
	if name := written.Get("recording"); name.IsScalar() && !filepath.IsAbs(name.Text) {
		paths = slices.Insert(paths, 0, filepath.Join(filepath.Dir(s.Path), name.Text))
	} else if err == nil && name == nil {
		paths = slices.Insert(paths, 0, strings.TrimSuffix(s.Path, filepath.Ext(s.Path))+".recording.jsonl")
	}
	if target, err := filepath.EvalSymlinks(s.Recording); err == nil {
		paths = append(paths, target)
	}
	for _, path := range paths {
		data, err := p.Ref.Read(p.c.Context, path)
		if errors.Is(err, fs.ErrNotExist) {
			continue
		}
		if err != nil {
			return baseline, err
		}
		if baseline.Log, err = rundata.ParseRecording(p.Ref.Name+":"+path, data); err != nil {
			return baseline, err
		}
		baseline.Files, err = p.files(s, written)
		return baseline, err
	}
	return baseline, nil
}

func (p past) files(s *scenarios.Scenario, written *tree.Node) (*gate.Files, error) {
	files := &gate.Files{Trials: s.Trials, Now: expectationsOf(s)}
	for _, v := range s.Variants {
		files.Variants = append(files.Variants, v.Name)
	}
	for _, c := range s.Cases {
		files.Cases = append(files.Cases, c.ID)
	}
	load := sync.OnceValues(func() (gate.Written, error) { return p.expectations(s.Path, written) })
	files.Before = func(id rundata.ForkID) (map[string][]string, error) {
		before, err := load()
		if err != nil {
			return nil, fmt.Errorf("its recording has no digests of them, and %w", err)
		}
		return before(id)
	}
	for _, path := range scorerFiles(s) {
		edited, err := p.Ref.Edited(p.c.Context, path)
		if err != nil {
			return nil, err
		}
		if edited {
			files.EditedScorers = append(files.EditedScorers, path)
		}
	}
	for _, tests := range scripts.Tests(s) {
		if !filepath.IsAbs(tests) {
			tests = filepath.Join(filepath.Dir(s.Path), tests)
		}
		edited, err := p.Ref.EditedUnder(p.c.Context, tests)
		if err != nil {
			return nil, err
		}
		files.EditedScorers = append(files.EditedScorers, edited...)
	}
	return files, nil
}

// expectations loads a scenario as it was at the ref.
func (p past) expectations(path string, written *tree.Node) (gate.Written, error) {
	if cases := written.Get("cases"); cases.IsScalar() && filepath.IsAbs(cases.Text) {
		return nil, fmt.Errorf("its cases, in %s, are not read from git", cases.Text)
	}
	if err := p.CopyWithParts(p.c.Context, path); err != nil {
		return nil, fmt.Errorf("%s cannot be read there (%w)", path, err)
	}
	s, err := lab(p.c).Load(p.Path(path))
	if err != nil {
		first, _, _ := strings.Cut(err.Error(), "\n")
		folder := p.Path(filepath.Dir(path)) + string(filepath.Separator)
		return nil, fmt.Errorf("its scenario does not load from git (%s)", strings.NewReplacer(folder, "", p.Dir, "").Replace(first))
	}
	return expectationsOf(s), nil
}

func expectationsOf(s *scenarios.Scenario) gate.Written {
	rows := map[rundata.ForkID]scenarios.Case{}
	for _, c := range s.Cases {
		rows[rundata.ForkID{Phase: rundata.Main, Case: c.ID}] = c
	}
	if s.Setup != nil {
		for _, c := range s.Setup.Cases {
			rows[rundata.ForkID{Phase: rundata.Setup, Case: c.ID}] = c
		}
	}
	return func(id rundata.ForkID) (map[string][]string, error) {
		row, known := rows[rundata.ForkID{Phase: id.Phase, Case: id.Case}]
		switch {
		case id.Phase == rundata.Warmup && s.Warmup != nil:
			return digestsOf(s.Warmup.Script(s.Warmup.Cases[0], id.Trial))
		case !known:
			return nil, nil
		case id.Phase == rundata.Setup:
			return digestsOf(s.SetupScript(row, id.Trial))
		}
		return digestsOf(s.Script(row, id.Trial))
	}
}

func digestsOf(script scenarios.Script, err error) (map[string][]string, error) {
	digests := map[string][]string{}
	for _, stimulus := range append(script.Stimuli, scenarios.Stimulus{Expect: script.Expect}) {
		for _, e := range stimulus.Expect {
			// Results hold the name themselves.
			e.Name = ""
			data, failure := json.Marshal(e)
			if failure != nil {
				return nil, failure
			}
			digests[stimulus.ID] = append(digests[stimulus.ID], canon.Digest(string(canon.Append(nil, data))))
		}
	}
	return digests, err
}

// scorerFiles lists the files that the scorers' commands name. One that is also the mind's is left out, since that is under test.
func scorerFiles(s *scenarios.Scenario) (paths []string) {
	underTest := s.Mind.Command
	if program := s.Mind.Program; program != nil {
		underTest = slices.Concat(program.Run, program.Continue)
	}
	for _, e := range scripts.Expectations(s.Stimuli, s.Expect) {
		var command []string
		if e.Kind != "command" && e.Kind != "run" || json.Unmarshal(e.Data, &command) != nil {
			continue
		}
		for _, word := range command {
			path := filepath.Join(filepath.Dir(s.Path), word)
			if info, err := os.Stat(path); err == nil && info.Mode().IsRegular() && !slices.Contains(underTest, word) {
				paths = append(paths, path)
			}
		}
	}
	slices.Sort(paths)
	return slices.Compact(paths)
}
