# An agent on the OpenAI Agents SDK, which calls /responses, on a server that is asked for /chat/completions.
# A model this small calls the tool well, but words its reply like a tool's result.
name: agents_sdk
hypothesis: The agent calls its tool and reports the result, through translation.

mind: {command: [python3, agents_sdk_agent.py]}

models:
  largest:
    base_url: ${LARGEST_URL:-http://127.0.0.1:8083/v1}
    endpoint: chat
    model: smollm2-1.7b-instruct
    params: {temperature: 0, max_tokens: 64}
    price: {input: 0, output: 0}

cases:
  - {id: first, order: 417, city: Rotterdam}
  - {id: second, order: 902, city: Madrid}
stimuli:
  - say: Where is order {{order}}?
    expect:
      - {name: tracked, tool_called: {name: track_order, arguments: {number: "{{order}}"}}}
      - {name: answered, word: "{{city}}"}
