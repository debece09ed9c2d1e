# Each answer builds on the one before, and only the last is graded. `forklab blame` finds where a failed fork went wrong.
config: {system: Answer in one short sentence.}
models:
  large:
    base_url: ${LARGE_URL:-http://127.0.0.1:8082/v1}
    model: smollm2-360m-instruct
    params: {temperature: 0.7, max_tokens: 24}
    price: {input: 0, output: 0}

cases:
  - {id: seven, sum: 3 + 4, answer: 21}
  - {id: eleven, sum: 5 + 6, answer: 29}
  - {id: seventeen, sum: 8 + 9, answer: 41}
stimuli:
  - say: What is {{sum}}?
  - say: Add 1 to that number.
  - say: Double that number.
  - say: Add 5 to that number.
    expect:
      - number: "{{answer}}"
trials: 5
