package child

import (
	"regexp"
	"slices"
	"strings"

	"github.com/forklab/forklab/internal/recorder/apis"
	"github.com/forklab/forklab/internal/recorder/loopback"
	"github.com/forklab/forklab/internal/recorder/wire"
)

var (
	// A key of a provider that the scenario does not name would let calls go round the recorder.
	keyLike = regexp.MustCompile(`(?i)API_?KEY$`)
	// Python neither holds answers back in a buffer nor orders its sets anew in each process.
	steadyDefaults = []string{"PYTHONUNBUFFERED=1", "PYTHONHASHSEED=0", "PYTHONUTF8=1"}
)

// Secrets are the variables that a scenario's models use.
type Secrets struct {
	// Keys get the throwaway key in place of their values.
	Keys []string
	// Others are left out: those in a model's address and headers, and its API's further credentials.
	Others []string
}

// Withhold keeps secrets from the processes that start from now on.
func (pool *Pool) Withhold(secrets Secrets) {
	pool.mutex.Lock()
	defer pool.mutex.Unlock()
	pool.Secrets = secrets
}

// environment also names the variables that it withholds.
func (pool *Pool) environment(server *loopback.Server, inherited []string) (environment, withheld []string) {
	pool.mutex.Lock()
	secrets := pool.Secrets
	pool.mutex.Unlock()
	lost := slices.DeleteFunc(slices.Clone(secrets.Others), func(name string) bool { return slices.Contains(pool.PassEnv, name) })
	kept := slices.DeleteFunc(server.Environ(inherited, secrets.Keys, lost...), func(entry string) bool {
		name, value, _ := strings.Cut(entry, "=")
		isOurs := value == server.Key || strings.HasPrefix(value, server.URL)
		return !isOurs && keyLike.MatchString(name)
	})
	keys := secrets.keyVariables()
	for _, entry := range inherited {
		name, _, _ := strings.Cut(entry, "=")
		if slices.Contains(pool.PassEnv, name) && !sets(kept, name) && !holdsKey(entry, keys, inherited) {
			kept = append(kept, entry)
		}
	}
	// Of two entries with one name, the later counts.
	return slices.Concat(steadyDefaults, kept), withheldFrom(kept, inherited, lost)
}

// keyVariables names those that may hold a model's key. A model that uses its API's usual one also looks in the others.
func (s Secrets) keyVariables() []string {
	names := slices.Clone(s.Keys)
	for _, d := range apis.All {
		names = append(names, d.Keys[0])
		if slices.Contains(s.Keys, d.Keys[0]) {
			names = append(names, d.Keys...)
		}
	}
	return names
}

// holdsKey reports whether an entry is one of the key variables, or quotes the value of one.
func holdsKey(entry string, keyVariables, environment []string) bool {
	return slices.ContainsFunc(environment, func(other string) bool {
		name, value, _ := strings.Cut(other, "=")
		key := strings.TrimSpace(value)
		return slices.Contains(keyVariables, name) && (other == entry || len(key) >= wire.MinSecret && strings.Contains(entry, key))
	})
}

func sets(environment []string, name string) bool {
	return slices.ContainsFunc(environment, func(entry string) bool { return strings.HasPrefix(entry, name+"=") })
}

// withheldFrom names the inherited variables that an environment lacks, and the lost ones that it has a stand-in for.
func withheldFrom(environment, inherited, lost []string) (names []string) {
	for _, entry := range inherited {
		if name, _, _ := strings.Cut(entry, "="); !sets(environment, name) {
			names = append(names, name)
		}
	}
	for _, name := range lost {
		if sets(environment, name) {
			names = append(names, name)
		}
	}
	slices.Sort(names)
	return slices.Compact(names)
}
