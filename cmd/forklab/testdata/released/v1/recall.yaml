name: recall
hypothesis: The smaller model confuses two similar facts more often than the larger one.

mind: chat
config:
  system: You keep the logbook of a ferry. Remember what the crew tells you. Reply in one short sentence.
snapshot: {from: recall.warmup.yaml}

models:
  small:
    base_url: ${SMALL_URL:-http://127.0.0.1:8081/v1}
    model: smollm2-135m-instruct
    params: {temperature: 0.7, max_tokens: 32}
    price: {input: 0, output: 0}
  large:
    base_url: ${LARGE_URL:-http://127.0.0.1:8082/v1}
    model: smollm2-360m-instruct
    params: {temperature: 0.7, max_tokens: 32}
    price: {input: 0, output: 0}
llm_roles: {default: large}

cases: recall.cases.csv
stimuli:
  - id: fact
    say: "For the logbook: {{fact}}"
  - wait: 2h
  - id: similar_fact
    observe: "For the logbook: {{similar_fact}}"
  - id: probe
    say: "{{question}}"
    expect:
      - word: "{{answer}}"
      - not_contains: "{{lure}}"

variants:
  small: {llm_roles: {default: small}}
  large: {}
trials: 2
