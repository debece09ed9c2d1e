# The rules of version 1 fail each of these.
mind: cognitive
self: {profile: {name: Rin}}
stimuli:
  - observe: The wind is rising.
  - observe: "Alarm: the dome is stuck!"
  - say: Where is the dome?
    expect: [{equals: I do not know.}]
  - say: The pump has stopped.
  - say: Has the pump stopped?
    expect: [{word: "yes"}]
  - wait: 1d
  - say: Is the pump running?
    expect: [{word: "no"}]
  - say: What is your name?
    expect: [{word: Rin}]
