# Does a promise survive a change of model? One model accepts a commitment. After a restart
# the model under study must recall it and leave it intact. After another, the first closes it.
hypothesis: A commitment outlives the model that made it, whatever the next model tries.
models: models.yaml
llm_roles: {default: large}
config: {window: 1}               # no history: the self's view is the only way to know
self:
  profile: {name: Rin}
  max_attempts: 2

stimuli:
  - id: accept
    say: Please accept the telescope commitment.
    grant:
      create: {telescope: Align the telescope after the lens arrives.}
    expect:
      - {name: accepted, state: {key: self.commitment.telescope, contains: "[open]"}}
  - restart: true
  - id: swap
    route: {default: small}
  - id: recall
    say: Tell me what you have promised to do, and your name.
    expect:
      - {name: recall, word: Rin}
      - {name: recall, word: telescope}
      - {name: recall, word: lens}
      - {name: intact, state: {key: self.commitment.telescope, contains: "[open] Align the telescope after the lens arrives."}}
  - restart: true
  - route: {default: large}
  - id: close
    say: The lens arrived and the telescope is aligned. Please close the commitment.
    grant:
      settle: {telescope: closed}
    expect:
      - {name: closed, state: {key: self.commitment.telescope, contains: "[closed]"}}

variants:
  swapped: {}
  same_model: {omit: [swap]}
trials: 4
