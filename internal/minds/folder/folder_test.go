package folder

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"path"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"
)

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func write(t *testing.T, dir, name, text string) {
	t.Helper()
	check(t, os.MkdirAll(filepath.Dir(filepath.Join(dir, name)), 0o755))
	check(t, os.WriteFile(filepath.Join(dir, name), []byte(text), 0o644))
}

func capture(t *testing.T, dir string) Image {
	t.Helper()
	image, err := Capture(dir, nil)
	check(t, err)
	return image
}

// scatter makes random changes to a folder. Its names are few, so that a file, a folder and a link often take each other's place.
func scatter(t *testing.T, random *rand.Rand, dir, outside string) {
	t.Helper()
	root, err := os.OpenRoot(dir)
	check(t, err)
	defer closeQuietly(root)
	pick := func(items ...string) string { return items[random.IntN(len(items))] }
	for range 10 {
		parent := pick(".", "a", "é b")
		name := path.Join(parent, pick("a", "é b", "secret"))
		if info, err := root.Lstat(parent); err != nil || !info.IsDir() {
			check(t, root.RemoveAll(parent))
			check(t, root.Mkdir(parent, 0o755))
		}
		check(t, root.RemoveAll(name))
		switch random.IntN(5) {
		case 0:
			check(t, root.Mkdir(name, 0o755))
		case 1:
			check(t, root.Symlink(pick(outside, outside+"/secret", "../"+filepath.Base(outside), "nowhere", "a", "é b"), name))
		case 2, 3:
			check(t, root.WriteFile(name, []byte(pick("", "one\n", "two\r\n", "\x00\xff")), modeOf(random.IntN(2) == 0)))
		}
	}
}

// eachSeed gives a test a random folder, whose links may lead to another that must be neither read nor changed.
func eachSeed(t *testing.T, test func(t *testing.T, dir string, change func(dir string))) {
	for seed := range uint64(25) {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			random := rand.New(rand.NewPCG(seed, 0))
			dir := t.TempDir()
			outside := t.TempDir()
			write(t, outside, "secret", "canary")
			before := capture(t, outside)
			scatter(t, random, dir, outside)
			test(t, dir, func(dir string) { scatter(t, random, dir, outside) })
			info, err := os.Stat(filepath.Join(outside, "secret"))
			check(t, err)
			if !reflect.DeepEqual(capture(t, outside), before) || info.ModTime().Equal(copiedAt) {
				t.Error("the folder outside was changed")
			}
		})
	}
}

func entriesOf(image Image) map[string]Entry {
	entries := map[string]Entry{}
	for _, name := range slices.Concat(slices.Collect(maps.Keys(image.Files)), slices.Collect(maps.Keys(image.Links))) {
		entry, _ := image.Source(".")(name)
		entries[name] = *entry
	}
	return entries
}

func TestAnImageAndACopyAreTheFolderAgain(t *testing.T) {
	eachSeed(t, func(t *testing.T, dir string, _ func(string)) {
		image := capture(t, dir)
		check(t, image.Check())
		written := t.TempDir()
		check(t, image.Write(written))
		copied := t.TempDir()
		check(t, Copy(dir, copied, nil))
		for _, again := range []string{written, copied} {
			check(t, FixTimes(again))
			if got := capture(t, again); !reflect.DeepEqual(got, image) {
				t.Errorf("got %+v, want %+v", got, image)
			}
		}
		for name, data := range image.Files {
			if string(data) == "canary" {
				t.Errorf("%s was read through a link", name)
			}
		}
	})
}

func TestACopyReplacesWhatIsInItsWay(t *testing.T) {
	eachSeed(t, func(t *testing.T, dir string, change func(string)) {
		target := t.TempDir()
		change(target)
		check(t, Copy(dir, target, nil))
		got := entriesOf(capture(t, target))
		for name, want := range entriesOf(capture(t, dir)) {
			if !reflect.DeepEqual(got[name], want) {
				t.Errorf("%s is %+v, want %+v", name, got[name], want)
			}
		}
	})
}

func TestAnImageWritesNothingThroughItsOwnLinks(t *testing.T) {
	outside := t.TempDir()
	for _, image := range []Image{
		{Links: map[string]string{"a": outside}, Files: map[string][]byte{"a/planted": nil}},
		{Links: map[string]string{"a": outside, "a/planted": "x"}},
		{Files: map[string][]byte{"../" + filepath.Base(outside) + "/planted": nil}},
	} {
		if err := image.Write(t.TempDir()); err == nil || len(entriesOf(capture(t, outside))) > 0 {
			t.Errorf("%+v was written: %v", image, err)
		}
	}
}

func TestRowsNameExactlyTheFilesThatDiffer(t *testing.T) {
	eachSeed(t, func(t *testing.T, dir string, change func(string)) {
		start := t.TempDir()
		check(t, Copy(dir, start, nil))
		check(t, FixTimes(dir))
		was := entriesOf(capture(t, start))
		tracker, err := Track(dir, OnDisk(start), nil)
		check(t, err)
		for range 3 {
			change(dir)
			_, err := tracker.Update()
			check(t, err)
			now := entriesOf(capture(t, dir))
			want := map[string]bool{}
			for _, name := range slices.Concat(slices.Collect(maps.Keys(was)), slices.Collect(maps.Keys(now))) {
				if !reflect.DeepEqual(was[name], now[name]) {
					_, exists := now[name]
					want[name] = !exists
				}
			}
			got := map[string]bool{}
			for _, row := range tracker.Rows() {
				if row.Text != "(as it began)" {
					got[row.Key] = row.Removed
				}
				if strings.Contains(row.Text, "canary") {
					t.Errorf("%s was read through a link", row.Key)
				}
			}
			if !maps.Equal(got, want) {
				t.Fatalf("got %v, want %v (true is removed)", got, want)
			}
		}
	})
}

// grow adds a file that takes no room on the disk.
func grow(t *testing.T, path string, bytes int64) {
	t.Helper()
	check(t, os.WriteFile(path, nil, 0o644))
	check(t, os.Truncate(path, bytes))
}

func TestOnlyWhatIsAddedInsideAFolderCountsAsGrowth(t *testing.T) {
	const slack = 1 << 20
	elsewhere := t.TempDir()
	grow(t, filepath.Join(elsewhere, "large"), 2*maxGrowth)
	eachSeed(t, func(t *testing.T, dir string, change func(string)) {
		grow(t, filepath.Join(dir, "from the start"), 2*maxGrowth)
		for added, want := range map[int64]bool{maxGrowth - slack: false, maxGrowth + slack: true} {
			deep := filepath.Join(dir, fmt.Sprint(added), ".git")
			got := WhileBounded(t.Context(), dir, func(context.Context) {
				change(dir)
				check(t, os.MkdirAll(deep, 0o755))
				check(t, os.Symlink(elsewhere, filepath.Join(deep, "to a folder")))
				check(t, os.Symlink(filepath.Join(elsewhere, "large"), filepath.Join(deep, "to a file")))
				grow(t, filepath.Join(deep, "half"), added/2)
				grow(t, filepath.Join(deep, "..", "half"), added/2)
			})
			if got != want {
				t.Errorf("with %d bytes added, overgrown is %t", added, got)
			}
		}
		if _, err := Capture(dir, nil); err == nil || !strings.Contains(err.Error(), "more than 256 MiB") {
			t.Errorf("an image of it gave %v", err)
		}
	})
}

func TestAProgramIsStoppedWhileItsFolderGrows(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	WhileBounded(t.Context(), dir, func(ctx context.Context) {
		grow(t, filepath.Join(dir, "large"), 2*maxGrowth)
		<-ctx.Done()
		if !errors.Is(context.Cause(ctx), ErrOvergrown) {
			t.Errorf("it was stopped by %v", context.Cause(ctx))
		}
	})
}

func TestALargeFileIsComparedByItsHash(t *testing.T) {
	large := strings.Repeat("a\n", maxDiffed)
	dir := t.TempDir()
	for _, name := range []string{"edited", "forged", "touched"} {
		write(t, dir, name, large)
	}
	start := t.TempDir()
	check(t, Copy(dir, start, nil))
	for _, source := range []Source{OnDisk(start), capture(t, start).Source(".")} {
		check(t, Copy(start, dir, nil))
		tracker, err := Track(dir, source, nil)
		check(t, err)
		write(t, dir, "edited", "b"+large[1:])
		write(t, dir, "forged", (&Entry{Data: []byte(large)}).text())
		write(t, dir, "touched", large)
		check(t, FixTimes(dir))
		rows, err := tracker.Update()
		check(t, err)
		if len(rows) != 2 || strings.Count(rows[0].Text, "(2097152 bytes, sha256 ") != 2 || rows[1].Key != "forged" {
			t.Errorf("got %.300v", rows)
		}
	}
}

func TestAPathThatIsNoTextIsQuoted(t *testing.T) {
	dir := t.TempDir()
	tracker, err := Track(dir, OnDisk(""), nil)
	check(t, err)
	if os.Mkdir(filepath.Join(dir, "caf\xe9"), 0o755) != nil {
		t.Skip("this file system takes only UTF-8")
	}
	write(t, dir, "caf\xe9/menu", "one\n")
	write(t, dir, "two\nlines", "one\n")
	rows, err := tracker.Update()
	check(t, err)
	if len(rows) != 2 || rows[0].Key != `"caf\xe9/menu"` || rows[1].Key != `"two\nlines"` || !IsDiff(rows[0]) || !IsDiff(rows[1]) {
		t.Errorf("got %+v", rows)
	}
	if err := capture(t, dir).CheckNames(); err == nil || !strings.Contains(err.Error(), `"caf\xe9"`) {
		t.Errorf("a snapshot of it gave %v", err)
	}
}

func TestWhatIsLeftOutOfTheRows(t *testing.T) {
	dir := t.TempDir()
	write(t, dir, ".gitignore", "\ufeff*.log\r\n# comment\r\n!kept.log\r\nbuild/\r\n/top\r\n")
	write(t, dir, "sub/.gitignore", "local")
	tracker, err := Track(dir, OnDisk(""), []string{"*.tmp"})
	check(t, err)
	counted := []string{".gitignore", "hidden", "kept.log", "local", "sub/build", "sub/top"}
	ignored := []string{"a.log", "sub/a.log", "build/out", "top", "sub/local", "sub/a.tmp", ".git/index", "sub/__pycache__/a.pyc"}
	for _, name := range slices.Concat(counted, ignored) {
		// The new .gitignore names a file too, and has no say.
		write(t, dir, name, "hidden")
	}
	rows, err := tracker.Update()
	check(t, err)
	var got []string
	for _, row := range rows {
		got = append(got, row.Key)
	}
	if !slices.Equal(got, counted) {
		t.Errorf("got %q, want %q", got, counted)
	}
}
