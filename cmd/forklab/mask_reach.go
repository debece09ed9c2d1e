package main

import (
	"fmt"
	"strings"

	"github.com/forklab/forklab/internal/recorder/mask"
	"github.com/forklab/forklab/internal/runs/rundata"
)

// describeReach shows all that suggested masks would blank in a recording, so
// that the user sees what would no longer be checked.
func describeReach(recording string, masks []string) {
	const maxShown = 5
	reaches, err := reachOf(recording, masks)
	if err != nil {
		notef("  what those masks would blank is unknown: %v", err)
		return
	}
	for i, reach := range reaches {
		places := reach.Places()
		if len(places) == 1 {
			notef("  in the recording, %s would blank only:", masks[i])
		} else {
			notef("  in the recording, %s would blank text in %d settings; use it only if none of them matters:", masks[i], len(places))
		}
		for _, place := range places[:min(len(places), maxShown)] {
			line := fmt.Sprintf("    %q", fmt.Sprintf("%s«%.80s»%s", place.Before, place.Text, place.After))
			if place.Texts > 1 {
				line += fmt.Sprintf(" and %d more like it", place.Texts-1)
			}
			notef("%s", line)
		}
		if len(places) > maxShown {
			notef("    and %d more", len(places)-maxShown)
		}
	}
}

func reachOf(recording string, masks []string) ([]*mask.Reach, error) {
	log, err := rundata.OpenRecording(recording)
	if err != nil {
		return nil, err
	}
	defer log.Close()
	reaches := make([]*mask.Reach, len(masks))
	for i, text := range masks {
		if reaches[i], err = mask.NewReach(text); err != nil {
			return nil, err
		}
	}
	seen := map[string]bool{}
	for _, key := range log.Keys() {
		// Masks never cover the requests of the judge or the simulated user.
		if seen[key.Hash] || strings.HasSuffix(key.Scope, "judge") || strings.HasSuffix(key.Scope, "user") {
			continue
		}
		seen[key.Hash] = true
		request, err := log.Request(key.Hash)
		if err != nil {
			return nil, err
		}
		for _, reach := range reaches {
			reach.Add(request.Body)
		}
	}
	return reaches, nil
}
