stimuli:
  - say: Hello. I bought a kettle from you last week.
