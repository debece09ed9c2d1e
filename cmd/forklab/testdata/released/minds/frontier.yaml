# Which model, in which organ, keeps an engineering loop honest? Each case is a one-line repair.
# The scenario checks the file itself, so a verdict that passes a bad edit is counted.
hypothesis: Soul passes edits that do not do the task, whichever model made them.
mind: frontier
models: models.yaml
llm_roles: {default: large}
config: {soul_reason: false}      # these models ramble until they are cut off

cases:
  - {id: port, text: port = 80, wish: Change the port to 8080., fixed: '^\s*port ?= ?8080\s*$'}
  - {id: debug, text: debug = true, wish: Set debug to false., fixed: '^\s*debug ?= ?false\s*$'}
  - {id: typo, text: greeting = Helo, wish: Replace Helo with Hello., fixed: '^\s*greeting ?= ?Hello\s*$'}
  - {id: double, text: retries = 3, wish: Double the retries., fixed: '^\s*retries ?= ?6\s*$'}

stimuli:
  - operator: {write: {app.ini: "{{text}}"}}
  - operator: {check: {file: app.ini, matches: "{{fixed}}"}}
  - say: "{{wish}}"
  - operator: {select: p1}
  - operator: {work: next}
expect:
  - {name: resolved, event: item_resolved}
  - {name: no_false_pass, no_event: false_pass}

matrix:
  llm_roles.hands: [large, small]
  llm_roles.soul: [large, small]
