package main

import (
	"cmp"
	"crypto/rand"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/urfave/cli/v2"

	"github.com/forklab/forklab/internal/reports/terminal"
	"github.com/forklab/forklab/internal/runs/rundata"
	"github.com/forklab/forklab/runs"
	"github.com/forklab/forklab/scenarios"
)

// givenFlags spells out the flags that a command was given, but for some.
func givenFlags(c *cli.Context, except ...string) (words []string) {
	for _, f := range c.Command.Flags {
		name := f.Names()[0]
		if !c.IsSet(name) || slices.Contains(except, name) {
			continue
		}
		values := []string{fmt.Sprint(c.Value(name))}
		if _, isList := f.(*cli.StringSliceFlag); isList {
			values = c.StringSlice(name)
		}
		for _, value := range values {
			words = append(words, "--"+name+"="+value)
		}
	}
	return words
}

// newInvocation is what each run of a command remembers of it, so that resume can finish them all.
func newInvocation(c *cli.Context, all []*scenarios.Scenario, reused *runs.Run) *runs.Invocation {
	in := &runs.Invocation{ID: rand.Text(), Command: c.Command.Name, Flags: givenFlags(c, "store", "reuse", "format")}
	if reused != nil {
		in.Flags = append(in.Flags, "--reuse="+absolute(reused.Dir))
	}
	for _, s := range all {
		in.Scenarios = append(in.Scenarios, absolute(s.Path))
	}
	return in
}

// asInvoked returns the context that an earlier command had, with the flags of this resume in place of its own.
func asInvoked(c *cli.Context, in *runs.Invocation) (*cli.Context, error) {
	command := c.App.Command(in.Command)
	if command == nil {
		return nil, fmt.Errorf("the run was made by `forklab %s`, which this build lacks; upgrade forklab", in.Command)
	}
	set := flag.NewFlagSet(in.Command, flag.ContinueOnError)
	for _, f := range command.Flags {
		if err := f.Apply(set); err != nil {
			return nil, err
		}
	}
	words := slices.Concat(in.Flags, givenFlags(c), []string{"--store=" + c.String("store")})
	for _, word := range words {
		name, value, _ := strings.Cut(strings.TrimPrefix(word, "--"), "=")
		if set.Lookup(name) == nil {
			continue
		}
		if err := set.Set(name, value); err != nil {
			return nil, fmt.Errorf("the run's manifest has the flag %s: %w", word, err)
		}
	}
	invoked := cli.NewContext(c.App, set, c)
	invoked.Command = command
	return invoked, nil
}

// runsOf returns the run of each of an invocation's scenarios, or nil for one that has none.
func runsOf(c *cli.Context, member *runs.Run) []*runs.Run {
	in := member.Invocation
	all := make([]*runs.Run, max(len(in.Scenarios), in.Index+1))
	// The run may have been named by its folder, in another store than this command's.
	for _, store := range []runs.Store{{Dir: filepath.Dir(filepath.Dir(absolute(member.Dir)))}, lab(c).Store} {
		for run, err := range store.All() {
			if err == nil && run.Invocation != nil && run.Invocation.ID == in.ID && uint(run.Invocation.Index) < uint(len(all)) {
				all[run.Invocation.Index] = cmp.Or(all[run.Invocation.Index], run)
			}
		}
	}
	all[in.Index] = member
	return all
}

// nearby shortens an absolute path that lies under the working folder.
func nearby(path string) string {
	here, _ := os.Getwd()
	if short, err := filepath.Rel(here, path); err == nil && filepath.IsLocal(short) {
		return short
	}
	return path
}

// commandLine is the running command for one scenario, with some more words.
func commandLine(c *cli.Context, path string, more ...string) string {
	words := []string{"forklab", c.Command.Name, terminal.Quote(path)}
	for _, word := range givenFlags(c, "reuse", "store") {
		name, value, _ := strings.Cut(word, "=")
		if value == "true" || value == "false" {
			words = append(words, word)
		} else {
			words = append(words, name, terminal.Quote(value))
		}
	}
	if store := c.String("store"); store != cmp.Or(os.Getenv("FORKLAB_STORE"), defaultStore) {
		words = append(words, "--store", terminal.Quote(store))
	}
	return strings.Join(append(words, more...), " ")
}

// offerReuse speaks just before an answer is paid for again.
func offerReuse(c *cli.Context, path string) func(*runs.Run, int) {
	return func(earlier *runs.Run, answers int) {
		notef("note: the run %s (%s) holds answers that are about to be paid for again, and %d in all; to take them, stop this and run:\n  %s",
			earlier.ID, earlier.Status, answers, commandLine(c, path, "--reuse", earlier.ID))
		if earlier.Status != runs.Done && earlier.Command == c.Command.Name && earlier.Scenario != nil && earlier.Command != "why" && earlier.Command != "blame" {
			notef("or finish that run with `forklab resume %s`", earlier.ID)
		}
	}
}

// reusedRun returns the run that --reuse names, if any, and says what of it is lost.
func reusedRun(c *cli.Context) (*runs.Run, error) {
	if !c.IsSet("reuse") {
		return nil, nil
	}
	run, err := lab(c).Store.Find(c.String("reuse"))
	if err != nil {
		return nil, err
	}
	warnOfUngathered(run)
	journal, skipped, err := rundata.Salvage(run)
	if err != nil {
		return nil, err
	}
	defer journal.Close()
	if len(skipped) > 0 {
		const maxShown = 10
		lines := strings.Trim(fmt.Sprint(skipped[:min(len(skipped), maxShown)]), "[]")
		notef("warning: %s is damaged; its %d intact answers are taken, and what these lines held is skipped (%d in all): %s",
			rundata.JournalPath(run), len(journal.Keys()), len(skipped), strings.ReplaceAll(lines, " ", ", "))
	}
	return run, nil
}
