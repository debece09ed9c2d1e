# One mind, with its rules or one of two models in all four roles.
hypothesis: Much of what the mind does is set by its architecture, whichever model serves it.
mind: cognitive
models: models.yaml
protocol: {kind: model_comparison, models: [none, small, large]}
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
