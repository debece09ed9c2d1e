// Package rules lets what was recorded replay by the rules of its day.
//
// A fix that changes a request's bytes, how an answer is read or shared, or a
// built-in mind's events is a row of the table below. A run's identity names the
// versions that it went by, and a file that names none goes by version 1.
package rules

import (
	"context"
	"strconv"
	"sync"
)

// A Rule is one mended behaviour, which holds from a version of some part on.
type Rule struct {
	part  string
	since int
	// flaw says what went wrong before, for a report on an older recording.
	flaw string
}

var table []Rule

func rule(part string, since int, flaw string) Rule {
	r := Rule{part, since, flaw}
	table = append(table, r)
	return r
}

// The table. Rows are added and never changed, and each has a recording of the release before it as its test.
var (
	JudgeGradeLine = rule("judge", 2, "the end of a judge's sentence is read as its grade")
	JudgeOwnParams = rule("judge", 2, "the mind's response format and tools are sent for the judge and the simulated user")
	JudgeNoThought = rule("judge", 2, "the judge is shown the reasoning that starts a reply")

	CognitiveFittingAnswer = rule("cognitive", 2, "the cognitive mind answers with a guess or a fact that is not what was asked for")
	CognitiveGist          = rule("cognitive", 2, "the cognitive mind misses the answer to a yes-or-no question that is worded differently")
	CognitiveProfileName   = rule("cognitive", 2, "the cognitive mind ignores the name in its profile")
	SelfViewVersions       = rule("self", 2, "the view of self lacks the commit that last changed each commitment")

	FinishReasons = rule("answers", 2, "a reply that its server gave up on, or ended for an unknown reason, counts as whole")
	NestedParams  = rule("requests", 2, "a map in `params` replaces the whole of the request's own")
	OwnReasoning  = rule("requests", 2, "a built-in mind drops the reasoning that came with its tool calls")
	MaskedSharing = rule("sharing", 2, "variants whose requests differ only under a mask share an answer")

	OwnConversations = rule("state", 2, "forks that name the same `conversation` share it")
	MakersModel      = rule("state", 2, "a request that names no model goes to the default one, and not to the maker of what it builds on")
	RefusalsCount    = rule("refusals", 2, "a request that the recorder refused goes unnoticed if the program swallows the error")
)

// A Set is the versions that one run goes by. The nil Set is today's.
type Set struct {
	versions map[string]int
	met      sync.Map
}

func key(part string) string { return "version." + part }

// Of returns the rules that a runtime identity names.
func Of(identity map[string]string) *Set {
	s := &Set{versions: map[string]int{}}
	for _, r := range table {
		version, _ := strconv.Atoi(identity[key(r.part)])
		s.versions[r.part] = max(version, 1)
	}
	return s
}

// Predates reports whether the old behaviour holds. Ask only where the rule
// would change the result: Flaws then lists what matters to this run alone.
func (s *Set) Predates(r Rule) bool {
	if s == nil || s.versions[r.part] >= r.since {
		return false
	}
	s.met.Store(r, true)
	return true
}

// Flaws describes the old behaviours that the run has met.
func (s *Set) Flaws() (flaws []string) {
	if s == nil {
		return nil
	}
	for _, r := range table {
		if _, met := s.met.Load(r); met {
			flaws = append(flaws, r.flaw)
		}
	}
	return flaws
}

// Name writes the versions into a runtime identity.
func (s *Set) Name(identity map[string]string) {
	latest := map[string]int{}
	for _, r := range table {
		latest[r.part] = max(latest[r.part], r.since)
	}
	for part, version := range latest {
		if s != nil {
			version = min(version, s.versions[part])
		}
		identity[key(part)] = strconv.Itoa(version)
	}
}

type contextKey struct{}

// With carries a Set to the minds, whose public interface has no place for one.
func With(ctx context.Context, s *Set) context.Context {
	return context.WithValue(ctx, contextKey{}, s)
}

// From returns the Set that ctx carries, or today's.
func From(ctx context.Context) *Set {
	s, _ := ctx.Value(contextKey{}).(*Set)
	return s
}
