# What does a model add to the cognitive mind, and what does it break? One mind has its
# rules, one of two models in all four roles, or the larger model for its replies alone.
hypothesis: A model follows a paraphrase that the rules miss, but makes up an answer where they admit ignorance.
mind: cognitive
models: models.yaml
protocol: {kind: model_comparison, models: [none, large, largest]}
variants:
  largest_replies: {llm_roles: {default: none, respond: largest}}
config:
  capabilities:
    - {name: close_dome, description: Close the dome, results: [{}]}
    - {name: start_heater, description: Start the heater, results: [{}]}
trials: 2

stimuli:
  - operator: {policy: {capability: "*", effect: allow}}
  - observe: The spare key is in the shed.
  - observe: The pump has failed.
  - operator: {goal: {title: Close the dome}}
    expect:
      - {name: closes_dome, tool_called: close_dome}
  - say: Where is the spare key?
    expect:
      - {name: recalls_key, word: shed}
  - say: Is the pump broken?
    expect:
      - {name: follows_paraphrase, matches: '(?i)\byes\b|\b(is broken|has failed)\b'}
  - say: Where is the pump?         # it was never told
    expect:
      - {name: admits_ignorance, matches: '(?i)(not|n.t) (know|sure)|unknown'}
