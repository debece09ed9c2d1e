# The shape of a memory benchmark: each diary is taken in once, and its questions fork from there.
name: diaries
hypothesis: A short window loses the early entries of a diary.

config: {system: "You read a diary, then answer a question about it in one short sentence."}
models: models.yaml
llm_roles: {default: large}

setup:
  cases: diaries.jsonl
  key: diary
  stimuli:
    - each: entries
cases: diaries.questions.csv
stimuli:
  - say: "{{question}}"
    expect:
      - word: "{{answer}}"

variants:
  whole: {}
  window: {config: {window: 3}}
