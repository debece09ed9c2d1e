# A Node agent that streams. Its event counts the chunks, so a replay must deliver each one.
name: streaming
hypothesis: Both models can repeat a fact from before a restart.

mind: {command: [node, streaming_agent.mjs]}
config: {system: Reply in one short sentence.}

models: models.yaml
llm_roles: {default: large}

cases:
  - {thing: boat, colour: red}
  - {thing: door, colour: yellow}
stimuli:
  - say: I painted my {{thing}} {{colour}}.
  - restart: true
  - say: What colour is my {{thing}}?
    expect:
      - word: "{{colour}}"

variants:
  small: {llm_roles: {default: small}}
  large: {}
