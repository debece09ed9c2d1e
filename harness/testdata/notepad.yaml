mind: notepad
stimuli:
  - observe: milk
  - observe: eggs
  - restart: true
  - say: What is on the list?
    expect: [{equals: "milk, eggs"}]
variants:
  roomy: {config: {capacity: 2}}
  cramped: {config: {capacity: 1}}
