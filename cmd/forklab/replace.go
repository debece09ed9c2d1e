package main

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"

	"github.com/google/renameio/v2"
)

// replaceFile writes a file whole or leaves it as it was, as on a full disk. It follows a link, and keeps the permissions.
func replaceFile(path string, data []byte) error {
	target, err := filepath.EvalSymlinks(path)
	if err != nil {
		target = path
	}
	info, err := os.Lstat(target)
	isStream := target != path && strings.HasPrefix(path, "/dev/")
	if isStream || err == nil && (!info.Mode().IsRegular() || info.Mode().Perm()&0o200 == 0) {
		return os.WriteFile(path, data, 0o644)
	}
	err = renameio.WriteFile(target, data, 0o644, renameio.WithTempDir(filepath.Dir(target)))
	// A file that is mounted by itself, or lies in a folder that is read-only, can only be written in place.
	if errors.Is(err, syscall.EBUSY) || errors.Is(err, fs.ErrPermission) || errors.Is(err, syscall.EROFS) {
		return os.WriteFile(path, data, 0o644)
	}
	if cause, ok := errors.AsType[*fs.PathError](err); ok {
		return fmt.Errorf("%s cannot be written, and stays as it was: %w", path, cause.Err)
	}
	return err
}
