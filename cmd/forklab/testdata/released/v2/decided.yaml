models: {m: {base_url: "${MOCK_URL}", model: says-no}}
config: {tools: [{name: look, result: dots}]}
cases: cases.csv
stimuli: [{say: {text: "Is {{id}} there?", image: dots.png}, expect: [{word: "yes"}]}]
variants: {base: {}, good: {models: {m: {model: says-yes}}}}
