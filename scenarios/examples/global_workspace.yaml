# A workspace of one slot, kept busy by alarms. No model is called.
hypothesis: A routine note that loses the competition for the workspace leaves no trace, and one that is forced in does.
mind: cognitive
config: {workspace_capacity: 1}
protocol: {kind: global_workspace, probe: spare key, capacities: [7]}

stimuli:
  - operator: {goal: {title: Contain the fire, priority: 1}}
  - observe: There is a fire in the dome.
  - observe: There is a fire in the dome.
  - id: note
    observe: The spare key is in the shed.
  - id: probe
    say: Where is the spare key?
    expect:
      - word: shed
