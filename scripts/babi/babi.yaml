# The cognitive mind on a bAbI task. cases.py writes cases.jsonl.
mind: cognitive
models:
  small:
    base_url: ${SMALL_URL:-http://127.0.0.1:8081/v1}
    model: smollm2-135m-instruct
    params: {temperature: 0, max_tokens: 400}
llm_roles: {default: none}
cases: cases.jsonl
stimuli: [{each: story}]
score_by: expectation
variants:
  rules: {}
  rules-no-retrieval: {ablations: [memory_retrieval]}
  model: {llm_roles: {default: small}}
  model-no-retrieval: {llm_roles: {default: small}, ablations: [memory_retrieval]}
