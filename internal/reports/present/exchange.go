package present

import (
	"fmt"

	"github.com/tidwall/gjson"

	"github.com/forklab/forklab/internal/runs/rundata"
	"github.com/forklab/forklab/runs"
)

// Exchange is a call's request and response, as far as its run has them.
type Exchange struct {
	Request  string `json:"request"`
	Response string `json:"response"`
	// Notes say what is absent, or is not as it was sent.
	Notes []string `json:"notes,omitempty"`
}

// ExchangeOf reads one of a fork's calls.
func ExchangeOf(run *runs.Run, journal *rundata.Log, fork *rundata.Fork, call rundata.Call) (e Exchange, _ error) {
	answer, answered, err := journal.Answer(fork.Key(call))
	if err != nil {
		return e, err
	}
	if !answered && !journal.HasRequest(call.Hash) {
		return Exchange{Notes: []string{"This call got no answer, and the run did not keep its request."}}, nil
	}
	request, err := journal.Request(call.Hash)
	e = Exchange{Request: string(request.Body), Response: string(answer.Body)}
	if !answered {
		e.Notes = append(e.Notes, "This call got no answer.")
	}
	if call.Masked > 0 {
		e.Notes = append(e.Notes, maskNote(run, call.Masked))
	}
	return e, err
}

func maskNote(run *runs.Run, places int) string {
	const ignored = "What is shown there comes from the first request that matched this one"
	hasMasks, hasIgnore := gjson.GetBytes(run.Scenario, "masks").Exists(), gjson.GetBytes(run.Scenario, "ignore").Exists()
	switch {
	case hasMasks && hasIgnore:
		return fmt.Sprintf("Masks and `ignore` cover %s of this request. %s, or is blanked. A model gets the real text.", plural(places, "place"), ignored)
	case hasIgnore:
		return fmt.Sprintf("`ignore` covers %s of this request. %s.", plural(places, "place"), ignored)
	}
	return fmt.Sprintf("Masks blank %s of this request as it is stored. A model gets the real text.", plural(places, "place"))
}
