package harness

import (
	"github.com/forklab/forklab/internal/minds/noema"
	"github.com/forklab/forklab/internal/runs/stored"
	"github.com/forklab/forklab/minds"
	"github.com/forklab/forklab/minds/cognitive"
)

func fromNoema(data []byte) (*stored.Frozen, stored.Origin, error) {
	archive, err := noema.Parse(data)
	if err != nil {
		return nil, stored.Origin{}, err
	}
	kind := cognitive.Kind().(noema.Reader)
	state, settings, notes := kind.FromNoema(archive)
	origin := stored.Origin{How: stored.Imported, Format: noema.Format, Archive: archive.Checksum, Notes: append(archive.Notes(), notes...)}
	frozen := &stored.Frozen{Setup: stored.Setup{Kind: kind.Spec().Name, Settings: settings}}
	if frozen.Kept, err = archive.Kept(); err != nil {
		return nil, origin, err
	}
	frozen.Snapshot, err = minds.NewSnapshot(frozen.Setup.Kind, archive.CreatedAt, state)
	return frozen, origin, err
}
