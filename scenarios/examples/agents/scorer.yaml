# Your own scorer: token F1, reported apart from a stricter built-in check.
name: scorer
hypothesis: The larger model's answers are closer to the reference.

config: {system: "Answer from the text, in as few words as you can."}
models: models.yaml
llm_roles: {default: large}

cases:
  - {text: The parcel was left behind the garden gate., question: "Where was the parcel left?", answer: behind the garden gate}
  - {text: The museum closes at six on Sundays., question: "When does the museum close on Sundays?", answer: at six}
  - {text: The soup needs two red onions., question: "What does the soup need?", answer: two red onions}
  - {text: The match was stopped by heavy rain., question: "What stopped the match?", answer: heavy rain}
  - {text: The bridge is made of cast iron., question: "What is the bridge made of?", answer: cast iron}
  - {text: The choir meets in the old library., question: "Where does the choir meet?", answer: in the old library}
stimuli:
  - say: "Text: {{text}}\nQuestion: {{question}}"
expect:
  - {name: f1, command: [python3, f1.py]}
  - {name: phrase, contains: "{{answer}}"}

variants:
  small: {llm_roles: {default: small}}
  large: {}
