package fleet

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/forklab/forklab/internal/base/build"
	"github.com/forklab/forklab/internal/harness/scripts"
	"github.com/forklab/forklab/internal/minds/child"
	"github.com/forklab/forklab/runs"
)

// unfit is why a worker can never serve a run, though another may.
type unfit struct{ error }

// refuse ends the worker, or it would use up the attempts of every batch.
func (b *batchWorker) refuse(run string, why error) error {
	err := fmt.Errorf("a worker was refused by the run %s: %w", run, why)
	b.quit(err)
	return err
}

func (b *batchWorker) inputsDir() string { return filepath.Join(b.scratch, "inputs") }

func (b *batchWorker) dropInputs() {
	if b.inputs != nil {
		b.inputs.closeAnswers()
	}
	b.inputs = nil
	_ = os.RemoveAll(b.inputsDir())
}

// fetchInputs readies the worker for a run's batches, if it is fit for them.
func (b *batchWorker) fetchInputs(ctx context.Context, run string) (err error) {
	if b.inputs == nil || b.inputs.Manifest.ID != run {
		b.dropInputs()
		b.inputs = &inputs{folder: runFolder(b.bucket, run)}
		err = b.fetchAnew(ctx, b.inputs)
	}
	if err == nil {
		err = b.inputs.checkCode(b.inputs.dir)
	}
	if err != nil {
		b.dropInputs()
	}
	if errors.As(err, new(unfit)) {
		return b.refuse(run, err)
	}
	return err
}

func (b *batchWorker) fetchAnew(ctx context.Context, in *inputs) (err error) {
	if err := in.folder.readJSON(ctx, inputsObject, in); err != nil {
		return fmt.Errorf("a worker cannot read the run from its bucket: %w; give the client and the workers the same --bucket", err)
	}
	if differences := build.Differences(in.Manifest.Identity); len(differences) > 0 {
		return unfit{fmt.Errorf("it is of another build (%s); give it the client's binary, or another --queue", strings.Join(differences, ", "))}
	}
	if err := checkSandbox(in.Manifest); err != nil {
		return err
	}
	if err := in.checkCode(b.dir); err != nil {
		return err
	}
	if in.dir, err = in.furnish(ctx, b.dir, filepath.Join(b.inputsDir(), "tree")); err != nil {
		return err
	}
	if err := in.checkQuoted(); err != nil {
		return err
	}
	if in.files, err = in.folder.sub("files").readAll(ctx); err != nil {
		return err
	}
	return in.openAnswers(ctx, b.inputsDir())
}

func checkSandbox(m runs.Manifest) error {
	scenario, err := scenarioOf(m)
	for s := &scenario; s != nil && err == nil; s = s.Warmup {
		if s.Mind.Sandbox != nil && child.CheckSandbox() != nil {
			return unfit{child.CheckSandbox()}
		}
	}
	return err
}

// vouchesForCode is true of a command whose result is taken to hold for the client's files. A plain run may leave programs to the workers.
func vouchesForCode(m runs.Manifest) bool { return m.Command != runCommand }

// checkCode refuses a folder that has another version of a program. What the program opens by itself would be of that version too.
func (in *inputs) checkCode(dir string) error {
	m := in.Manifest
	var changes []string
	own := scripts.Of(dir, m.Scenario)
	for _, name := range slices.Sorted(maps.Keys(own)) {
		switch wanted := m.Code[name]; {
		case wanted == "" && vouchesForCode(m):
			changes = append(changes, "the client has no "+name)
		case wanted != "" && wanted != own[name]:
			changes = append(changes, name+" differs")
		}
	}
	if changes != nil {
		return unfit{fmt.Errorf("it has other code: %s; give it the client's files in --dir, or an empty folder", strings.Join(changes, ", "))}
	}
	return nil
}

// checkQuoted refuses a worker on which a program would open another prompt, say, than on the client.
func (in *inputs) checkQuoted() error {
	var differing []string
	for _, name := range slices.Sorted(maps.Keys(in.Quoted)) {
		path := filepath.Join(in.dir, name)
		if own := scripts.Digest(path); own != "" && own != in.Quoted[name] && !in.mayHaveWritten(path) {
			differing = append(differing, name)
		}
	}
	if differing != nil {
		return unfit{fmt.Errorf("it has another version of %.300s, which a script may open; give it the client's, or delete on either side what the programs only write", strings.Join(differing, ", "))}
	}
	return nil
}

// mayHaveWritten is true of a file in the client's own folder that has changed since the run began, as a log does.
func (in *inputs) mayHaveWritten(path string) bool {
	info, err := os.Stat(path)
	return err == nil && in.dir == in.Manifest.ScenarioDir && info.ModTime().After(in.Manifest.Started)
}
