m: {base_url: "${MOCK_URL}", model: mock, params: {metadata: {team: lab}}}
