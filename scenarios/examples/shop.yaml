# Two models on one MCP server, with no code but the server.
name: shop
hypothesis: The larger model calls the right tool more often.

tools:
  shop: {command: [python3, shop_server.py]}
config:
  system: You serve the customers of a shop. Use the tools.
  use_tools: [shop]
  max_tool_rounds: 2
models:
  large:
    base_url: ${LARGE_URL:-http://127.0.0.1:8082/v1}
    model: smollm2-360m-instruct
    params: {temperature: 0, max_tokens: 48}
    price: {input: 0, output: 0}
  largest:
    base_url: ${LARGEST_URL:-http://127.0.0.1:8083/v1}
    model: smollm2-1.7b-instruct
    params: {temperature: 0, max_tokens: 48}
    price: {input: 0, output: 0}
llm_roles: {default: large}

cases:
  - {id: status, request: "What is the status of order 12?", tool: lookup, order: 12}
  - {id: refund, request: "Please refund order 7.", tool: refund, order: 7}
stimuli:
  - say: "{{request}}"
    expect:
      - tool_called: {name: "{{tool}}", arguments: {order: "{{order}}"}, times: 1}

variants:
  large: {}
  largest: {llm_roles: {default: largest}}
