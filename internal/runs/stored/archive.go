package stored

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"

	"github.com/dustin/go-humanize"
	"github.com/tidwall/gjson"

	"github.com/forklab/forklab/internal/base/canon"
	"github.com/forklab/forklab/internal/base/textfile"
	"github.com/forklab/forklab/internal/base/untrusted"
	"github.com/forklab/forklab/minds"
)

const (
	// ArchiveFormat names forklab's own archives.
	ArchiveFormat  = "forklab.archive"
	archiveVersion = 1

	// MaxArchiveSize is the size in bytes past which an import refuses a file unless told otherwise.
	MaxArchiveSize = 32 << 20
	// maxRows bounds each list in an archive, for every MaxArchiveSize that is allowed.
	maxRows = 200_000
	// maxCount keeps the counts in an archive far from overflowing as the mind goes on.
	maxCount = 1 << 40
)

// archive has no field for a command, an endpoint or a key's variable, so none
// can leave in an export or arrive in an import.
type archive struct {
	Format   string            `json:"format"`
	Version  int               `json:"version"`
	Checksum string            `json:"checksum"`
	Name     string            `json:"name"`
	Identity map[string]string `json:"identity,omitempty"`
	// Served gives the id of the model that served each role, for the reader's information.
	Served   map[string]string `json:"served,omitempty"`
	Settings minds.Settings    `json:"settings"`
	Limits   *Limits           `json:"limits,omitempty"`
	Steps    int               `json:"steps"`
	Events   map[string]int    `json:"events,omitempty"`
	Snapshot json.RawMessage   `json:"snapshot"`
	Rows     []minds.Row       `json:"rows,omitempty"`
	Kept     json.RawMessage   `json:"kept,omitempty"`
}

// sum ignores spacing and the order of keys.
func (a archive) sum() (string, error) {
	a.Checksum = ""
	data, err := encode(a)
	return "sha256:" + hashOf(canon.Append(nil, data)), err
}

// Archive returns the file that carries a mind to another store.
func (f *Frozen) Archive(name string) (data []byte, err error) {
	a := archive{
		Format: ArchiveFormat, Version: archiveVersion, Name: name, Identity: f.Identity, Served: routesOf(f.Setup),
		Settings: f.Setup.Settings, Limits: f.Setup.Limits, Steps: f.Steps, Events: f.Events, Rows: f.Rows, Kept: f.Kept,
	}
	if a.Snapshot, err = encode(f.Snapshot); err != nil {
		return nil, err
	}
	if a.Checksum, err = a.sum(); err != nil {
		return nil, err
	}
	data, err = encode(a)
	return append(data, '\n'), err
}

// ReadArchive reads the JSON of an archive of any format, packed or not, within the
// limits on size, nesting and rows. A maxSize of zero is MaxArchiveSize.
func ReadArchive(file io.Reader, maxSize int64) ([]byte, error) {
	maxSize = cmp.Or(maxSize, MaxArchiveSize)
	tooLarge := fmt.Errorf("it is larger than the limit of %s; if you trust it, raise --max-size", humanize.IBytes(uint64(maxSize)))
	data, err := io.ReadAll(io.LimitReader(file, maxSize+1))
	if err != nil {
		return nil, err
	}
	if int64(len(data)) > maxSize {
		return nil, tooLarge
	}
	switch kind := textfile.KindOf(data); kind {
	case "":
		data, err = textfile.Decode(data)
	case textfile.Gzip, textfile.Zstd:
		data, err = textfile.Unpack(textfile.InMemory{Reader: bytes.NewReader(data)}, kind, maxSize)
	default:
		err = fmt.Errorf("it is %s; give the JSON file of an export, plain or packed with gzip or zstd", kind)
	}
	if errors.Is(err, textfile.TooLargeUnpacked("", maxSize)) {
		return nil, fmt.Errorf("unpacked, %w", tooLarge)
	}
	if err != nil {
		return nil, err
	}
	return data, untrusted.Check(data, maxRows*int(max(maxSize/MaxArchiveSize, 1)))
}

// ParseArchive checks what ReadArchive returned, in forklab's own format.
func ParseArchive(data []byte) (*Frozen, Origin, error) {
	origin := Origin{How: Imported, Format: ArchiveFormat}
	if version := gjson.GetBytes(data, "version"); version.Num > archiveVersion {
		return nil, origin, fmt.Errorf("it has format version %.20s, and this build reads up to %d; upgrade forklab", version.Raw, archiveVersion)
	}
	var a archive
	if err := decodeKnown(data, &a); err != nil {
		return nil, origin, err
	}
	if sum, err := a.sum(); err != nil || sum != a.Checksum {
		return nil, origin, fmt.Errorf("it does not match its checksum, so it was edited or damaged; export it again")
	}
	if err := a.check(); err != nil {
		return nil, origin, err
	}
	snapshot, err := minds.ParseSnapshot(a.Snapshot)
	if err != nil {
		return nil, origin, err
	}
	origin.Archive = a.Checksum
	if len(a.Served) > 0 {
		served, _ := encode(a.Served)
		origin.Notes = append(origin.Notes, fmt.Sprintf("an archive brings no models; its source used %.200s", served))
	}
	setup := Setup{Kind: snapshot.Mind, Settings: a.Settings, Limits: a.Limits}
	return &Frozen{Setup: setup, Snapshot: snapshot, Rows: a.Rows, Kept: a.Kept, Steps: a.Steps, Events: a.Events, Identity: a.Identity}, origin, nil
}

func (a archive) check() error {
	if a.Format != ArchiveFormat || a.Version < 1 || a.Snapshot == nil {
		return fmt.Errorf("it lacks its format, version or snapshot; export it again")
	}
	for _, count := range slices.AppendSeq([]int{a.Steps}, maps.Values(a.Events)) {
		if count < 0 || count > maxCount {
			return fmt.Errorf("it counts %d steps or events, which cannot be", count)
		}
	}
	if l := a.Limits; l != nil && (l.Duration < 0 || l.Cost != nil && *l.Cost < 0 || l.Calls != nil && *l.Calls < 0) {
		return fmt.Errorf("it has a negative limit, which cannot be")
	}
	return decodeKnown(a.Snapshot, new(minds.Snapshot))
}

func decodeKnown(data []byte, target any) error {
	decoder := json.NewDecoder(bytes.NewReader(data))
	decoder.DisallowUnknownFields()
	if err := decoder.Decode(target); err != nil {
		return fmt.Errorf("it is not as an export writes it: %.200s", strings.TrimPrefix(err.Error(), "json: "))
	}
	return nil
}
