package harness

import (
	"cmp"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/forklab/forklab/harness/internal/grade"
	"github.com/forklab/forklab/internal/base/build"
	"github.com/forklab/forklab/internal/base/canon"
	"github.com/forklab/forklab/internal/base/rules"
	"github.com/forklab/forklab/runs"
	"github.com/forklab/forklab/scenarios"
)

// digestVersion names the rules by which requests and events are hashed.
const digestVersion = "1"

const (
	settingsPrefix = "settings."
	gradersKey     = "version.graders"
)

// identity names all that can change a run's events apart from its stimuli and the models' answers.
func identity(s *scenarios.Scenario, inForce *rules.Set) map[string]string {
	zone, _ := time.Date(2000, 1, 1, 0, 0, 0, 0, time.Local).Zone()
	id := build.Identity()
	id["timezone"] = zone
	id["version.digests"] = digestVersion
	id[gradersKey] = grade.Version
	for part, version := range s.Kind.Spec().Versions {
		id["version."+part] = version
	}
	inForce.Name(id)
	fields := map[string][]string{}
	for _, v := range s.Variants {
		flat := flatSettings(v)
		for _, path := range slices.Sorted(maps.Keys(flat)) {
			group, _, _ := strings.Cut(path, ".")
			fields[group] = append(fields[group], v.Name, path, flat[path])
		}
	}
	for group, values := range fields {
		id[settingsPrefix+group] = canon.Digest(values...)
	}
	id[policiesKey] = policyDigest(startingPolicies(s))
	if s.Snapshot != nil {
		id[settingsPrefix+"snapshot"] = s.Snapshot.Checksum
	}
	return id
}

// keepSettingsIdentity is for a replay, whose scenario is the original's as far as that ran it.
func keepSettingsIdentity(id, original map[string]string) {
	maps.DeleteFunc(id, func(key, _ string) bool { return strings.HasPrefix(key, settingsPrefix) })
	for key, value := range original {
		if strings.HasPrefix(key, settingsPrefix) {
			id[key] = value
		}
	}
}

func compatibility(recorded, current map[string]string) (string, []canon.Difference) {
	if len(recorded) == 0 {
		return "unknown", nil
	}
	var changes []canon.Difference
	all := maps.Clone(recorded)
	maps.Copy(all, current)
	for _, key := range slices.Sorted(maps.Keys(all)) {
		// A run that names no policies is from before a scenario could inherit any.
		if key == policiesKey && recorded[key] == "" && current[key] == noPolicies {
			continue
		}
		if recorded[key] != current[key] {
			changes = append(changes, canon.Difference{Path: key, Was: cmp.Or(recorded[key], canon.Absent), Now: cmp.Or(current[key], canon.Absent)})
		}
	}
	if changes == nil {
		return "exact-candidate", nil
	}
	return "different-build", changes
}

// judgeReproducibility compares a finished run with the last finished one of the same definition.
func (l Lab) judgeReproducibility(m *runs.Manifest) {
	if m.Reproducibility, m.Previous = "", ""; m.Status != runs.Done {
		return
	}
	m.Reproducibility = "single-run"
	for previous, err := range l.Store.All() {
		if err != nil || previous.ID >= m.ID || previous.Definition != m.Definition || previous.Status != runs.Done {
			continue
		}
		switch m.Previous = previous.ID; {
		case m.Totals.LiveCalls == 0 && m.Totals.Outcome == previous.Totals.Outcome:
			m.Reproducibility = "reproduced"
		case m.Totals.LiveCalls > 0 || previous.Totals.LiveCalls > 0 && previous.Command != "record" && m.Command != "replay":
			m.Reproducibility = "nondeterministic-substrate"
		default:
			m.Reproducibility = "diverged"
		}
		return
	}
}

// modelIDs names the real models behind a recording.
func modelIDs(s *scenarios.Scenario) map[string][]string {
	ids := map[string][]string{}
	variants := append(slices.Clone(s.Variants), s.Base)
	if s.Warmup != nil {
		variants = append(variants, s.Warmup.Variants...)
	}
	for _, v := range variants {
		for name, model := range v.Models {
			if !slices.Contains(ids[name], model.ID) {
				ids[name] = append(ids[name], model.ID)
			}
		}
	}
	return ids
}
