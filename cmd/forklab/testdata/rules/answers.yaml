models: {m: {base_url: "${MOCK_URL}", model: mock}}
config: {tools: [{name: look, result: nothing}]}
stimuli: [say: abort, say: novel, say: look]
