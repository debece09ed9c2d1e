package harness

import (
	"errors"

	"github.com/forklab/forklab/internal/noema"
	"github.com/forklab/forklab/runs/stored"
)

func fromNoema(data []byte) (*stored.Frozen, stored.Origin, error) {
	if _, err := noema.Parse(data); err != nil {
		return nil, stored.Origin{}, err
	}
	return nil, stored.Origin{}, errors.New("it needs the cognitive mind, which this build lacks")
}
