package server

import (
	"slices"
	"sync"

	"github.com/forklab/forklab/internal/reports/present"
	"github.com/forklab/forklab/internal/runs/rundata"
	"github.com/forklab/forklab/runs"
)

// cachedRuns is how many runs keep their report and their journal's index in memory.
const cachedRuns = 4

// viewCache makes paging through a large run cost a page, not the run.
type viewCache struct {
	mutex sync.Mutex
	// entries are in the order of their last use.
	entries []*cachedRun
}

type cachedRun struct {
	// version changes when the run does.
	version string

	mutex   sync.Mutex
	view    *present.Overview
	journal *rundata.Log
	cases   map[string]rundata.Case
	// reviews is their stamp as of the view.
	reviews string
}

// use calls action with sole use of what is cached of a run.
func (c *viewCache) use(run *runs.Run, action func(*cachedRun) error) error {
	if !run.Ended() {
		passing := &cachedRun{}
		defer passing.release()
		return action(passing)
	}
	entry := c.entry(run.Dir + run.Finished.String())
	entry.mutex.Lock()
	defer entry.mutex.Unlock()
	return action(entry)
}

func (c *viewCache) entry(version string) *cachedRun {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	entry := &cachedRun{version: version}
	if i := slices.IndexFunc(c.entries, func(e *cachedRun) bool { return e.version == version }); i >= 0 {
		entry = c.entries[i]
		c.entries = slices.Delete(c.entries, i, i+1)
	}
	if c.entries = append(c.entries, entry); len(c.entries) > cachedRuns {
		go c.entries[0].release()
		c.entries = slices.Delete(c.entries, 0, 1)
	}
	return entry
}

func (e *cachedRun) release() {
	e.mutex.Lock()
	defer e.mutex.Unlock()
	e.journal.Close()
	e.journal = nil
}

func (c *viewCache) close() {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	for _, entry := range c.entries {
		entry.release()
	}
}
