// Package gitref reads files as they were at a git ref, by the paths that they have on disk.
package gitref

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"github.com/forklab/forklab/internal/base/tree"
)

const (
	linkMode = "120000"
	// mostLinks ends a circle of symbolic links.
	mostLinks = 8
)

// Ref is a branch, tag or commit, in whichever repository holds a path.
type Ref struct {
	Name string
	// repositories has the one of each folder that was asked about.
	repositories map[string]*repository
}

type repository struct {
	root, commit string
	// files are the commit's, by their full paths on disk.
	files map[string]blob
	// err says why the folder has no such commit.
	err error
}

type blob struct{ mode, id string }

// New returns the ref of that name. It is first looked for when a file is.
func New(name string) *Ref { return &Ref{Name: name, repositories: map[string]*repository{}} }

func git(ctx context.Context, dir string, args ...string) ([]byte, error) {
	out, err := exec.CommandContext(ctx, "git", append([]string{"--literal-pathspecs", "-C", dir}, args...)...).Output()
	var exit *exec.ExitError
	if errors.As(err, &exit) && len(exit.Stderr) > 0 {
		err = errors.New(strings.TrimSpace(string(exit.Stderr)))
	}
	return out, err
}

// resolve returns the nearest folder of path that still exists, and path itself, without links to folders.
func resolve(path string) (folder, resolved string) {
	path, _ = filepath.Abs(path)
	for dir := filepath.Dir(path); ; dir = filepath.Dir(dir) {
		folder, err := filepath.EvalSymlinks(dir + string(filepath.Separator))
		if err == nil || dir == filepath.Dir(dir) {
			return folder, filepath.Join(folder, strings.TrimPrefix(path, dir))
		}
	}
}

func (r *Ref) repositoryOf(ctx context.Context, dir string) *repository {
	if r.repositories[dir] == nil {
		repo, err := r.open(ctx, dir)
		if err != nil {
			repo = &repository{err: fmt.Errorf("--against: git finds no commit %q in %s (%w); name a branch, tag or commit, and in a shallow clone fetch it first", r.Name, dir, err)}
		}
		r.repositories[dir] = repo
	}
	return r.repositories[dir]
}

func (r *Ref) open(ctx context.Context, dir string) (*repository, error) {
	top, err := git(ctx, dir, "rev-parse", "--show-toplevel")
	if err != nil {
		return nil, err
	}
	root := strings.TrimSuffix(string(top), "\n")
	if known := r.repositories[root]; known != nil && known.err == nil {
		return known, nil
	}
	commit, err := git(ctx, root, "rev-parse", "--verify", "--end-of-options", r.Name+"^{commit}")
	if err != nil {
		return nil, err
	}
	repo := &repository{root: root, commit: strings.TrimSpace(string(commit)), files: map[string]blob{}}
	listing, err := git(ctx, root, "ls-tree", "-r", "-z", repo.commit)
	if err != nil {
		return nil, err
	}
	for entry := range strings.SplitSeq(string(listing), "\x00") {
		about, name, _ := strings.Cut(entry, "\t")
		if fields := strings.Fields(about); len(fields) == 3 && fields[1] == "blob" {
			repo.files[filepath.Join(root, name)] = blob{mode: fields[0], id: fields[2]}
		}
	}
	r.repositories[root] = repo
	return repo, nil
}

// locate follows the links that the ref has, and returns the path of the file that they lead to.
func (r *Ref) locate(ctx context.Context, path string) (*repository, string, error) {
	for range mostLinks {
		folder, resolved := resolve(path)
		repo := r.repositoryOf(ctx, folder)
		file, exists := repo.files[resolved]
		switch {
		case repo.err != nil:
			return nil, "", repo.err
		case !exists:
			return nil, "", fs.ErrNotExist
		case file.mode != linkMode:
			return repo, resolved, nil
		}
		target, err := git(ctx, repo.root, "cat-file", "blob", file.id)
		if err != nil {
			return nil, "", err
		}
		path = tree.Beside(resolved, string(target))
	}
	return nil, "", fs.ErrNotExist
}

// Read returns a file's content at the ref, or fs.ErrNotExist.
func (r *Ref) Read(ctx context.Context, path string) ([]byte, error) {
	repo, resolved, err := r.locate(ctx, path)
	if err != nil {
		return nil, err
	}
	data, err := git(ctx, repo.root, "cat-file", "blob", repo.files[resolved].id)
	if err != nil {
		return nil, fmt.Errorf("reading %s at %s: %w", path, r.Name, err)
	}
	return data, nil
}

// Edited reports whether the ref has a file, and it is different on disk.
func (r *Ref) Edited(ctx context.Context, path string) (bool, error) {
	repo, resolved, err := r.locate(ctx, path)
	if err != nil {
		return false, nil
	}
	// Git hashes the file as it would store it, so that line endings do not count.
	path, _ = filepath.Abs(path)
	id, err := git(ctx, repo.root, "hash-object", "--", path)
	return strings.TrimSpace(string(id)) != repo.files[resolved].id, err
}

// EditedUnder lists the files at or under a path that were changed, removed or added, unless the ref has none there.
func (r *Ref) EditedUnder(ctx context.Context, path string) (edited []string, err error) {
	resolved, err := filepath.EvalSymlinks(path)
	if err != nil {
		return nil, err
	}
	folder, resolved := resolve(resolved)
	repo := r.repositoryOf(ctx, folder)
	if repo.err != nil || !repo.hasAnyAt(resolved) {
		return nil, nil
	}
	changed, err := git(ctx, repo.root, "diff", "--name-only", "--no-renames", "-z", repo.commit, "--", resolved)
	if err != nil {
		return nil, err
	}
	added, err := git(ctx, repo.root, "ls-files", "--others", "--exclude-standard", "--exclude=__pycache__", "-z", "--", resolved)
	for name := range strings.FieldsFuncSeq(string(changed)+string(added), func(r rune) bool { return r == 0 }) {
		edited = append(edited, filepath.Join(path, strings.TrimPrefix(filepath.Join(repo.root, name), resolved)))
	}
	slices.Sort(edited)
	return slices.Compact(edited), err
}

func (repo *repository) hasAnyAt(path string) bool {
	for file := range repo.files {
		if file == path || strings.HasPrefix(file, path+string(filepath.Separator)) {
			return true
		}
	}
	return false
}

// List returns the names of the files that were directly in a folder.
func (r *Ref) List(ctx context.Context, dir string) (names []string, err error) {
	folder, inside := resolve(filepath.Join(dir, "file"))
	repo := r.repositoryOf(ctx, folder)
	dir = filepath.Dir(inside)
	for path := range repo.files {
		if filepath.Dir(path) == dir {
			names = append(names, filepath.Base(path))
		}
	}
	return names, repo.err
}
