package rundata

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"sync"

	"golang.org/x/sync/errgroup"

	"github.com/forklab/forklab/internal/runs/runformat"
	"github.com/forklab/forklab/runs"
)

func checksum(path string) (string, error) {
	file, err := os.Open(path)
	if err != nil {
		return "", err
	}
	defer func() { _ = file.Close() }()
	hash := sha256.New()
	_, err = io.Copy(hash, file)
	return hex.EncodeToString(hash.Sum(nil)), err
}

// checksumAll reads only the files whose sums are not known.
func checksumAll(dir string, known map[string]string) (map[string]string, error) {
	sums := map[string]string{}
	maps.Copy(sums, known)
	var mutex sync.Mutex
	var files errgroup.Group
	files.SetLimit(runtime.NumCPU())
	err := fs.WalkDir(os.DirFS(dir), ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() || name == runformat.ManifestFile || name == runformat.LockFile || name == runformat.ReviewsFile || strings.HasPrefix(entry.Name(), ".") {
			return err
		}
		if known[name] != "" {
			return nil
		}
		files.Go(func() error {
			sum, err := checksum(filepath.Join(dir, name))
			mutex.Lock()
			defer mutex.Unlock()
			sums[name] = sum
			return err
		})
		return nil
	})
	return sums, cmp.Or(files.Wait(), err)
}

// verify checks a file against the manifest, which lists only the inputs until the run has ended.
func verify(r *runs.Run, name string) error {
	want, listed := r.Checksums[name]
	if !listed {
		return nil
	}
	path := filepath.Join(r.Dir, name)
	if got, err := checksum(path); err == nil && got == want {
		return nil
	}
	mend := "restore it from a copy"
	switch {
	case strings.HasSuffix(name, tableExtension):
		mend = "`forklab resume " + r.ID + "` rebuilds it from the journal"
	case name == journalFile:
		mend += ", " + salvageMend(r)
	}
	return damage{fmt.Errorf("%s is missing or damaged: it does not match its checksum; %s", path, mend)}
}

// isInput reports whether a file is written before the run's first fork and never again, so that its checksum holds from the start.
func isInput(name string) bool {
	return name == casesFile || name != ledgerFile && filepath.Ext(name) == ".json" && name == filepath.Base(name)
}
