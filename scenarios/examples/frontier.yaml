# Does a larger reviewer catch the bad edits that a smaller one passes? Each case is a one-line
# repair, made by a capable model or by a poor one.
# The scenario checks the file itself, so a verdict that passes a bad edit is counted.
hypothesis: The larger Soul passes fewer wrong edits, and still passes the right ones.
mind: frontier
models: models.yaml
llm_roles: {default: largest}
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
  llm_roles.hands: [largest, small]
  llm_roles.soul: [largest, large]
