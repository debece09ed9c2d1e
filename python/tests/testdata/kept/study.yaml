mind: {command: [python3, agent.py]}
snapshot: first.snapshot.json
stimuli: [{say: empty}, {say: lost}, {say: second}]
