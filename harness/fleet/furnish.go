package fleet

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/forklab/forklab/internal/minds/child"
)

// furnish returns the folder in which a worker runs the scenario's programs. That is its own, if it has
// every parcel. Else it is a new one under tree, with the parcels and with links to all else in its own.
func (in *inputs) furnish(ctx context.Context, own, tree string) (dir string, err error) {
	if !slices.ContainsFunc(in.Parcels, func(p parcel) bool { return !p.isIn(own) }) {
		return own, nil
	}
	// The client's path is kept, so that one with ../ in it leads to the same place.
	s := standIn{tree: tree, dir: filepath.Join(tree, in.Manifest.ScenarioDir), own: own, sent: map[string]bool{}}
	for _, i := range in.outerFirst() {
		if err := in.fetchParcel(ctx, i, &s); err != nil {
			return "", err
		}
	}
	if err := s.link(); err != nil {
		return "", err
	}
	for _, p := range in.Parcels {
		if !p.isIn(s.dir) {
			return "", unfit{fmt.Errorf("it lacks the client's %s, which cannot be sent; put the same there, or name it by a plain path from the scenario's folder", p.Path)}
		}
	}
	return s.dir, nil
}

// outerFirst orders the parcels that were sent so that a folder comes before what it holds.
func (in *inputs) outerFirst() (order []int) {
	for i, p := range in.Parcels {
		if !filepath.IsAbs(p.Path) {
			order = append(order, i)
		}
	}
	slices.SortFunc(order, func(a, b int) int { return cmp.Compare(in.placeOf(a), in.placeOf(b)) })
	return order
}

// placeOf is where a parcel lies on the client, from the root.
func (in *inputs) placeOf(index int) string {
	place, _ := filepath.Rel("/", filepath.Join(in.Manifest.ScenarioDir, in.Parcels[index].Path))
	return place
}

func (in *inputs) fetchParcel(ctx context.Context, index int, s *standIn) error {
	if err := os.MkdirAll(s.tree, 0o700); err != nil {
		return err
	}
	root, err := os.OpenRoot(s.tree)
	if err != nil {
		return err
	}
	defer func() { _ = root.Close() }()
	object, err := in.folder.bucket.NewReader(ctx, in.folder.prefix+parcelObject(index), nil)
	if err != nil {
		return err
	}
	s.sent[filepath.Join(s.tree, in.placeOf(index))] = true
	s.levelsUp = max(s.levelsUp, strings.Count(in.Parcels[index].Path, "../"))
	return cmp.Or(unpack(object, root, in.placeOf(index)), object.Close())
}

// standIn is a folder, dir, that takes the place of a worker's own.
type standIn struct {
	tree, dir, own string
	// sent are the parcels' places, which must hold nothing else.
	sent map[string]bool
	// levelsUp counts the folders above dir that parcels lie in.
	levelsUp int
}

func (s *standIn) link() error {
	origin := filepath.Join(s.dir, child.OriginLink)
	if err := cmp.Or(os.MkdirAll(filepath.Dir(origin), 0o755), os.Symlink(s.own, origin)); err != nil {
		return err
	}
	if err := os.Symlink(filepath.Join(s.own, ".env"), filepath.Join(s.dir, ".env")); err != nil {
		return err
	}
	dir, own := s.dir, s.own
	for level := 0; level <= s.levelsUp && dir != s.tree; level++ {
		if err := s.linkRest(dir, own); err != nil {
			return err
		}
		s.sent[dir] = true
		dir, own = filepath.Dir(dir), filepath.Dir(own)
	}
	return nil
}

func (s *standIn) isSent(path string) bool {
	return path != s.tree && (s.sent[path] || s.isSent(filepath.Dir(path)))
}

// linkRest gives dir a link to each entry of own that it lacks.
func (s *standIn) linkRest(dir, own string) error {
	if s.isSent(dir) {
		return nil
	}
	entries, _ := os.ReadDir(own)
	for _, entry := range entries {
		path, target := filepath.Join(dir, entry.Name()), filepath.Join(own, entry.Name())
		info, err := os.Lstat(path)
		if errors.Is(err, fs.ErrNotExist) {
			err = os.Symlink(target, path)
		} else if err == nil && info.IsDir() {
			err = s.linkRest(path, target)
		}
		if err != nil {
			return err
		}
	}
	return nil
}
