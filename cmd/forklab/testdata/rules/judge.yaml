models: {m: {base_url: "${MOCK_URL}", model: mock, params: {temperature: 0, response_format: {type: json_object}}}}
stimuli:
  - say: <think>Hm.</think>Blue.
    expect: [{judge: It names a colour.}]
