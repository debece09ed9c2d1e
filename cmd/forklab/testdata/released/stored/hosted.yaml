mind: cognitive
models: {hosted: openai/gpt-4o}
llm_roles: {default: none}
cases: [{id: a}, {id: b}]
stimuli: [{say: The dome is closed.}]
