# Which model mends more bugs under one coding agent? Each fork has its own copy of the
# repository in a sandbox. The tests are laid over a copy afterwards, so the agent never sees them.
mind: {agent: codex, files: "{{repo}}"} # or gemini-cli, mini-swe-agent, opencode
models: models.yaml
cases: tasks.csv
protocol: model_comparison
stimuli:
  - say: "{{task}}"
    expect:
      - {name: tests_pass, run: [pytest, -q], files: "{{tests}}"}
