package child

import (
	"regexp"
	"slices"
	"strings"

	"github.com/forklab/forklab/internal/recorder/loopback"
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
	// URLs are left out, since an address may have a password in it.
	URLs []string
}

// Withhold keeps secrets from the processes that start from now on.
func (pool *Pool) Withhold(secrets Secrets) {
	pool.mutex.Lock()
	defer pool.mutex.Unlock()
	pool.Secrets = secrets
}

func (pool *Pool) environment(server *loopback.Server, inherited []string) []string {
	pool.mutex.Lock()
	secrets := pool.Secrets
	pool.mutex.Unlock()
	lost := slices.DeleteFunc(slices.Clone(secrets.URLs), func(name string) bool { return slices.Contains(pool.PassEnv, name) })
	// Of two entries with one name, the later counts.
	return slices.Concat(steadyDefaults, slices.DeleteFunc(server.Environ(inherited, secrets.Keys, lost...), func(entry string) bool {
		name, value, _ := strings.Cut(entry, "=")
		isOurs := value == server.Key || strings.HasPrefix(value, server.URL)
		return !isOurs && !slices.Contains(pool.PassEnv, name) && keyLike.MatchString(name)
	}))
}
