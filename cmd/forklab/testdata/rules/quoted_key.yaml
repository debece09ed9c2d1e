models: {m: {base_url: "${MOCK_URL}", model: mock, key_env: QUOTED_KEY}}
stimuli: [observe: hello, say: Is canary-0123456789-canary safe]
