package scripts

import (
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/forklab/forklab/internal/base/canon"
	"github.com/forklab/forklab/internal/minds/folder"
	"github.com/forklab/forklab/scenarios"
)

// TestsPrefix marks the `files` of a `run` expectation among a manifest's code.
const TestsPrefix = "the tests in "

// Expectations lists those of some stimuli and of a whole fork, with all that `any` and `not` hold.
func Expectations(stimuli []scenarios.Stimulus, overall []scenarios.Expectation) []scenarios.Expectation {
	all := slices.Clone(overall)
	for _, stimulus := range stimuli {
		all = append(all, stimulus.Expect...)
	}
	for i := 0; i < len(all); i++ {
		all = append(all, all[i].Of...)
	}
	return all
}

// Tests lists the `files` of a scenario's `run` expectations, as its cases fill them in.
func Tests(s *scenarios.Scenario) []string {
	hasFiles := func(e scenarios.Expectation) bool { return e.Files != "" }
	if !slices.ContainsFunc(Expectations(s.Stimuli, s.Expect), hasFiles) {
		return nil
	}
	paths := map[string]bool{}
	for _, c := range s.Cases {
		// Loading has refused a script that cannot be filled in.
		script, _ := s.Script(c, 1)
		for _, e := range Expectations(script.Stimuli, script.Expect) {
			if hasFiles(e) {
				paths[filepath.Clean(e.Files)] = true
			}
		}
	}
	return slices.Sorted(maps.Keys(paths))
}

// Files lists the `files` of a scenario's mind and expectations, with those of its setup and its warm-up.
func Files(scenario *scenarios.Scenario) []string {
	paths := map[string]bool{}
	// Loading has refused a script that cannot be filled in.
	note := func(script scenarios.Script, _ error) {
		paths[script.Files] = true
		for _, e := range Expectations(script.Stimuli, script.Expect) {
			paths[e.Files] = true
		}
	}
	for s := scenario; s != nil; s = s.Warmup {
		// Only a mind in another process has a folder.
		if s.Mind.Program == nil && s.Mind.Command == nil {
			continue
		}
		for trial := 1; trial <= s.Trials; trial++ {
			for _, c := range s.Cases {
				note(s.Script(c, trial))
			}
			for i := 0; s.Setup != nil && i < len(s.Setup.Cases); i++ {
				note(s.SetupScript(s.Setup.Cases[i], trial))
			}
		}
	}
	delete(paths, "")
	return slices.Sorted(maps.Keys(paths))
}

// DigestOfTests covers a file or a folder of them, less the caches that running them leaves.
func DigestOfTests(dir, tests string) string {
	if !filepath.IsAbs(tests) {
		tests = filepath.Join(dir, tests)
	}
	tests, _ = filepath.EvalSymlinks(tests)
	var fields []string
	_ = filepath.WalkDir(tests, func(path string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil:
		case entry.IsDir() && (folder.IsTransient(path, entry) || entry.Name() == ".pytest_cache"):
			return fs.SkipDir
		case entry.Type().IsRegular():
			digest, _ := read(path)
			fields = append(fields, strings.TrimPrefix(path, tests), digest)
		case !entry.IsDir():
			target, _ := os.Readlink(path)
			fields = append(fields, strings.TrimPrefix(path, tests), target)
		}
		return nil
	})
	return canon.Digest(fields...)
}
