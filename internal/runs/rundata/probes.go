package rundata

import "sync"

// probeIndex is read only once a replay has made a probe, since that takes every fork of the file.
type probeIndex struct {
	once  sync.Once
	known map[string]bool
	err   error
}

// HasProbe reports whether any fork made a probe. One process serves many forks,
// and may probe only once, so which fork that falls to differs from run to run.
func (l *Log) HasProbe(probe string) (bool, error) {
	l.probes.once.Do(func() { l.probes.known, l.probes.err = l.readProbes() })
	return l.probes.known[probe], l.probes.err
}

func (l *Log) readProbes() (map[string]bool, error) {
	known := map[string]bool{}
	for id := range l.forks {
		fork, err := l.Fork(id)
		if err != nil {
			return nil, err
		}
		for _, probe := range fork.Probes {
			known[probe] = true
		}
	}
	return known, nil
}
