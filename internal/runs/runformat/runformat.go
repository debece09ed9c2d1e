// Package runformat names what the reader and the writer of a run's folder must agree on.
package runformat

// The format and version that a manifest declares.
const (
	Name    = "forklab.run"
	Version = 2
)

// The folder of a store that holds its runs, and two files of each run.
const (
	RunsDir      = "runs"
	ManifestFile = "manifest.json"
	LockFile     = "lock"
)

// ReviewsFile is added to a run by people. It is in no checksum, and no other run takes it over.
const ReviewsFile = "reviews.json"
