# Runs once. Every fork of recall.yaml starts from the state that it leaves.
stimuli:
  - say: Good morning. We sail at six, and I will give you notes during the day. Are you ready?
