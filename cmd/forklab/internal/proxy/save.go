package proxy

import (
	"errors"
	"fmt"
	"slices"

	"github.com/forklab/forklab/internal/recorder/tape"
	"github.com/forklab/forklab/internal/runs/rundata"
)

// save writes the recording: the old answers in their old order, then the new
// ones. It leaves the file alone if nothing would change.
func (p *Proxy) save(probes []string, keep func(tape.Key) bool) (dropped int, err error) {
	old := p.old
	fresh, err := p.pending.Read()
	if err != nil {
		return 0, err
	}
	defer fresh.Close()
	var keys []tape.Key
	if old != nil {
		keys = old.Keys()
	}
	answered := slices.DeleteFunc(slices.Clone(fresh.Keys()), func(key tape.Key) bool { return !isAnswered(fresh, key) })
	for _, key := range answered {
		if old == nil || !old.Has(key) {
			keys = append(keys, key)
		}
	}
	all := len(keys)
	keys = slices.DeleteFunc(keys, func(key tape.Key) bool { return !keep(key) })
	dropped = all - len(keys)
	if dropped > 0 || len(answered) > 0 || old != nil && !slices.Equal(probes, p.recordedProbes()) {
		err = p.write(keys, probes, fresh)
	}
	if err != nil {
		return 0, fmt.Errorf("%w; the new answers are kept in %s for the next run", err, p.pendingPath())
	}
	return dropped, nil
}

// isAnswered is false for a tool's use that was only begun. An answer that cannot be read is reported when it is copied.
func isAnswered(log *rundata.Log, key tape.Key) bool {
	answer, _, _ := log.Answer(key)
	return log.Has(key) && !answer.IsPlaceholder()
}

func (p *Proxy) write(keys []tape.Key, probes []string, fresh *rundata.Log) error {
	header := rundata.Header{Models: map[string][]string{}, Identity: map[string]string{}, Probes: probes}
	p.rules.Name(header.Identity)
	var writer tape.Writer
	var lines []byte
	for _, key := range keys {
		from := fresh
		if !isAnswered(fresh, key) {
			from = p.old
		}
		request, err := from.Split(key.Hash)
		answer, _, answerErr := from.Answer(key)
		if err = errors.Join(err, answerErr); err != nil {
			return err
		}
		if lines, err = writer.Append(lines, request, answer); err != nil {
			return err
		}
		if name, id := request.Model(); id != "" && !slices.Contains(header.Models[name], id) {
			header.Models[name] = append(header.Models[name], id)
		}
	}
	ordered, err := rundata.NewLog("the new recording", string(lines), nil)
	if err != nil {
		return err
	}
	return rundata.WriteRecording(p.options.Recording, header, ordered, nil)
}
