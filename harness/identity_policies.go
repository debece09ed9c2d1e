package harness

import (
	"context"
	"slices"

	"github.com/forklab/forklab/internal/base/canon"
	"github.com/forklab/forklab/internal/runs/rundata"
	"github.com/forklab/forklab/minds"
	"github.com/forklab/forklab/scenarios"
)

const (
	policiesKey = settingsPrefix + "policies"
	noPolicies  = "none"
)

func inheritsPolicies(s *scenarios.Scenario) bool { return slices.Contains(s.Inherit, "policies") }

func isPolicy(row minds.Row) bool { return row.Kind == "policy" }

func (f *fork) policies() []minds.Row { return filter(f.rows(), isPolicy) }

// policyDigest does not depend on the order in which they were set.
func policyDigest(policies []minds.Row) string {
	if len(policies) == 0 {
		return noPolicies
	}
	var digests []string
	for _, row := range policies {
		digests = append(digests, canon.Digest(row.Key, row.Text))
	}
	slices.Sort(digests)
	return canon.Digest(digests...)
}

// startingPolicies are those that a scenario's forks get from its snapshot. A mind
// that cannot start has none here, and fails in its forks.
func startingPolicies(s *scenarios.Scenario) (policies []minds.Row) {
	if s.Snapshot == nil || !inheritsPolicies(s) || s.Warmup != nil && !inheritsPolicies(s.Warmup) {
		return nil
	}
	f, err := loneFork(s, s.Variants[0], rundata.Main, scenarios.Case{}, 1, s.Snapshot)
	if err != nil {
		return nil
	}
	defer func() { _ = f.close() }()
	_ = guard(func() error {
		_, err := f.awake(context.Background())
		policies = f.policies()
		return err
	})
	return policies
}
