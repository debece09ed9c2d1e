// Package reviews keeps people's verdicts on a run's forks, and draws the samples that they grade.
//
// They lie in one file of the run's folder that no checksum covers, so adding them changes nothing that the run had.
package reviews

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"github.com/gofrs/flock"
	"github.com/google/renameio/v2"

	"github.com/forklab/forklab/internal/runs/runformat"
	"github.com/forklab/forklab/runs"
)

const (
	format   = "forklab.reviews"
	version  = 1
	lockFile = ".reviews.lock"
)

// ID names a fork of the main phase.
type ID struct {
	Variant string `json:"variant"`
	Case    string `json:"case_id"`
	Trial   int    `json:"trial"`
}

func (id ID) String() string {
	return fmt.Sprintf("%s, case %s, trial %d", id.Variant, id.Case, id.Trial)
}

// Review is a person's verdict on one fork.
type Review struct {
	ID
	Passed bool `json:"passed"`
}

// Import is the forks whose verdicts came in one sheet, and so were chosen in one way.
type Import struct {
	Forks []ID `json:"forks"`
	// Picked says that they were chosen for a reason, and not at random.
	Picked bool `json:"picked,omitempty"`
}

// Book is a run's reviews, with the sample that was drawn for them.
type Book struct {
	Format  string   `json:"format"`
	Version int      `json:"version"`
	Sample  Sample   `json:"sample,omitzero"`
	Reviews []Review `json:"reviews"`
	Imports []Import `json:"imports,omitempty"`
}

func pathOf(run *runs.Run) string { return filepath.Join(run.Dir, runformat.ReviewsFile) }

// Stamp changes whenever the run's reviews do. It is empty for a run that never had any.
func Stamp(run *runs.Run) string {
	info, err := os.Stat(pathOf(run))
	if err != nil {
		return ""
	}
	return fmt.Sprint(info.ModTime().UnixNano(), info.Size())
}

// Read returns the run's book, which may be empty.
func Read(run *runs.Run) (*Book, error) {
	path := pathOf(run)
	data, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		return &Book{Format: format, Version: version}, nil
	}
	if err != nil {
		return nil, err
	}
	var book Book
	err = json.Unmarshal(data, &book)
	switch {
	case book.Format == format && book.Version > version:
		return nil, &runs.TooNewError{Path: path, Version: book.Version, Known: version}
	case err != nil || book.Format != format:
		return nil, fmt.Errorf("%s is damaged; restore it, or delete it and import the sheets again", path)
	}
	return &book, nil
}

// update changes the book whole or not at all, while no other process does.
func update(run *runs.Run, change func(*Book)) (*Book, error) {
	lock := flock.New(filepath.Join(run.Dir, lockFile))
	if err := lock.Lock(); err != nil {
		return nil, fmt.Errorf("reviews are kept in the run's folder, which cannot be written: %w", err)
	}
	defer func() { _ = lock.Close() }()
	book, err := Read(run)
	if err != nil {
		return nil, err
	}
	change(book)
	data, err := json.Marshal(book)
	if err != nil {
		return nil, err
	}
	return book, renameio.WriteFile(pathOf(run), append(data, '\n'), 0o644, renameio.WithTempDir(run.Dir))
}

// ByFork indexes the reviews.
func (b *Book) ByFork() map[ID]Review {
	index := make(map[ID]Review, len(b.Reviews))
	for _, review := range b.Reviews {
		index[review.ID] = review
	}
	return index
}

// put stores verdicts, each in place of an earlier one on its fork, and counts those that it overturned.
func (b *Book) put(added ...Review) (overturned int) {
	places := map[ID]int{}
	for i, review := range b.Reviews {
		places[review.ID] = i
	}
	for _, review := range added {
		i, known := places[review.ID]
		switch {
		case !known:
			places[review.ID] = len(b.Reviews)
			b.Reviews = append(b.Reviews, review)
		case b.Reviews[i] != review:
			b.Reviews[i] = review
			overturned++
		}
	}
	return overturned
}

// Add stores one verdict on a fork of the sample.
func Add(run *runs.Run, review Review) error {
	_, err := update(run, func(book *Book) { book.put(review) })
	return err
}

// AddSheet stores the verdicts of a sheet, and counts the earlier ones that they overturn.
// It takes the place of each earlier sheet whose forks it has.
func AddSheet(run *runs.Run, added []Review, isPicked bool) (overturned int, err error) {
	if len(added) == 0 {
		return 0, nil
	}
	latest, has := Import{Picked: isPicked}, map[ID]bool{}
	for _, review := range added {
		latest.Forks = append(latest.Forks, review.ID)
		has[review.ID] = true
	}
	_, err = update(run, func(book *Book) {
		overturned = book.put(added...)
		book.Imports = slices.DeleteFunc(book.Imports, func(earlier Import) bool {
			return !slices.ContainsFunc(earlier.Forks, func(id ID) bool { return !has[id] })
		})
		book.Imports = append(book.Imports, latest)
	})
	return overturned, err
}

// Withdraw takes back the verdict on a fork.
func Withdraw(run *runs.Run, id ID) error {
	_, err := update(run, func(book *Book) {
		book.Reviews = slices.DeleteFunc(book.Reviews, func(review Review) bool { return review.ID == id })
	})
	return err
}
