# A Python agent on the official `openai` package, with its memory in SQLite.
name: notes
hypothesis: The agent's notes survive a restart, and it needs them to answer.

mind: {command: [python3, notes_agent.py]}
config: {notes_shown: 2}

models: models.yaml
llm_roles: {default: large}

cases:
  - {id: key, question: "Where is the spare key?", answer: flowerpot}
  - {id: dentist, question: "On which day is the dentist appointment?", answer: Thursday}
  - {id: cat, question: "What is the name of the neighbour's cat?", answer: Pepper}
  - {id: bicycle, question: "What colour is the new bicycle?", answer: green}
  - {id: tea, question: "Which tea do the guests like?", answer: jasmine}
  - {id: train, question: "To which city is the train ticket?", answer: Lisbon}
stimuli:
  - observe: The spare key is under the flowerpot.
  - observe: The dentist appointment is on Thursday.
  - observe: The neighbour's cat is named Pepper.
  - observe: The new bicycle is green.
  - observe: The guests like jasmine tea.
  - observe: The train ticket is to Lisbon.
  - restart: true # kills the process; only the fork's folder comes back
  - say: "{{question}}"
    expect:
      - word: "{{answer}}"

variants:
  notes: {}
  no_notes: {config: {notes_shown: 0}}
