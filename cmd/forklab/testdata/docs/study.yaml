# What the docs' commands mean by study.yaml.
models:
  mock: {base_url: "${SMALL_URL}", model: echo}
cases:
  - {id: a, topic: ships, word: anchor}
  - {id: b, topic: stars, word: comet}
stimuli:
  - {id: note, observe: A note.}
  - {say: "{{word}}", expect: [{word: "{{word}}"}]}
variants:
  old: {}
  new: {config: {system: Be brief.}}
trials: 2
