package fleet

import (
	"archive/tar"
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/forklab/forklab/internal/harness/scripts"
	workspace "github.com/forklab/forklab/internal/minds/folder"
)

// private are the entries of a scenario's folder that never leave its machine.
var private = []string{".env", ".forklab"}

// parcel is one file or folder of a scenario's, as a tar archive in the bucket.
type parcel struct {
	// Path starts at the scenario's folder. One that is absolute is not sent: each worker must have the same there.
	Path   string `json:"path"`
	Digest string `json:"digest"`
}

func parcelObject(index int) string { return fmt.Sprintf("parcels/%d.tar", index) }

// sendParcels sends some files, and the source of the scenario's programs.
func (in *inputs) sendParcels(ctx context.Context, to folder, files []string) error {
	paths := map[string]bool{}
	for _, path := range slices.AppendSeq(slices.Clone(files), maps.Keys(in.Manifest.Code)) {
		paths[filepath.Clean(strings.TrimPrefix(path, scripts.TestsPrefix))] = true
	}
	dir := in.Manifest.ScenarioDir
	for i, path := range slices.Sorted(maps.Keys(paths)) {
		p := parcel{Path: path}
		write := func(to io.Writer) (err error) {
			p.Digest, err = pack(to, dir, path)
			return err
		}
		var err error
		if filepath.IsAbs(path) {
			err = write(io.Discard)
		} else {
			err = to.send(ctx, parcelObject(i), write)
		}
		if err != nil {
			return fmt.Errorf("sending %s to the workers: %w", path, err)
		}
		in.Parcels = append(in.Parcels, p)
	}
	return nil
}

func (p parcel) isIn(dir string) bool {
	digest, err := pack(io.Discard, dir, p.Path)
	return err == nil && digest == p.Digest
}

// pack writes what a fork's copy would keep, and no more, so that equal folders have one digest.
func pack(to io.Writer, dir, path string) (digest string, err error) {
	if !filepath.IsAbs(path) {
		path = filepath.Join(dir, path)
	}
	root, err := filepath.EvalSymlinks(path)
	if err != nil {
		return "", err
	}
	dir, _ = filepath.EvalSymlinks(dir)
	hash := sha256.New()
	archive := tar.NewWriter(io.MultiWriter(to, hash))
	err = filepath.WalkDir(root, func(path string, entry fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		isLeftOut := workspace.IsTransient(path, entry) || filepath.Dir(path) == dir && slices.Contains(private, entry.Name())
		switch {
		case !isLeftOut:
			name, _ := filepath.Rel(root, path)
			return packEntry(archive, path, name)
		case entry.IsDir():
			return fs.SkipDir
		}
		return nil
	})
	err = cmp.Or(err, archive.Close())
	return hex.EncodeToString(hash.Sum(nil)), err
}

func packEntry(archive *tar.Writer, path, name string) error {
	info, err := os.Lstat(path)
	if err != nil {
		return err
	}
	header := &tar.Header{Name: name, Mode: 0o644, Format: tar.FormatGNU}
	switch {
	case info.IsDir():
		header.Typeflag = tar.TypeDir
		return archive.WriteHeader(header)
	case !info.Mode().IsRegular():
		header.Typeflag = tar.TypeSymlink
		header.Linkname, err = os.Readlink(path)
		return cmp.Or(err, archive.WriteHeader(header))
	case info.Mode()&0o100 != 0:
		header.Mode = 0o755
	}
	header.Size = info.Size()
	return cmp.Or(archive.WriteHeader(header), copyFile(archive, path))
}

// unpack puts an archive at a path under root, and leaves alone what an outer parcel has brought already.
func unpack(from io.Reader, root *os.Root, path string) error {
	if _, err := root.Stat(path); err == nil && path != "." {
		return nil
	}
	if err := root.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		return err
	}
	for archive := tar.NewReader(from); ; {
		header, err := archive.Next()
		if errors.Is(err, io.EOF) {
			return nil
		}
		if err == nil {
			err = unpackEntry(archive, header, root, filepath.Join(path, header.Name))
		}
		if err != nil {
			return err
		}
	}
}

func unpackEntry(content io.Reader, header *tar.Header, root *os.Root, name string) error {
	switch header.Typeflag {
	case tar.TypeDir:
		return root.MkdirAll(name, 0o755)
	case tar.TypeSymlink:
		return root.Symlink(header.Linkname, name)
	}
	file, err := root.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, fs.FileMode(header.Mode).Perm())
	if err != nil {
		return err
	}
	_, err = io.Copy(file, content)
	return cmp.Or(err, file.Close())
}
