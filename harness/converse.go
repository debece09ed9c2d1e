package harness

import (
	"context"
	"fmt"
	"strings"

	"github.com/forklab/forklab/minds"
	"github.com/forklab/forklab/scenarios"
)

// What the simulated user hears where the mind has said nothing: a model needs a message to answer.
const (
	dialogueOpening = "Hello. How can I help you?"
	silence         = "(no reply)"
)

// dialoguesCut is the measure that counts a fork's dialogues that max_turns ended.
const dialoguesCut = "dialogues_cut"

// converse lets a model play the user, one step a turn. Its closing turn is a
// step too, which does not reach the mind.
func (f *fork) converse(ctx context.Context, s scenarios.Stimulus) error {
	prompt := minds.Prompt{System: s.Text, Messages: []minds.Message{{Role: minds.User, Text: dialogueOpening}}}
	for turn := range s.Dialogue.MaxTurns {
		h := f.newHost(s.Step+turn, scopeUser)
		said, err := minds.Ask(ctx, h, s.Dialogue.Role, prompt)
		if err == nil && strings.TrimSpace(said.Text) == "" {
			err = &minds.Failure{Type: "invalid_output", Message: "its message is " + said.Outcome}
		}
		closing := s.Dialogue.Until != "" && strings.Contains(said.Text, s.Dialogue.Until)
		// Scoring a dialogue in which the mind had no turn would blame or credit it for nothing.
		if closing && turn == 0 {
			err = &minds.Failure{Type: "invalid_output", Message: fmt.Sprintf("its first message holds %q, so the mind had no turn; reword `system` or `until`", s.Dialogue.Until)}
		}
		message := scenarios.Stimulus{ID: s.ID, Step: s.Step + turn, Kind: minds.Say, Text: said.Text}
		if err != nil || closing {
			message.Kind = scenarios.Converse
			f.addStep(message, f.newHost(message.Step, scopeMind), minds.Outcome{}, err)
			if err != nil {
				return fmt.Errorf("the simulated user failed: %w", err)
			}
			return nil
		}
		outcome, err := f.step(ctx, message)
		if err != nil || outcome.Done {
			return err
		}
		if strings.TrimSpace(outcome.Reply) == "" {
			outcome.Reply = silence
		}
		prompt.Messages = append(prompt.Messages, said.Message, minds.Message{Role: minds.User, Text: outcome.Reply})
	}
	f.noteMeasures(map[string]float64{dialoguesCut: f.record.Measures[dialoguesCut] + 1})
	return nil
}
