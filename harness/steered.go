package harness

import (
	"fmt"
	"slices"
	"sync"

	"github.com/forklab/forklab/internal/runs/rundata"
	"github.com/forklab/forklab/runs"
	"github.com/forklab/forklab/scenarios"
)

const switchSetting = "switch"

func injectSetting(index int) string { return fmt.Sprint("inject.", index) }

// applied names the variant's `switch` and its injections, as far as they took effect in the fork.
func (f *fork) applied() (settings []string) {
	if f.members[0].Switch != nil && f.numbering != nil && f.numbering.switched {
		settings = append(settings, switchSetting)
	}
	for i := range f.members[0].Inject {
		if f.injector != nil && f.injector.applied[i] {
			settings = append(settings, injectSetting(i))
		}
	}
	return settings
}

// effectWatch counts, over a whole run, the forks in which each `switch` and `inject` took effect.
type effectWatch struct {
	mutex    sync.Mutex
	finished map[string]int
	applied  map[[2]string]int
	// stillRan names the tools whose results were replaced only in what a model was told.
	stillRan []string
}

func newEffectWatch() *effectWatch {
	return &effectWatch{finished: map[string]int{}, applied: map[[2]string]int{}}
}

func (w *effectWatch) see(fork *rundata.Fork) {
	if fork.Phase != rundata.Main || fork.Status == runs.Stopped {
		return
	}
	w.mutex.Lock()
	defer w.mutex.Unlock()
	w.finished[fork.Variant]++
	for _, setting := range fork.Applied {
		w.applied[[2]string{fork.Variant, setting}]++
	}
	for _, use := range fork.ToolUses {
		if use.Source == rundata.Injected && use.Declared == "" && !slices.Contains(w.stillRan, use.Name) {
			w.stillRan = append(w.stillRan, use.Name)
		}
	}
}

// warnings speak only of variants whose forks have all ended, so that they stay true.
func (w *effectWatch) warnings(p *plan) (notes []string) {
	slices.Sort(w.stillRan)
	for _, name := range w.stillRan {
		notes = append(notes, fmt.Sprintf("The tool %q still ran: inject replaced only what the model was told. Declare it under `tools` to keep it from running.", name))
	}
	for _, v := range p.Variants {
		if w.finished[v.Name] == len(p.Cases)*p.Trials && p.shard == nil {
			notes = append(notes, w.idleSettings(v)...)
		}
	}
	return notes
}

func (w *effectWatch) idleSettings(v scenarios.Variant) (notes []string) {
	warn := func(setting, what, why string) {
		applied, finished := w.applied[[2]string{v.Name, setting}], w.finished[v.Name]
		if applied == 0 {
			notes = append(notes, fmt.Sprintf("In %s, %s never took effect: no fork made %s.", v.Name, what, why))
		} else if applied < finished {
			notes = append(notes, fmt.Sprintf("In %s, %s took effect in only %d of %d forks: the others did not make %s.", v.Name, what, applied, finished, why))
		}
	}
	if v.Switch != nil {
		warn(switchSetting, fmt.Sprint("the switch at call ", v.Switch.Call), "a call from there on that it gives to another model")
	}
	for i, injection := range v.Inject {
		warn(injectSetting(i), fmt.Sprintf("the result injected for %q", injection.Tool), fmt.Sprintf("use %d of a tool of that name", max(injection.Use, 1)))
	}
	return notes
}
