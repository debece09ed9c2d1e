package harness

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/tidwall/gjson"

	"github.com/forklab/forklab/internal/base/canon"
	"github.com/forklab/forklab/internal/minds/noema"
	"github.com/forklab/forklab/internal/runs/stored"
)

// Export returns the archive of a mind or a snapshot, named as for View. It
// holds no command, no endpoint, no key and no history.
func (s keeper) Export(name string) ([]byte, error) {
	view, frozen, err := s.load(name)
	if err != nil {
		return nil, err
	}
	if view.Mind != nil {
		return frozen.Archive(view.Mind.Name)
	}
	return frozen.Archive(view.Snapshot.Name)
}

// Import stores the mind in an archive, forklab's or Noema's, which it treats as
// hostile. The mind gets no policies, and no models or command but those in
// options. Its Origin says what was left out. A maxSize of zero is 32 MiB.
func (s keeper) Import(ctx context.Context, file io.Reader, name string, options stored.MindOptions, maxSize int64) (stored.Mind, error) {
	frozen, origin, err := s.lab.readArchive(file, maxSize)
	if err != nil {
		return stored.Mind{}, badInput(fmt.Errorf("the archive is refused: %w", err))
	}
	if settings := &frozen.Setup.Settings; settings.Ablations != nil || settings.Workspace != nil || settings.SelfModel != nil {
		settings.Ablations, settings.Workspace, settings.SelfModel = nil, nil, nil
		origin.Notes = append(origin.Notes, "left out its ablations and its workspace and self-model overrides, which are for forks only")
	}
	if frozen.Setup, _, err = s.lab.configure(frozen.Setup, options); err != nil {
		return stored.Mind{}, badInput(err)
	}
	if lacksCommand(frozen.Setup) {
		origin.Notes = append(origin.Notes, "an archive brings no command, so the mind takes no stimuli until --settings gives it one, with its config")
	}
	return s.begin(ctx, name, origin, frozen)
}

func (l Lab) readArchive(file io.Reader, maxSize int64) (frozen *stored.Frozen, origin stored.Origin, err error) {
	data, err := stored.ReadArchive(file, maxSize)
	if err != nil {
		return nil, origin, err
	}
	switch {
	case gjson.GetBytes(data, "kind").Str == noema.Format:
		return fromNoema(data)
	case gjson.GetBytes(data, "format").Str != stored.ArchiveFormat:
		return nil, origin, fmt.Errorf("it is neither a %s nor a %s; make one with `forklab mind export`", stored.ArchiveFormat, noema.Format)
	}
	if frozen, origin, err = stored.ParseArchive(data); err != nil {
		return frozen, origin, err
	}
	return frozen, origin, guard(func() error { return l.checkKnownFields(frozen) })
}

// checkKnownFields works for any kind: a field that does not survive loading is one that the kind does not know.
func (l Lab) checkKnownFields(frozen *stored.Frozen) error {
	_, kind, err := l.kindOf(frozen.Setup)
	if err != nil {
		return err
	}
	state, err := loadVerified(kind, frozen.Snapshot)
	if err != nil {
		return err
	}
	content, err := state.Encode()
	if err != nil {
		return err
	}
	if len(content.Files) != len(frozen.Snapshot.Files) {
		return errors.New("it holds files, and a " + frozen.Setup.Kind + " mind has none")
	}
	for _, difference := range canon.Diff(frozen.Snapshot.State, content.State) {
		// An empty value may be a known field that the kind leaves out when it writes.
		if difference.Now == canon.Absent && !slices.Contains([]string{"{}", "[]", "null", "", "0", "false"}, difference.Was) {
			return fmt.Errorf("its state has the unknown field %.120q", difference.Path)
		}
	}
	return nil
}
