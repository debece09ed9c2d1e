// Package folder copies, keeps and compares the folders that minds work in. It keeps
// symbolic links as links, and never follows one out of a folder.
package folder

import (
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path"
	"slices"
	"unicode/utf8"
)

// maxImage bounds the files of one snapshot, which are held in memory.
const maxImage = 256 << 20

// Image is a folder in memory. Its JSON form leaves the Files to a snapshot's own.
type Image struct {
	Folders     []string          `json:"folders,omitempty"`
	Executables []string          `json:"executables,omitempty"`
	Links       map[string]string `json:"links,omitempty"`
	Files       map[string][]byte `json:"-"`
}

// Capture reads a folder. skip, if set, names what to leave out.
func Capture(dir string, skip func(name string, entry fs.DirEntry) bool) (Image, error) {
	image := Image{Files: map[string][]byte{}}
	root, err := os.OpenRoot(dir)
	if err != nil {
		return image, err
	}
	defer closeQuietly(root)
	left := int64(maxImage)
	err = walk(root, skip, func(name string, info fs.FileInfo) (err error) {
		switch {
		case info.IsDir():
			image.Folders = append(image.Folders, name)
		case isLink(info):
			if image.Links == nil {
				image.Links = map[string]string{}
			}
			image.Links[name], err = root.Readlink(name)
		case !info.Mode().IsRegular():
			err = fmt.Errorf("%q is a socket or a pipe, which forks cannot each have a copy of; keep it outside `dir`", name)
		case info.Size() > left:
			err = fmt.Errorf("with %q it holds more than %d MiB; keep what no fork changes outside it", name, maxImage>>20)
		default:
			if isExecutable(info) {
				image.Executables = append(image.Executables, name)
			}
			left -= info.Size()
			image.Files[name], err = root.ReadFile(name)
		}
		return err
	})
	return image, err
}

// Check refuses an image that names a place outside itself.
func (image Image) Check() error {
	for _, name := range image.Folders {
		if !fs.ValidPath(name) {
			return fmt.Errorf("the snapshot holds a folder outside its own: %.120q", name)
		}
	}
	for name := range image.Links {
		if !fs.ValidPath(name) {
			return fmt.Errorf("the snapshot holds a link outside its own folder: %.120q", name)
		}
	}
	return nil
}

// CheckNames refuses an image that JSON would change.
func (image Image) CheckNames() error {
	texts := slices.Concat(image.Folders, slices.Collect(maps.Keys(image.Files)), slices.Collect(maps.Keys(image.Links)), slices.Collect(maps.Values(image.Links)))
	texts = slices.DeleteFunc(texts, utf8.ValidString)
	if len(texts) > 0 {
		return fmt.Errorf("the path %.120q is not UTF-8, so a snapshot cannot hold it; rename it", slices.Min(texts))
	}
	return nil
}

// Write fills dir, which is empty.
func (image Image) Write(dir string) error {
	root, err := os.OpenRoot(dir)
	if err != nil {
		return err
	}
	defer closeQuietly(root)
	for _, name := range image.Folders {
		if err := root.MkdirAll(name, 0o755); err != nil {
			return err
		}
	}
	for name, data := range image.Files {
		if err := root.MkdirAll(path.Dir(name), 0o755); err != nil {
			return err
		}
		if err := root.WriteFile(name, data, modeOf(slices.Contains(image.Executables, name))); err != nil {
			return err
		}
	}
	for name, target := range image.Links {
		if err := root.Symlink(target, name); err != nil {
			return err
		}
	}
	return nil
}

// Source returns the image's entries under a folder, as a Tracker wants them.
func (image Image) Source(under string) Source {
	return func(name string) (*Entry, error) {
		name = path.Join(under, name)
		if target, ok := image.Links[name]; ok {
			return &Entry{Data: []byte(target), IsLink: true}, nil
		}
		if data, ok := image.Files[name]; ok {
			return &Entry{Data: data, IsExecutable: slices.Contains(image.Executables, name)}, nil
		}
		return nil, nil
	}
}
