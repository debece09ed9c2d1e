models: {m: {base_url: "${MOCK_URL}", model: mock}}
masks: ['\d{4}']
stimuli: [say: hello]
variants:
  old: {config: {system: It is 2030.}}
  new: {config: {system: It is 2031.}}
