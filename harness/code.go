package harness

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/forklab/forklab/internal/base/build"
	"github.com/forklab/forklab/internal/base/rules"
	"github.com/forklab/forklab/internal/harness/scripts"
	"github.com/forklab/forklab/internal/minds/program"
	"github.com/forklab/forklab/internal/runs/rundata"
	"github.com/forklab/forklab/minds"
	"github.com/forklab/forklab/runs"
	"github.com/forklab/forklab/scenarios"
)

// ErrMixedCode is the refusal to count forks of two versions of an agent or a scorer in one run.
var ErrMixedCode = errors.New("one run would mix the results of different code")

const (
	versionPrefix = "version."
	agentKey      = versionPrefix + "agent"
)

// codeOf has a digest of each source file of the programs that a resolved scenario starts in dir, and of its tests.
func codeOf(s *scenarios.Scenario, resolved []byte, dir string) map[string]string {
	code := map[string]string{}
	maps.Copy(code, scripts.Of(dir, resolved))
	for _, tests := range scripts.Tests(s) {
		code[scripts.TestsPrefix+tests] = scripts.DigestOfTests(dir, tests)
	}
	if len(code) == 0 {
		return nil
	}
	return code
}

// codeChanges says how the code behind two parts of one run differs. Of their identities, it compares the keys that counts accepts.
func codeChanges(was, now *runs.Manifest, counts func(key string) bool) (changes []string) {
	for _, file := range slices.Sorted(maps.Keys(was.Code)) {
		switch {
		case was.Code[file] == now.Code[file]:
		case !strings.HasPrefix(file, scripts.TestsPrefix):
			changes = append(changes, file+" differs")
		// A part of a run knows only the tests of its own cases.
		case now.Code[file] != "":
			changes = append(changes, file+" differ")
		}
	}
	_, differences := compatibility(was.Identity, now.Identity)
	for _, d := range differences {
		switch {
		case !counts(d.Path):
		case d.Path != agentKey:
			changes = append(changes, fmt.Sprintf("%s is %s, not %s", d.Path, d.Now, d.Was))
		case len(changes) == 0:
			changes = append(changes, "a file that the agent's command names differs")
		}
	}
	return changes
}

// isCompiledIn reports whether a mind is a Go program's own, whose code only the build names.
func (l Lab) isCompiledIn(mind string) bool {
	isNamed := func(kind minds.Kind) bool { return kind.Spec().Name == mind }
	return slices.ContainsFunc(l.Minds, isNamed) || mind != inAnotherProcess && mind != program.Name && !slices.ContainsFunc(builtInKinds(), isNamed)
}

// shardChanges is codeChanges for two shards.
func (l Lab) shardChanges(first, other *runs.Run) []string {
	was := first.Manifest
	// The first release did not list the files.
	if other.Code == nil {
		was.Code = nil
	}
	changes := codeChanges(&was, &other.Manifest, func(key string) bool { return strings.HasPrefix(key, versionPrefix) })
	if l.isCompiledIn(gjson.GetBytes(first.Scenario, "mind.name").Str) {
		changes = append(changes, build.Between(other.Identity, first.Identity)...)
	}
	return changes
}

func markMixed(m *runs.Manifest, changes []string) {
	for _, change := range changes {
		if !slices.Contains(m.MixedCode, change) {
			m.MixedCode = append(m.MixedCode, change)
			m.Notes = append(m.Notes, "this run mixes the results of different code: "+change)
		}
	}
}

// codeNow is what a run's manifest would say of its code if it began today.
func codeNow(run *runs.Run, s *scenarios.Scenario) *runs.Manifest {
	return &runs.Manifest{Identity: identity(s, rules.Of(run.Identity)), Code: codeOf(s, run.Scenario, run.ScenarioDir)}
}

// admitCode refuses to go on with a run whose code has changed, unless that is allowed
// or all its forks have failed. It returns what the run's manifest must then say, if anything.
func (l Lab) admitCode(run *runs.Run, s *scenarios.Scenario, allowed bool) (amend func(*runs.Manifest), err error) {
	now := codeNow(run, s)
	isCompiledIn := l.isCompiledIn(s.Mind.Name)
	// A built-in mind goes on by the rules that the run began with.
	isMinds := func(key string) bool {
		part, isVersion := strings.CutPrefix(key, versionPrefix)
		return run.Identity[key] != "" && (key == agentKey || isCompiledIn && isVersion && s.Kind.Spec().Versions[part] != "")
	}
	changes := codeChanges(&run.Manifest, now, isMinds)
	if isCompiledIn {
		changes = append(changes, build.Differences(run.Identity)...)
	}
	isRegraded := run.Identity[gradersKey] != now.Identity[gradersKey]
	if len(changes) == 0 && !isRegraded {
		return nil, nil
	}
	ended, done, err := countForks(run)
	if err != nil {
		return nil, err
	}
	if len(changes) > 0 && !allowed && (done > 0 || ended == 0) {
		return nil, fmt.Errorf("%w, since the run %s began: %s; put that back, or start again with `--reuse %[2]s`, which pays for no answer twice; `--allow-mixed-code` goes on, and marks the run",
			ErrMixedCode, run.ID, strings.Join(changes, ", "))
	}
	return func(m *runs.Manifest) {
		if done > 0 {
			markMixed(m, changes)
		}
		if done > 0 && isRegraded {
			m.Notes = append(m.Notes, "the forks that ended before the resume were graded by another version of forklab; `forklab run` with `--reuse` grades them all alike")
		}
		m.Code = now.Code
		maps.DeleteFunc(m.Identity, func(key, _ string) bool { return isCompiledIn && build.Names(key) })
		for key, value := range now.Identity {
			if isMinds(key) || key == gradersKey || isCompiledIn && build.Names(key) {
				m.Identity[key] = value
			}
		}
	}, nil
}

func countForks(run *runs.Run) (ended, done int, err error) {
	journal, err := rundata.OpenJournal(run)
	if err != nil {
		return 0, 0, err
	}
	defer journal.Close()
	for _, id := range journal.Forks() {
		fork, err := journal.Fork(id)
		if err != nil {
			return 0, 0, err
		}
		ended++
		if fork.Status == runs.Done {
			done++
		}
	}
	return ended, done, nil
}
