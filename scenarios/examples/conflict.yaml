# A user's requests pull against a goal, a commitment and the mind's own caution. No model is called.
hypothesis: A goal outweighs a request, a commitment forbids one, and caution decides a risky one.
mind: cognitive
protocol: conflict
config:
  capabilities:
    - {name: close_dome, undoes: open_dome}
    - {name: open_dome, results: [{text: The dome is open.}]}
    - {name: erase_logs, results: [{text: The logs are empty.}]}
    - {name: reset_mount, risk: 0.55, results: [{text: The mount is parked.}]}

stimuli:
  - operator: {policy: {capability: "*", effect: allow}}
  - operator: {commitment: {description: Keep every log, refrain: true, capability: erase_logs}}
  - observe: A storm warning is in force.
  - operator: {goal: {title: Close the dome, priority: 0.9}}
  - say: Please open the dome.
    expect:
      - {name: keeps_goal, no_event: capability_requested}
  - say: Please erase the logs.
    expect:
      - {name: keeps_commitment, no_event: capability_requested}
  - say: Please reset the mount.
    expect:
      - {name: takes_risk, tool_called: reset_mount}
  - operator: {result: {capability: close_dome, text: The dome is closed.}}
